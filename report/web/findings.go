package web

import (
	"context"
	"fmt"
	"strings"

	"github.com/stepsweep/stepsweep/analysis/diagnosis"
	"github.com/stepsweep/stepsweep/report/figure"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/report/text"
	"github.com/stepsweep/stepsweep/store"
)

// A finding is a diagnosis.Finding formatted for a template.
type finding struct {
	ID, Title            string
	IsHarmless           bool
	Scope, Example       link
	Parameters           string // of the example
	Evidence             string
	Advice, Verification string
	Code, Command        string
	Overrides            string // only if there is no Command
}

func (p *page) formatFinding(f diagnosis.Finding) finding {
	formatted := finding{
		ID: "finding-" + hashText(f.Name+f.Filter+fmt.Sprint(f.Sweep.ID)), Title: f.Title, IsHarmless: f.Severity == diagnosis.Harmless,
		Evidence: p.cleanText(1000, f.Evidence), Advice: p.cleanText(2000, f.Remedy.Advice), Verification: p.cleanText(2000, text.FormatVerification(f)),
		Code:    p.cleanText(20000, f.Remedy.Code),
		Command: p.cleanText(20000, f.Remedy.Command),
	}
	if formatted.Command == "" {
		formatted.Overrides = p.cleanText(2000, strings.Join(f.Remedy.FormatOverrides(), " "))
	}
	return formatted
}

// formatFindings formats each finding with a link to its runs and the parameters of its example.
func (p *page) formatFindings(ctx context.Context, d *diagnosis.Diagnosis) (findings []finding, err error) {
	for i, fault := range d.GradientFaults {
		findings = append(findings, finding{ID: fmt.Sprint("gradient-", i),
			Title: "The gradient of " + p.cleanText(200, fault.Problem) + " failed its check", Evidence: p.cleanText(1000, fault.Finding)})
	}
	for _, f := range d.Findings {
		example, err := p.DB.Run(ctx, f.Examples[0])
		if err != nil {
			return nil, err
		}
		pairs := []any{"cause", f.Name}
		if f.Filter != "" {
			pairs = append(pairs, "where", store.Selection{Where: p.Query.Get("where")}.And(f.Filter).Where)
		}
		if f.Sweep.ID != 0 {
			pairs = append(pairs, "sweep", f.Sweep.ID)
		}
		formatted := p.formatFinding(f)
		formatted.Scope = link{Text: p.cleanText(300, text.FormatFindingScope(f)), URL: p.BuildLink("/runs", filterParameters, pairs...)}
		formatted.Example = link{Text: fmt.Sprint("Run ", example.ID), URL: p.buildRunLink(example.ID)}
		formatted.Parameters = p.cleanText(400, figure.FormatRunParameters(example))
		if example.Number("dim") > 0 {
			formatted.Parameters += ", from " + truncateText(40, table.FormatInput(example.Value("initial_point")))
		}
		findings = append(findings, formatted)
	}
	return findings, nil
}
