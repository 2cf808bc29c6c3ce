package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/analysis/scoring"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/report/table"
)

func buildSettingRow(first any, s ranking.RankedSetting, rest ...any) []any {
	row := []any{first}
	for _, p := range s.Parameters {
		row = append(row, p.Value)
	}
	return append(row, rest...)
}

// BuildRankingData has a row for each listed setting, with every figure in a column of its own.
func BuildRankingData(r *ranking.Ranking) *table.Table {
	t := table.New(slices.Concat([]string{"rank"}, r.Keys, []string{"tasks", "ran", "solved", "share_solved", "share_low", "share_high",
		"cost", "cost_low", "cost_high", "evals", "digits", "tied"})...)
	for _, s := range r.Best {
		t.AddRow(buildSettingRow(s.Rank, s, r.InstanceCount, s.RunCount, s.SolvedCount, s.SolvedFraction.Value, table.ConvertNaNToNil(s.SolvedFraction.Low), table.ConvertNaNToNil(s.SolvedFraction.High),
			table.ConvertNaNToNil(s.Cost.Value), table.ConvertNaNToNil(s.Cost.Low), table.ConvertNaNToNil(s.Cost.High), table.ConvertNaNToNil(s.Evals), s.Digits, s.Tied)...)
	}
	return t
}

// BuildRankingTable formats the ranking for reading: it marks ties with =, and omits empty columns.
func BuildRankingTable(r *ranking.Ranking) *table.Table {
	t := &table.Table{Columns: slices.Concat([]table.Column{{Name: "rank"}}, buildInputColumns(r.Keys), []table.Column{
		{Name: "solved"}, {Name: "ran"}, {Name: "share_interval", Heading: "95%", Drop: 3},
		{Name: "cost", Formatter: formatRatioCell}, {Name: "cost_interval", Heading: "95%", Drop: 1},
		{Name: "evals", Drop: 2, Formatter: func(cell any) string { return fmt.Sprintf("%.0f", cell) }},
		{Name: "digits", Formatter: func(cell any) string { return fmt.Sprintf("%.1f", cell) }}, {Name: "identical", Drop: 4},
	})}
	hasTies := slices.ContainsFunc(r.Best, func(s ranking.RankedSetting) bool { return s.Tied && s.Rank > 1 })
	hasPartialSuccess := slices.ContainsFunc(r.Best, func(s ranking.RankedSetting) bool {
		return 0 < s.SolvedCount && s.SolvedCount < s.AttemptCount
	})
	for _, s := range r.Best {
		rank := fmt.Sprint(s.Rank)
		if s.Tied && hasTies {
			rank += " ="
		}
		t.AddRow(buildSettingRow(rank, s, fmt.Sprintf("%d/%d", s.SolvedCount, s.AttemptCount), keepValueIf(s.RunCount < s.AttemptCount, s.RunCount),
			keepValueIf(hasPartialSuccess, formatInterval(s.SolvedFraction.Low, s.SolvedFraction.High, formatFractionCell)),
			table.ConvertNaNToNil(s.Cost.Value), formatInterval(s.Cost.Low, s.Cost.High, formatRatioCell), table.ConvertNaNToNil(s.Evals),
			keepValueIf(s.SolvedCount == 0, s.Digits), keepValueIf(s.IdenticalCount > 0, fmt.Sprint("+", s.IdenticalCount)))...)
	}
	return removeEmptyColumns(t)
}

// FormatInstances describes the settings and instances of a ranking.
func FormatInstances(r *ranking.Ranking) string {
	description := numeric.FormatCount(r.ProblemCount, "problem")
	if r.StartCount > r.ProblemCount {
		description = numeric.FormatCount(r.StartCount, "start") + " on " + description
	}
	if len(r.InstanceKeys) > 0 {
		description += ", by " + english.WordSeries(r.InstanceKeys, "and")
	}
	return fmt.Sprintf("%s on %s (%s)", numeric.FormatCount(r.SettingCount, "setting"), numeric.FormatCount(r.InstanceCount, "instance"), description)
}

// FormatLegend explains the columns of BuildRankingTable.
func FormatLegend(r *ranking.Ranking) string {
	meanings := map[string]string{
		"solved":         "ended at the lowest f found for the instance, without a failure or a limit",
		"ran":            "instances that it was run on; the others count as not solved",
		"cost":           "evaluations over the instance's cheapest, as a geometric mean where solved",
		"share_interval": "the interval of the column before it, from resampling the starts",
		"cost_interval":  "the interval of the column before it, from resampling the starts",
		"evals":          "geometric mean of the evaluations themselves",
		"digits":         "mean digits by which it reduced the gap in f",
		"identical":      "further settings with identical results",
	}
	var parts []string
	if r.Coverage != ranking.Complete {
		meanings["cost"] = "evaluations over the cheapest setting's, adjusted for the instances that each was run on"
	}
	for _, column := range BuildRankingTable(r).Columns {
		if part := cmp.Or(column.Heading, column.Name) + ": " + meanings[column.Name] + "."; meanings[column.Name] != "" && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	if slices.ContainsFunc(r.Best, func(s ranking.RankedSetting) bool { return s.Tied && s.Rank > 1 }) {
		parts = append(parts, "=: too close to the first to tell apart.")
	}
	return strings.Join(parts, " ")
}

// ListCaveats lists what limits a ranking.
func ListCaveats(r *ranking.Ranking) (caveats []string) {
	addCaveat := func(condition bool, format string, args ...any) {
		if condition {
			caveats = append(caveats, fmt.Sprintf(format, args...))
		}
	}
	addCaveat(r.Unsolved == r.InstanceCount, "No run solved its instance, so the settings are ordered by how far they lowered f.")
	addCaveat(0 < r.Unsolved && r.Unsolved < r.InstanceCount, "No setting solved %s of the instances.", humanize.Comma(int64(r.Unsolved)))
	addCaveat(r.MissedMinimumCount > 0, "On %s, even the lowest f is above the known minimum: a local minimum or a plateau.", numeric.FormatCount(r.MissedMinimumCount, "instance"))
	addCaveat(r.IncompleteCount > 0, "%s", map[ranking.Coverage]string{
		ranking.Complete: "Not every setting was run on every instance; -where can select the instances that they share.",
		ranking.Partial:  "The sweep is unfinished, so each setting is judged on the instances that it was run on.",
		ranking.Raced:    "The tuner gave most runs to its best settings, so these are ordered by the count solved; `inspect race` orders them by estimated cost.",
	}[r.Coverage])
	addCaveat(r.IsPremature(), "The first setting has too few runs to be called the winner; the same sweep command continues the sweep.")
	addCaveat(r.CappedCount > 0, "Not scored: %s that the tuner capped.", numeric.FormatCount(r.CappedCount, "run"))
	addCaveat(!r.Resampled && r.SettingCount > 1, "With fewer than %d starts there are no intervals, and the order may not hold from other starts.", scoring.MinStartCount)
	return caveats
}

// BuildEffectsTable has a row for each parameter that changed something, with its best and worst value.
func BuildEffectsTable(r *ranking.Ranking) *table.Table {
	solved, cost := table.Column{Heading: "solved", Formatter: formatFractionCell}, table.Column{Heading: "cost", Formatter: formatRatioCell}
	withName := func(name string, c table.Column) table.Column { c.Name = name; return c }
	t := &table.Table{Columns: []table.Column{
		{Name: "parameter"}, {Name: "values"},
		{Name: "best"}, withName("best_solved", solved), withName("best_cost", cost),
		{Name: "worst"}, withName("worst_solved", solved), withName("worst_cost", cost),
	}}
	for _, e := range r.Effects {
		if best, worst := e.FindBestAndWorst(); !e.HasNoEffect && best.SolvedCount > 0 {
			t.AddRow(e.Key, len(e.Levels), formatLevel(best), best.GetSolvedFraction(), table.ConvertNaNToNil(best.Cost), formatLevel(worst), worst.GetSolvedFraction(), table.ConvertNaNToNil(worst.Cost))
		}
	}
	return t
}

// EffectsLegend explains BuildEffectsTable.
const EffectsLegend = "The best value solves the most, and then costs the least. A cost covers only the runs that " +
	"solved, so a value that solves just the easy instances can look cheaper than the best."

func formatLevel(l ranking.Level) string {
	if l.Value == nil {
		return "off"
	}
	return table.FormatExact(l.Value)
}

// BuildLevelsTable has a row for each value of each parameter.
func BuildLevelsTable(r *ranking.Ranking) *table.Table {
	t := &table.Table{Columns: []table.Column{
		{Name: "parameter"}, {Name: "value", Formatter: table.FormatExact}, {Name: "runs"}, {Name: "share_solved", Heading: "solved", Formatter: formatFractionCell},
		{Name: "cost", Formatter: formatRatioCell}, {Name: "matters"},
	}}
	for _, e := range r.Effects {
		for _, l := range e.Levels {
			t.AddRow(e.Key, l.Value, l.RunCount, l.GetSolvedFraction(), table.ConvertNaNToNil(l.Cost), !e.HasNoEffect)
		}
	}
	return t
}

// FormatIneffectiveParameters names the parameters that changed nothing, or is empty.
func FormatIneffectiveParameters(r *ranking.Ranking) string {
	var keys []string
	for _, e := range r.Effects {
		if e.HasNoEffect {
			keys = append(keys, e.Key)
		}
	}
	return strings.Join(keys, ", ")
}

// WriteBest shows a ranking, the effects of the parameters and the winner. instanceLines are those that
// make the winner a whole grid, or empty if unavailable.
func (p *Page) WriteBest(r *ranking.Ranking, instanceLines string) {
	p.writeParagraph("", "%s, by fraction solved and then by cost:", FormatInstances(r))
	p.writeBlankLine()
	p.writeTable(BuildRankingTable(r))
	p.writeBlankLine()
	p.writeParagraph("", "%s", FormatLegend(r))
	for _, caveat := range ListCaveats(r) {
		p.writeParagraph("", "%s", caveat)
	}
	if effects := BuildEffectsTable(r); len(effects.Rows) > 0 && r.Coverage != ranking.Raced { // a tuner's sample is biased
		p.writeBlankLine()
		p.writeParagraph("", "Each parameter, pooled over the others (-effects has every value):")
		p.writeBlankLine()
		p.writeTable(effects)
		p.writeBlankLine()
		p.writeParagraph("", "%s", EffectsLegend)
	}
	if keys := FormatIneffectiveParameters(r); keys != "" {
		p.writeBlankLine()
		p.writeParagraph("", "Changed nothing in any run: %s", keys)
	}
	p.writeWinner(r.FormatWinner(), instanceLines)
}

func (p *Page) writeWinner(setting, instanceLines string) {
	const maxInstanceTextLength = 240
	if setting == "" {
		return
	}
	p.writeBlankLine()
	tooLong := len(instanceLines) > maxInstanceTextLength || slices.ContainsFunc(strings.Split(instanceLines, "\n"), func(l string) bool { return len(l) > pageWidth })
	switch {
	case instanceLines == "":
		p.writeVerbatim("", "# The winner. Add your problem and initial_points to make it a whole grid.")
	case tooLong:
		p.writeVerbatim("", "# The winner. `inspect best -toml` adds the problem and initial_points that make it a whole grid.")
	default:
		p.writeVerbatim("", "# The winner as a grid; `inspect best -toml` prints it alone.")
		setting += instanceLines
	}
	for line := range strings.Lines(setting) {
		p.writeVerbatim("", strings.TrimSuffix(line, "\n"))
	}
}
