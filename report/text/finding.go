package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/stepsweep/stepsweep/analysis/diagnosis"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/internal/terminal"
	"github.com/stepsweep/stepsweep/report/table"
)

// FormatFindingScope describes the runs of a finding.
func FormatFindingScope(f diagnosis.Finding) string {
	const maxNamedMethods = 2
	methods := slices.DeleteFunc(slices.Clone(f.Methods), func(method string) bool { return method == "" })
	subject := strings.Join(methods, " and ")
	if len(methods) > maxNamedMethods {
		subject = numeric.FormatCount(len(methods), "method")
	}
	if f.Solver != "builtin" {
		subject = strings.TrimSpace(f.Solver + " " + subject)
	}
	text := numeric.FormatCount(f.Runs, "run")
	if subject != "" {
		text += " of " + subject
	}
	if f.IsSplitBySweep {
		text += fmt.Sprint(" in sweep ", f.Sweep.ID)
	}
	if f.Trials > 0 {
		text += ", " + formatPercent(f.GetRejectionRate()) + " rejected"
	}
	switch failedCount := f.CountFailed(); {
	case failedCount == 0 || f.Severity == diagnosis.Harmless:
	case f.Runs == 1:
		text += ", failed"
	case failedCount == f.Runs:
		text += ", all failed"
	default:
		text += ", " + humanize.Comma(failedCount) + " failed"
	}
	return text
}

// FormatVerification returns a sentence with the measured effect of a finding's remedy, or with the
// reason why it has none. It returns "" if there was nothing to verify.
func FormatVerification(f diagnosis.Finding) string {
	switch f.Remedy.Status {
	case diagnosis.Verified:
		return formatEffect(f)
	case diagnosis.Ineffective:
		return "No change of parameters that was tried helped these runs."
	case diagnosis.NeedsPrograms:
		return "Unverified: testing a remedy starts a program, which needs -run-programs."
	case diagnosis.OverBudget:
		return "Unverified: testing a remedy on these runs exceeds the budget."
	case diagnosis.Unverified:
		return strings.TrimSuffix("Unverified: "+f.Remedy.Obstacle, ": ") + "."
	}
	return ""
}

func formatEffect(f diagnosis.Finding) string {
	e := f.Remedy.Effect
	sample, success := fmt.Sprintf("%d of these runs", e.RunCount), "converged"
	if f.Runs == 1 {
		sample = "this run"
	} else if int64(e.RunCount) == f.Runs {
		sample = fmt.Sprintf("these %d runs", e.RunCount)
	}
	if f.Name == diagnosis.FalseConvergence {
		success = "at a minimum"
	}
	ratio := fmt.Sprintf("%.2g", e.EvaluationRatio)
	if e.EvaluationRatio >= 10 {
		ratio = fmt.Sprintf("%.0f", e.EvaluationRatio)
	}
	text := fmt.Sprintf("Verified on %s: %s %d → %d, evaluations × %s", sample, success, e.ConvergedBefore, e.ConvergedAfter, ratio)
	if f.ConcernsRate && e.RateBefore >= 0 && e.RateAfter >= 0 { // neither is NaN
		text += fmt.Sprintf(", rejected %s → %s", formatPercent(e.RateBefore), formatPercent(e.RateAfter))
	}
	if e.LowerCount > 0 && (e.ConvergedAfter < e.RunCount || e.ConvergedAfter == e.ConvergedBefore || e.HigherCount > 0) {
		text += fmt.Sprint(", f lower in ", e.LowerCount)
	}
	if e.HigherCount > 0 {
		text += fmt.Sprint(", f higher in ", e.HigherCount)
	}
	return text + "."
}

// writeFinding writes the title, the evidence and the remedy of a finding.
func (p *Page) writeFinding(prefix string, f diagnosis.Finding) {
	indent := strings.Repeat(" ", len(prefix))
	p.writeParagraph(prefix, "%s: %s", f.Title, FormatFindingScope(f))
	others := ""
	if len(f.Examples) > 1 {
		others = " (also " + strings.ReplaceAll(strings.Trim(fmt.Sprint(f.Examples[1:]), "[]"), " ", ", ") + ")"
	}
	p.writeParagraph(indent, "Run %d%s: %s.", f.Examples[0], others, f.Evidence)
	p.writeRemedy(indent, f)
}

func (p *Page) writeRemedy(indent string, f diagnosis.Finding) {
	r := f.Remedy
	if r.Advice != "" {
		p.writeParagraph(indent, "%s", r.Advice)
	}
	if verification := FormatVerification(f); verification != "" {
		p.writeParagraph(indent, "%s", verification)
	}
	if r.Command != "" {
		p.writeVerbatim(indent+"  ", r.Command)
	}
	switch code := strings.TrimSpace(r.Code); {
	case strings.Contains(code, "\n"): // not indented, because indentation is significant in Python
		p.writeParagraph(indent, "Paste this into your program, before it calls the solver:")
		p.writeText("\n" + terminal.SanitizeText(code) + "\n")
	case code != "":
		p.writeVerbatim(indent, "In your program: "+code)
	case r.Command == "" && len(r.Overrides) > 0:
		p.writeParagraph(indent+"  ", "Set %s", strings.Join(r.FormatOverrides(), " "))
	}
}

// remedyColumns are the columns of buildRemedyCells.
var remedyColumns = table.New("advice", "remedy", "verification", "effect", "code").Columns

func buildRemedyCells(f *diagnosis.Finding) []any {
	r := f.Remedy
	return []any{convertEmptyToNil(r.Advice), convertEmptyToNil(cmp.Or(r.Command, strings.Join(r.FormatOverrides(), " "))),
		convertEmptyToNil(string(r.Status)), keepValueIf(r.Status == diagnosis.Verified, FormatVerification(*f)), convertEmptyToNil(r.Code)}
}
