package dataset

import (
	"fmt"
	"slices"
	"strings"
)

var summaryNames = []string{
	"total", "totals", "grand total", "sum", "mean", "average", "avg", "median",
	"summe", "gesamt", "mittelwert", "somme", "moyenne", "totale", "totaal", "suma",
}

// A summaryRowDetector finds totals and means below a table. If their name is in an unused column,
// they would otherwise be read as data.
type summaryRowDetector struct {
	name cell
	row  int // of the first such name
}

func (t *summaryRowDetector) observeRow(row Row, number int) {
	name := strings.TrimSuffix(row.Cells[0], ":")
	if t.row == 0 && startsWithLetter(name) && slices.Contains(summaryNames, strings.ToLower(name)) {
		t.name, t.row = cell{name, row.Line}, number
	}
}

// checkPosition returns an error if the first summary name is in the last rows. Higher up, it is a
// category.
func (t *summaryRowDetector) checkPosition(rows int) error {
	const maxSummaryRows = 5
	if below := rows - t.row; t.row > 2 && below < min(maxSummaryRows, t.row-1) {
		return fmt.Errorf("line %d (%q) appears to summarize the rows above it; delete it and any like it, or rename it if it is data",
			t.name.line, t.name.text)
	}
	return nil
}
