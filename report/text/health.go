package text

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/stepsweep/stepsweep/analysis/diagnosis"
	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/report/table"
)

// FormatOutcomes formats the run count of each outcome.
func FormatOutcomes(d *diagnosis.Diagnosis) string {
	var parts []string
	for _, o := range d.Outcomes {
		parts = append(parts, humanize.Comma(o.RunCount)+" "+string(o.Outcome))
	}
	return strings.Join(parts, ", ")
}

// formatHealthCounts formats how many runs are below, in and above the band.
func formatHealthCounts(d *diagnosis.Diagnosis) string {
	var parts []string
	addPart := func(runCount int64, label string) {
		if runCount > 0 {
			parts = append(parts, humanize.Comma(runCount)+" "+label)
		}
	}
	addPart(d.Low, health.Low)
	addPart(d.Healthy, health.Healthy)
	addPart(d.High, health.High)
	addPart(d.Runs-d.Healthy-d.CountOutsideBand(), "with no rate")
	if d.Trials == 0 {
		return "no run has a rejection rate, because none tested a trial for sufficient decrease"
	}
	return fmt.Sprintf("%s (healthy is %v of trials rejected)", strings.Join(parts, ", "), d.Band)
}

// partitionFindings separates the faults from the harmless findings.
func partitionFindings(d *diagnosis.Diagnosis) (faults, harmless []diagnosis.Finding) {
	n := slices.IndexFunc(d.Findings, func(f diagnosis.Finding) bool { return f.Severity == diagnosis.Harmless })
	if n < 0 {
		return d.Findings, nil
	}
	return d.Findings[:n], d.Findings[n:]
}

// WriteHealth shows the findings, the first detailCount in detail, or all if it is 0.
func (p *Page) WriteHealth(d *diagnosis.Diagnosis, detailCount int) {
	p.writeCounts(d)
	faults, harmless := partitionFindings(d)
	detailCount = min(cmp.Or(detailCount, len(faults)), len(faults))
	for i, f := range faults[:detailCount] {
		p.writeBlankLine()
		p.writeFinding(fmt.Sprintf("%d. ", i+1), f)
	}
	if detailCount < len(faults) {
		p.writeBlankLine()
		p.writeParagraph("", "Other faults; -top 0 gives their remedies:")
		p.writeHeadlines(faults[detailCount:])
	}
	p.writeBlankLine()
	if len(harmless) > 0 {
		p.writeParagraph("", "Flagged, with nothing to fix:")
		p.writeHeadlines(harmless)
		p.writeBlankLine()
	}
	switch {
	case d.Runs == 0:
	case len(d.Findings) == 0 && d.Unknown > 0:
		p.writeParagraph("", "No run is known to have failed, and none is outside the band.")
	case len(d.Findings) == 0:
		p.writeParagraph("", "Every run converged, and none is outside the band.")
	case len(faults) == 0:
		p.writeSuggestions([][2]string{{"inspect health -runs" + p.Flags + p.BandFlags, "each flagged run"}, {"inspect best" + p.Flags, "which setting is cheapest"}})
	default:
		next := [][2]string{
			{fmt.Sprint("inspect show ", faults[0].Examples[0], p.DBFlag), "one run in detail"},
			{"inspect health -runs" + p.Flags + p.BandFlags, "each flagged run"},
		}
		if slices.ContainsFunc(faults, func(f diagnosis.Finding) bool { return f.Remedy.Command != "" }) {
			next = append(next, [2]string{"inspect compare" + p.DBFlag, "after a remedy, what it changed"})
		}
		if slices.ContainsFunc(faults, func(f diagnosis.Finding) bool { return f.Remedy.Status == diagnosis.NeedsPrograms }) {
			next = append(next, [2]string{"inspect health -run-programs" + p.Flags + p.BandFlags, "verify the remedies"})
		}
		p.writeSuggestions(next)
	}
}

func (p *Page) writeCounts(d *diagnosis.Diagnosis) {
	outcomes := strings.TrimSuffix(numeric.FormatCount(d.Runs, "run")+": "+FormatOutcomes(d), ": ")
	if d.CappedCount > 0 {
		outcomes += "; not counting " + numeric.FormatCount(d.CappedCount, "run") + " capped by the tuner"
	}
	p.writeParagraph("Outcomes  ", "%s", outcomes)
	p.writeParagraph("Health    ", "%s", formatHealthCounts(d))
	for _, fault := range d.GradientFaults {
		p.writeParagraph("Gradient  ", "%s: %s", fault.Problem, fault.Finding)
	}
}

func (p *Page) writeHeadlines(findings []diagnosis.Finding) {
	for _, f := range findings {
		p.writeParagraph("   ", "%s: %s (run %d)", f.Title, FormatFindingScope(f), f.Examples[0])
	}
}

// writeSuggestions lists commands, each with a comment.
func (p *Page) writeSuggestions(commands [][2]string) {
	maxWidth := 0
	for _, c := range commands {
		maxWidth = max(maxWidth, len(c[0]))
	}
	prefix := "Next      "
	for _, c := range commands {
		p.writeVerbatim(prefix, fmt.Sprintf("%-*s  # %s", maxWidth, c[0], c[1]))
		prefix = strings.Repeat(" ", len(prefix))
	}
}

// BuildFlaggedRunsTable has a row for each flagged run, with some of its input columns. A table for people
// omits the evidence and the remedy.
func BuildFlaggedRunsTable(runs iter.Seq2[diagnosis.FlaggedRun, error], inputs []string, format table.Format) *table.Table {
	t := &table.Table{Columns: slices.Concat([]table.Column{{Name: "run_id"}}, buildInputColumns(inputs),
		[]table.Column{{Name: "outcome"}, rateColumn, {Name: "health"}, {Name: "cause"}})}
	for i, name := range inputs { // the start is dropped before the setting
		t.Columns[1+i].Drop = 1 + map[string]int{"initial_point": 1, "dim": 2}[name]
	}
	if !format.IsForPeople() {
		t.Columns = append(t.Columns, slices.Concat(table.New("severity", "evidence").Columns, remedyColumns)...)
	}
	t.Stream = func(yield func([]any, error) bool) {
		var row []any
		cellsByFinding := map[*diagnosis.Finding][]any{}
		for r, err := range runs {
			if err != nil {
				yield(nil, err)
				return
			}
			row = append(row[:0], r.Run.ID)
			for _, name := range inputs {
				row = append(row, r.Run.Value(name))
			}
			f := r.Finding
			row = append(row, string(r.Run.Outcome), table.ConvertNaNToNil(r.Run.RejectionRate), convertEmptyToNil(r.Health), f.Name,
				f.Severity, r.Evidence)
			if cellsByFinding[f] == nil {
				cellsByFinding[f] = buildRemedyCells(f)
			}
			row = append(row, cellsByFinding[f]...)
			if !yield(row[:len(t.Columns)], nil) {
				return
			}
		}
	}
	return t
}
