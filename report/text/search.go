package text

import (
	"math"
	"strings"

	"github.com/stepsweep/stepsweep/analysis/runtrace"
	"github.com/stepsweep/stepsweep/report/table"
)

// BuildTrialsTable has a row for each trial of a search. Its gain is the decrease over the predicted
// decrease, so the Armijo condition requires a gain of c1.
func BuildTrialsTable(s *runtrace.Search) *table.Table {
	t := &table.Table{Columns: []table.Column{
		{Name: "trial"}, {Name: "alpha"}, {Name: "f", Formatter: formatObjectiveValue}, {Name: "armijo_line", Formatter: formatObjectiveValue},
		{Name: "over_line", Drop: 1}, {Name: "gain"}, {Name: "slope"}, {Name: "verdict"},
	}}
	for _, trial := range s.Tried {
		bound := s.ComputeArmijoBound(trial.Alpha)
		t.AddRow(trial.Trial, trial.Alpha, trial.F, table.ConvertNaNToNil(bound), table.ConvertNaNToNil(trial.F-bound),
			table.ConvertNaNToNil((trial.F-s.FBefore)/(trial.Alpha*s.Slope)), keepValueIf(trial.HasSlope, trial.Slope), trial.Verdict)
	}
	return t
}

// WriteSearch shows the trials of one step against the Armijo line.
func (p *Page) WriteSearch(t *runtrace.Trace) {
	s := t.Search
	algorithm := t.Run.Method
	if solver := t.Run.Text("solver"); solver != "builtin" {
		algorithm = strings.TrimSpace(solver + " " + algorithm)
	}
	if t.Run.Search != "" {
		algorithm += " with " + t.Run.Search
	}
	p.writeParagraph("", "Run %d, step %d of %d: %s on %s", t.Run.ID, s.Step.Step, t.Run.Steps, algorithm, t.Run.Problem)
	if hasRelativeAlpha(t.Run) {
		p.writeParagraph("", relativeAlphaNote)
	}
	if math.IsNaN(s.Slope) {
		p.writeParagraph("", "At α = 0, f = %.10g; the slope is unknown.", s.FBefore)
	} else {
		p.writeParagraph("", "At α = 0, f = %.10g and the slope is %.6g.", s.FBefore, s.Slope)
	}
	if !math.IsNaN(s.C1 * s.Slope) {
		p.writeParagraph("", "A trial passes if f is at most the Armijo line, %.10g − %.4g·α.", s.Reference, math.Abs(s.C1*s.Slope))
	}
	if c2 := t.Run.Number("c2"); !math.IsNaN(c2 * s.Slope) {
		p.writeParagraph("", "The curvature condition requires a slope of at least %.4g.", c2*s.Slope)
	}
	if s.Fallback {
		p.writeParagraph("", "The method's direction failed, so this search used −g.")
	}
	p.writeBlankLine()
	trials := BuildTrialsTable(s)
	trials.Columns[len(trials.Columns)-1].Formatter = formatVerdict
	p.writeTable(removeEmptyColumns(trials))
	p.writeBlankLine()
	switch {
	case math.IsNaN(s.Alpha):
		p.writeParagraph("", "The search failed: no trial was acceptable.")
	case s.HitMaxIter:
		p.writeParagraph("", "The search reached max_iter and accepted its best trial, α = %.4g.", s.Alpha)
	}
	if math.IsNaN(s.Slope) {
		return
	}
	p.writeParagraph("", "gain is the actual decrease over the predicted decrease. It tends to 1 as α shrinks, unless the gradient is wrong or f is noisy.")
}

func formatVerdict(cell any) string {
	switch cell {
	case "armijo":
		return "failed the Armijo condition"
	case "curvature":
		return "failed the curvature condition"
	}
	return table.FormatExact(cell)
}
