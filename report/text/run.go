package text

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/mattn/go-runewidth"

	"github.com/stepsweep/stepsweep/analysis/diagnosis"
	"github.com/stepsweep/stepsweep/analysis/runtrace"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/store"
)

const relativeAlphaNote = "α is relative to the first trial of each search, because the solver's own α is not observable."

func hasRelativeAlpha(r store.Run) bool { return r.Number("alpha_relative") == 1 }

// WriteRun shows one run: its inputs, outcome, diagnosis and steps. The finding is nil
// if the run is not flagged.
func (p *Page) WriteRun(t *runtrace.Trace, finding *diagnosis.Finding) {
	r := t.Run
	p.writeRunSummary(r)
	if r.Text("stop_reason") == string(record.StopCapped) {
		p.writeParagraph("Diagnosis ", "none: the tuner stopped this run at its own evaluation limit")
	} else if finding == nil {
		p.writeParagraph("Diagnosis ", "not flagged")
	} else {
		p.writeParagraph("Diagnosis ", "%s: %s.", finding.Title, finding.Evidence)
		p.writeRemedy("          ", *finding)
	}
	if len(t.Steps) == 0 {
		return
	}
	p.writeBlankLine()
	p.writeSparklines(t)
	if hasRelativeAlpha(r) {
		p.writeParagraph("          ", relativeAlphaNote)
	}
	p.writeBlankLine()
	p.writeTable(buildEndStepsTable(t))
	p.writeBlankLine()
	next := [][2]string{
		{fmt.Sprintf("inspect show %d -step %d%s", r.ID, t.FindStepWithMostTrials(), p.DBFlag), "the trials of its longest search"},
		{fmt.Sprintf("inspect show %d -format csv%s", r.ID, p.DBFlag), "every step"},
	}
	if finding != nil && finding.Remedy.Status == diagnosis.NeedsPrograms {
		next = append(next, [2]string{fmt.Sprintf("inspect show %d -run-programs%s", r.ID, p.DBFlag), "verify the remedy"})
	}
	p.writeSuggestions(next)
}

func (p *Page) writeRunSummary(r store.Run) {
	var problem, setting []string
	problemColumns := []string{"dim", "l2", "standardize", "condition", "constants"}
	for name, value := range r.Inputs() {
		switch pair := name + "=" + table.FormatExact(value); {
		case slices.Contains(problemColumns, name):
			problem = append(problem, pair)
		case name != "problem" && name != "initial_point" && pair != "gradient=exact" && pair != "noise=0" && !store.IsImplicitInput(name, value):
			setting = append(setting, pair)
		}
	}
	subject := r.Problem
	if start := r.InitialPoint(); len(start) > 0 { // an imported table of trials has no points
		subject += fmt.Sprintf(" (%s) from %s", strings.Join(problem, ", "), formatPoint(start))
	}
	if r.Text("solver") != "builtin" && r.Text("solver_version") != "" {
		setting = append(setting, "solver_version="+r.Text("solver_version"))
	}
	p.writeParagraph(fmt.Sprintf("%-9s ", fmt.Sprint("Run ", r.ID)), "%s", subject)
	p.writeParagraph("Setting   ", "%s", strings.Join(setting, " "))
	outcome := fmt.Sprintf("%s after %s", r.Outcome, numeric.FormatCount(r.Steps, "step"))
	if failedCount := int64(r.Number("failed_searches")); failedCount > 0 && r.Text("solver") != "builtin" { // as that solver counts its iterations
		outcome = fmt.Sprintf("%s after %s and %d failed %s", r.Outcome, numeric.FormatCount(int64(r.Steps)-failedCount, "step"),
			failedCount, english.PluralWord(int(failedCount), "search", ""))
	} else if r.Steps == 0 && r.FEvals > 1 {
		outcome = string(r.Outcome) + ", with no line search recorded"
	}
	if r.Message != "" {
		outcome += ": " + r.Message
	}
	p.writeParagraph("Outcome   ", "%s", outcome)
	if r.HasValue() {
		p.writeParagraph("          ", "%s", formatFinalPoint(r))
	}
	cost := fmt.Sprintf("%d f, %d gradient", r.FEvals, r.GEvals)
	if r.Number("h_evals") > 0 {
		cost += ", " + r.Text("h_evals") + " Hessian"
	}
	cost += " evaluations"
	if r.Health != "" {
		cost += fmt.Sprintf("; %d of %d trials rejected (%s, %s)", r.Rejected, r.Trials, table.FormatPercent(r.RejectionRate), r.Health)
	}
	p.writeParagraph("Cost      ", "%s", cost)
}

func formatFinalPoint(r store.Run) string {
	text := fmt.Sprintf("f = %.10g from %.6g", r.FFinal, r.FStart)
	if gap := r.Number("f_gap"); !math.IsNaN(gap) && gap != r.FFinal {
		text += fmt.Sprintf(", %.3g above the known minimum", gap)
	}
	if r.HasGradient() {
		text += fmt.Sprintf("; ‖g‖ = %.3g", r.GradNorm)
	}
	if x := r.XFinal(); len(x) > 0 {
		text += "; x = " + formatPoint(x)
	}
	return text
}

func formatPoint(x []float64) string {
	texts := make([]string, min(len(x), 12))
	for i := range texts {
		texts[i] = fmt.Sprintf("%.6g", x[i])
	}
	return "[" + runewidth.Truncate(strings.Join(texts, ", "), 44, "…") + "]"
}

func (p *Page) writeSparklines(t *runtrace.Trace) {
	lowest := t.Run.FFinal
	for _, s := range t.Steps {
		if s.F < lowest {
			lowest = s.F
		}
	}
	for _, series := range []struct {
		name     string
		floor    float64 // subtracted before the logarithm
		getValue func(store.Step) float64
	}{
		{"α", 0, func(s store.Step) float64 { return s.Alpha }},
		{"f", lowest, func(s store.Step) float64 { return s.F }},
		{"‖g‖", 0, func(s store.Step) float64 { return s.GradNorm }},
		{"trials", 0, func(s store.Step) float64 { return float64(s.Trials) }},
	} {
		line := newSparkline(t.Run.Steps, series.floor)
		for _, s := range t.Steps {
			line.addValue(s.Step.Step, series.getValue(s.Step))
		}
		p.writeVerbatim(fmt.Sprintf("%-10s", series.name), line.String())
	}
	p.writeParagraph("          ", "steps 1 to %d, on log scales; f is drawn by its distance from the lowest", t.Run.Steps)
}

var stepColumns = []table.Column{
	{Name: "step"}, {Name: "alpha"}, {Name: "slope"}, {Name: "f", Formatter: formatObjectiveValue}, {Name: "grad_norm"},
	{Name: "trials"}, {Name: "rejected"}, {Name: "f_evals"}, {Name: "g_evals"}, {Name: "hit_max_iter"}, {Name: "fallback"},
}

func formatObjectiveValue(cell any) string {
	if f, ok := cell.(float64); ok {
		return fmt.Sprintf("%.10g", f)
	}
	return table.FormatBrief(cell)
}

func buildStepRow(s store.Step) []any {
	return []any{s.Step, table.ConvertNaNToNil(s.Alpha), keepValueIf(!s.NoGradient || !math.IsNaN(s.Slope), s.Slope), s.F,
		keepValueIf(!s.NoGradient, s.GradNorm), s.Trials, s.Rejected, s.FEvals, s.GEvals, s.HitMaxIter, s.Fallback}
}

// BuildStepsTable has a row for each of these steps.
func BuildStepsTable(steps []runtrace.TraceStep) *table.Table {
	t := &table.Table{Columns: stepColumns}
	for _, s := range steps {
		t.AddRow(buildStepRow(s.Step)...)
	}
	return t
}

// BuildStepStreamTable is BuildStepsTable for a stream.
func BuildStepStreamTable(steps iter.Seq2[store.Step, error]) *table.Table {
	return &table.Table{Columns: stepColumns, Stream: func(yield func([]any, error) bool) {
		steps(func(s store.Step, err error) bool { return yield(buildStepRow(s), err) })
	}}
}

func buildEndStepsTable(trace *runtrace.Trace) *table.Table {
	const endStepCount = 6
	steps := trace.Steps
	title := ""
	if len(steps) > 2*endStepCount+3 {
		steps = slices.Concat(steps[:endStepCount], steps[len(steps)-endStepCount:])
		title = fmt.Sprintf("The first and last %d steps:", endStepCount)
	}
	t := BuildStepsTable(steps)
	for _, row := range t.Rows {
		for i, cell := range row {
			if cell == false {
				row[i] = nil
			}
		}
	}
	t.Title = title
	return removeEmptyColumns(t)
}
