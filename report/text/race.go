package text

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/stepsweep/stepsweep/analysis/race"
	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/analysis/scoring"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/store"
)

// RaceLegend explains BuildIncumbentsTable and BuildContendersTable.
const RaceLegend = "cost: the estimated geometric mean of the evaluations of a run, with a penalty for each failure. " +
	"capped: runs that the tuner stopped early, which are not failures."

// BuildIncumbentsTable has a row for each setting that was the best so far, in order of time.
func BuildIncumbentsTable(r *race.Race) *table.Table { return buildEntriesTable(r.Incumbents) }

// BuildContendersTable has a row for the winner and for each of the best other settings.
func BuildContendersTable(r *race.Race) *table.Table { return buildEntriesTable(r.Contenders) }

func buildEntriesTable(entries []race.Entry) *table.Table {
	t := &table.Table{Columns: []table.Column{
		{Name: "evaluations"}, {Name: "setting", Wrap: true}, {Name: "cost", Formatter: func(cell any) string { return fmt.Sprintf("%.1f", cell) }},
		{Name: "runs"}, {Name: "failed"}, {Name: "capped"},
	}}
	for _, e := range entries {
		t.AddRow(keepValueIf(e.Evaluations > 0, e.Evaluations), e.Label, e.Cost, e.RunCount, e.FailedCount, e.CappedCount)
	}
	if len(entries) == 0 {
		return t
	}
	return removeEmptyColumns(t)
}

// FormatSearch describes the extent of a search, and why it ended.
func FormatSearch(r *race.Race) string {
	return fmt.Sprintf("%s on %s in %s; %s", numeric.FormatCount(r.SettingCount, "setting"), numeric.FormatCount(r.InstanceCount, "instance"),
		numeric.FormatCount(r.SearchEvaluations, "evaluation"), map[race.StopReason]string{
			race.Unfinished: "unfinished", race.Budget: "stopped at the budget",
			race.NoGain: "stopped because more search is unlikely to pay", race.NoConvergence: "stopped because no run succeeded",
		}[r.StopReason])
}

// FormatRaceVerdict gives the recommendation of a tune, with the evidence for it.
func FormatRaceVerdict(r *race.Race) string {
	v := r.Validation
	switch {
	case r.Verdict == race.NoWinner && r.StopReason == race.Budget:
		return "There is no winner: no run converged to the lowest f within the budget, so keep the default or raise -budget."
	case r.Verdict == race.NoWinner:
		return "There is no winner: no run converged to the lowest f. `inspect health` says why."
	case v == nil && r.StopReason == race.Unfinished:
		return "The search is unfinished, so its winner is only the best setting so far."
	case v == nil && r.Verdict == race.KeepDefault:
		return "The search found nothing better, so keep the default."
	case v == nil:
		return "The winner was not validated on new starts, so its gain over the default is unknown."
	}
	evidence := fmt.Sprintf("On %s, the winner converged on %s and the default on %s.", numeric.FormatCount(v.StartCount, "new start"),
		humanize.Comma(int64(v.Winner.ConvergedCount)), humanize.Comma(int64(v.Default.ConvergedCount)))
	if ratio := v.CostRatio; ratio != nil {
		evidence += fmt.Sprintf(" Where both did, the winner's evaluations were ×%.3g", ratio.Value)
		if ratio.High > 0 {
			evidence += fmt.Sprintf(" (95%% interval %.3g to %.3g)", ratio.Low, ratio.High)
		}
		evidence += "."
	}
	if v.Winner.HigherCount+v.Default.HigherCount > 0 {
		evidence += fmt.Sprintf(" It ended at a higher f on %d, and at a lower f on %d.", v.Winner.HigherCount, v.Default.HigherCount)
	}
	switch {
	case r.Verdict == race.UseWinner:
		return evidence + " Use the winner."
	case r.Verdict == race.Unvalidated:
		return evidence + fmt.Sprintf(" A verdict needs %d starts; raise -budget or -validate.", scoring.MinStartCount)
	case v.EndsHigher():
		return evidence + " The winner finds worse minima, so keep the default."
	}
	return evidence + " That is no clear gain, so keep the default."
}

// WriteRace shows the incumbents, the contenders and the result of a tune.
func (p *Page) WriteRace(r *race.Race, sweep *store.Sweep) {
	p.writeParagraph("", "The search tried %s.", FormatSearch(r))
	if len(r.Incumbents) > 0 {
		for i, t := range []*table.Table{BuildIncumbentsTable(r), BuildContendersTable(r)} {
			p.writeBlankLine()
			p.writeParagraph("", "%s", []string{"The best setting so far, after so many evaluations:", "The winner and its closest contenders:"}[i])
			p.writeBlankLine()
			p.writeTable(t)
		}
		p.writeBlankLine()
		p.writeParagraph("", "%s", RaceLegend)
	}
	p.writeBlankLine()
	p.WriteTuneResult(r, sweep)
}

// WriteRaceResult is WriteTuneResult without the lines that define the instances.
func (p *Page) WriteRaceResult(r *race.Race) { p.WriteTuneResult(r, nil) }

// WriteTuneResult shows the verdict, and the winner as TOML and in its solver's own terms.
// The TOML is a whole grid if sweep, which may be nil, has the instances.
func (p *Page) WriteTuneResult(r *race.Race, sweep *store.Sweep) {
	p.writeParagraph("", "%s", FormatRaceVerdict(r))
	var instanceLines string
	if sweep != nil {
		if lines, overrides, err := ranking.FormatInstanceKeys(*sweep); err == nil && len(overrides) == 0 {
			instanceLines = lines
		}
	}
	p.writeWinner(r.Grid, instanceLines)
	if r.Code != "" {
		p.writeBlankLine()
		p.writeVerbatim("", "# The winner, in the solver's own terms")
		for line := range strings.Lines(r.Code) {
			p.writeVerbatim("", strings.TrimSuffix(line, "\n"))
		}
	}
}
