package text

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/stepsweep/stepsweep/analysis/comparison"
	"github.com/stepsweep/stepsweep/analysis/scoring"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/report/table"
)

// BuildComparisonData has a row for all the pairs, then for each change and each problem.
func BuildComparisonData(c *comparison.Comparison) *table.Table {
	t := table.New("by", "label", "pairs", "better", "worse", "solved_a", "solved_b", "gain", "gain_low", "gain_high",
		"cost", "cost_low", "cost_high", "verdict")
	addRows := func(by string, contrasts ...comparison.Contrast) {
		for _, c := range contrasts {
			t.AddRow(by, convertEmptyToNil(c.Label), c.PairCount, c.BetterCount, c.WorseCount, c.SolvedA, c.SolvedB,
				table.ConvertNaNToNil(c.Gain.Value), table.ConvertNaNToNil(c.Gain.Low), table.ConvertNaNToNil(c.Gain.High),
				table.ConvertNaNToNil(c.Cost.Value), table.ConvertNaNToNil(c.Cost.Low), table.ConvertNaNToNil(c.Cost.High), c.Verdict)
		}
	}
	addRows("all", c.Contrast)
	addRows("change", c.ByChange...)
	addRows("problem", c.ByProblem...)
	return t
}

// WriteComparison shows what changed from sweep A to sweep B, which have these titles.
func (p *Page) WriteComparison(c *comparison.Comparison, a, b string) {
	p.writeParagraph("A  ", "%s", a)
	p.writeParagraph("B  ", "%s", b)
	p.writeBlankLine()
	if c.PairCount == 0 {
		p.writeParagraph("", "Nothing differs: the %s that can be paired are identical.", numeric.FormatCount(c.SharedCount, "run"))
		return
	}
	p.writeParagraph("", "%s", FormatVerdict(c))
	p.writeBlankLine()
	p.writeTable(BuildComparisonTable(c))
	p.writeBreakdown("change", c.ByChange)
	p.writeBreakdown("problem", c.ByProblem)
	p.writeBlankLine()
	p.writeParagraph("", "%s", FormatPairing(c))
}

// FormatVerdict states which sweep is better.
func FormatVerdict(c *comparison.Comparison) string {
	text := map[comparison.Verdict]string{
		comparison.Better: "B is better", comparison.Worse: "B is worse", comparison.Unclear: "Neither is clearly better",
	}[c.Verdict]
	if c.Verdict == comparison.Same {
		return fmt.Sprintf("Neither is better in any of %s.", numeric.FormatCount(c.PairCount, "pair"))
	}
	switch {
	case c.Verdict == comparison.Unclear && c.SolvedA+c.SolvedB == 0:
		text += ": no run solved its instance"
	case !c.Resampled:
		text += fmt.Sprintf(" on %s, too few to say that it holds from others", numeric.FormatCount(c.StartCount, "start"))
	case c.Significant:
		text += ", with 95% confidence"
	case c.Verdict != comparison.Unclear:
		text += " on these starts, but too few of them differ to say that it holds from others"
	}
	return fmt.Sprintf("%s. Of %s, B won %s and lost %s.", text, numeric.FormatCount(c.PairCount, "pair"), humanize.Comma(c.BetterCount), humanize.Comma(c.WorseCount))
}

// BuildComparisonTable sets the totals of A and B side by side.
func BuildComparisonTable(c *comparison.Comparison) *table.Table {
	t := &table.Table{Columns: []table.Column{{Name: "measure", Heading: " "}, {Name: "A"}, {Name: "B"}, {Name: "change"}, {Name: "95%"}}}
	formatPairFraction := func(n int64) string { return formatPercent(float64(n) / float64(c.PairCount)) }
	addTotalsRow := func(name string, format func(comparison.Totals) string) {
		t.AddRow(name, format(c.Before), format(c.After), "", "")
	}
	formatPoints := func(x float64) string { return fmt.Sprintf("%+d", int(math.Round(100*x))) }
	formatFactor := func(x float64) string { return fmt.Sprintf("×%.*f", 2+max(0, int(-math.Log10(x))), x) }
	formatBounds := func(e scoring.Estimate, format func(float64) string) string {
		if math.IsNaN(e.Low) {
			return ""
		}
		return format(e.Low) + " to " + format(e.High)
	}
	if c.SolvedA+c.SolvedB > 0 {
		gain := formatPoints(c.Gain.Value) + " point"
		if math.Abs(math.Round(100*c.Gain.Value)) != 1 {
			gain += "s"
		}
		t.AddRow("solved", formatPairFraction(c.SolvedA), formatPairFraction(c.SolvedB), gain, formatBounds(c.Gain, formatPoints))
	}
	if c.BothSolved > 0 {
		t.AddRow("evaluations where both solved", "", "", formatFactor(c.Cost.Value), formatBounds(c.Cost, formatFactor))
	}
	if c.LowerA+c.LowerB > 0 {
		t.AddRow("lower f where neither solved", humanize.Comma(c.LowerA), humanize.Comma(c.LowerB), "", "")
	}
	addTotalsRow("converged", func(t comparison.Totals) string { return formatPairFraction(t.Converged) })
	addTotalsRow("in the band", func(t comparison.Totals) string { return formatPairFraction(t.Healthy) })
	addTotalsRow("trials rejected", func(t comparison.Totals) string { return formatPercent(t.GetRejectionRate()) })
	addTotalsRow("evaluations a run", func(t comparison.Totals) string { return humanize.Comma(t.Evals / c.PairCount) })
	addTotalsRow("evaluations a step", func(t comparison.Totals) string {
		return fmt.Sprintf("%.1f", float64(t.Evals)/float64(max(t.Steps, 1)))
	})
	return removeEmptyColumns(t)
}

// BuildBreakdownTable has a row for each contrast, whose label is in the column named by.
func BuildBreakdownTable(by string, parts []comparison.Contrast) *table.Table {
	t := &table.Table{Columns: []table.Column{
		{Name: by, Wrap: true}, {Name: "pairs"}, {Name: "won"}, {Name: "lost"}, {Name: "solved"},
		{Name: "cost", Heading: "B/A evals", Formatter: formatRatioCell}, {Name: "verdict", Heading: "B is"},
	}}
	for _, c := range parts {
		t.AddRow(c.Label, c.PairCount, c.BetterCount, c.WorseCount, fmt.Sprintf("%d → %d", c.SolvedA, c.SolvedB), table.ConvertNaNToNil(c.Cost.Value), c.Verdict)
	}
	return removeEmptyColumns(t)
}

func (p *Page) writeBreakdown(by string, parts []comparison.Contrast) {
	const maxRowCount = 8
	if len(parts) < 2 {
		return
	}
	t := BuildBreakdownTable(by, parts[:min(len(parts), maxRowCount)])
	p.writeBlankLine()
	p.writeTable(t)
	if rest := parts[len(t.Rows):]; len(rest) > 0 {
		worse := slices.DeleteFunc(slices.Clone(rest), func(c comparison.Contrast) bool { return c.Verdict != comparison.Worse })
		p.writeParagraph("", "and %d more, of which %d worse; -format csv has them all", len(rest), len(worse))
	}
}

// FormatPairing explains the pairs, and counts the runs outside them.
func FormatPairing(c *comparison.Comparison) string {
	text := "A pair has one problem and start"
	if c.ByParent {
		text = "A pair is a run and its parent"
	}
	if len(c.ByChange) == 1 {
		text += ", and differs in " + c.ByChange[0].Label
	}
	text += ". It is won by solving, then by converging, then by fewer evaluations or, if neither solved, by a lower f at no more cost."
	var counts []string
	var firstCount int64
	for _, part := range []struct {
		runCount int64
		text     string
	}{{c.SharedCount, "in both sweeps"}, {c.UnpairedA, "of A with no partner"}, {c.UnpairedB, "of B with no partner"},
		{c.CappedCount, "capped by the tuner"}} {
		if part.runCount > 0 {
			firstCount = cmp.Or(firstCount, part.runCount)
			counts = append(counts, numeric.FormatCount(part.runCount, "run")+" "+part.text)
		}
	}
	if len(counts) > 0 {
		text += " There " + english.PluralWord(int(firstCount), "is", "are") + " " + english.WordSeries(counts, "and") + "."
	}
	return text
}
