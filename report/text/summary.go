package text

import (
	"fmt"

	"github.com/stepsweep/stepsweep/analysis"
	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/race"
	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/report/table"
)

// WriteSummary shows outcomes, health, the worst faults and the best settings on one screen.
// If tuneRace is not nil, its result replaces the best settings.
func (p *Page) WriteSummary(o analysis.Overview, tuneRace *race.Race) {
	const maxFaultCount = 3
	d, r := o.Diagnosis, o.Ranking
	p.writeCounts(d)
	p.writeBlankLine()
	faults, harmless := partitionFindings(d)
	prefix := "Faults    "
	for _, f := range faults[:min(len(faults), maxFaultCount)] {
		p.writeParagraph(prefix, "%s: %s", f.Title, FormatFindingScope(f))
		prefix = "          "
	}
	switch {
	case len(faults) > maxFaultCount:
		p.writeParagraph(prefix, "and %d more", len(faults)-maxFaultCount)
	case len(faults) == 0 && len(harmless) > 0:
		p.writeParagraph(prefix, "none: the flagged runs have nothing to fix")
	case len(faults) == 0:
		p.writeParagraph(prefix, "none")
	}
	var next [][2]string
	if len(d.Findings) > 0 {
		next = append(next, [2]string{"inspect health" + p.Flags, "causes and remedies"})
	}
	example := d.Example
	if len(faults) > 0 {
		example = faults[0].Examples[0]
	}
	if tuneRace != nil {
		p.writeBlankLine()
		p.writeParagraph("", "%s", FormatSearch(tuneRace))
		p.WriteRaceResult(tuneRace)
		next = append(next, [2]string{"inspect race" + p.Flags, "each incumbent, and its closest challengers"})
	} else if r.SettingCount > 1 && d.Runs >= 2*int64(r.InstanceCount) && r.FormatWinner() != "" { // settings must share instances
		p.writeBlankLine()
		p.writeBestSettings(r)
		next = append(next, [2]string{"inspect best" + p.Flags, "the ranking, and the winner as a grid"})
	}
	p.writeBlankLine()
	if example != 0 {
		next = append(next, [2]string{fmt.Sprint("inspect show ", example, p.DBFlag), "one run in detail"})
	}
	p.writeSuggestions(append(next, [2]string{"inspect report -o report.html" + p.Flags, "all this with plots"}))
}

func (p *Page) writeBestSettings(r *ranking.Ranking) {
	if r.Unsolved == r.InstanceCount {
		p.writeParagraph("Best      ", "of %s; none solved any, and these reached the lowest f:", FormatInstances(r))
	} else {
		p.writeParagraph("Best      ", "of %s:", FormatInstances(r))
	}
	p.writeBlankLine()
	notes := p.Notes
	p.writeTable(BuildRankingTable(r))
	p.Notes = notes // omitted columns need no note in a summary
}

// BuildSummaryData has the summary's figures, one to a row.
func BuildSummaryData(o analysis.Overview) *table.Table {
	d := o.Diagnosis
	t := table.New("section", "name", "runs")
	t.AddRow("total", "runs", d.Runs)
	for _, outcome := range d.Outcomes {
		t.AddRow("outcome", outcome.Outcome, outcome.RunCount)
	}
	t.AddRow("health", health.Low, d.Low)
	t.AddRow("health", health.Healthy, d.Healthy)
	t.AddRow("health", health.High, d.High)
	if d.CappedCount > 0 {
		t.AddRow("total", "capped", d.CappedCount)
	}
	for _, f := range d.Findings {
		t.AddRow("cause", f.Name, f.Runs)
	}
	for _, s := range o.Ranking.Best {
		t.AddRow("best", s.FormatLabel(), s.SolvedCount)
	}
	return t
}
