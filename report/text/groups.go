package text

import (
	"cmp"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/diagnosis"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/report/table"
)

// listFlaggedGroups returns the groups outside the band, by severity and then by distance from it.
func listFlaggedGroups(g *diagnosis.Grouping) []diagnosis.Group {
	groups := slices.DeleteFunc(slices.Clone(g.Groups), func(g diagnosis.Group) bool { return g.Finding == nil })
	band := g.Diagnosis.Band
	getDistance := func(g diagnosis.Group) float64 {
		return max(g.GetRejectionRate()-band.High, band.Low-g.GetRejectionRate())
	}
	slices.SortStableFunc(groups, func(a, b diagnosis.Group) int {
		return cmp.Or(cmp.Compare(b.Finding.Severity, a.Finding.Severity), cmp.Compare(getDistance(b), getDistance(a)))
	})
	return groups
}

// BuildFlaggedGroupsTable has a row for each group outside the band, worst first.
func BuildFlaggedGroupsTable(g *diagnosis.Grouping) *table.Table {
	t := buildGroupsTable(g.By, nil)
	t.Columns = slices.Concat(t.Columns, table.New("severity").Columns, remedyColumns)
	for _, group := range listFlaggedGroups(g) {
		t.AddRow(slices.Concat(buildGroupRow(group), []any{group.Finding.Severity}, buildRemedyCells(group.Finding))...)
	}
	return t
}

func buildGroupsTable(by []string, groups []diagnosis.Group) *table.Table {
	t := &table.Table{Columns: append(buildInputColumns(by),
		table.Column{Name: "runs"}, table.Column{Name: "not_converged", Heading: "failed", Drop: 2}, rateColumn,
		table.Column{Name: "health"}, table.Column{Name: "cause"}, table.Column{Name: "example_run", Heading: "example", Drop: 1})}
	for _, group := range groups {
		t.AddRow(buildGroupRow(group)...)
	}
	return t
}

func buildGroupRow(g diagnosis.Group) []any {
	return append(slices.Clone(g.Values), g.Runs, g.CountFailed(), g.GetRejectionRate(), g.Health, g.Finding.Name, g.Example)
}

// WriteGroups shows the groups outside the band, and the remedy for each of their causes.
func (p *Page) WriteGroups(g *diagnosis.Grouping) {
	groups := listFlaggedGroups(g)
	p.writeCounts(g.Diagnosis)
	p.writeParagraph("Groups    ", "%d of %s outside the band", len(groups), numeric.FormatCount(len(g.Groups), "group"))
	if len(groups) == 0 {
		return
	}
	p.writeBlankLine()
	p.writeTable(buildGroupsTable(g.By, groups))
	var written []*diagnosis.Finding
	for _, group := range groups {
		if f := group.Finding; !slices.Contains(written, f) {
			written = append(written, f)
			p.writeBlankLine()
			p.writeParagraph("", "%s (%s): %s", f.Title, f.Name, FormatFindingScope(*f))
			p.writeParagraph("   ", "Run %d: %s.", f.Examples[0], f.Evidence)
			p.writeRemedy("   ", *f)
		}
	}
}
