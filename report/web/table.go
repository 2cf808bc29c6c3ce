package web

import (
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/report/table"
)

// An htmlTable is a table formatted for a template.
type htmlTable struct {
	Head []cell
	Rows []row
}

type row struct {
	RunID int64 // nonzero for a row with a checkbox
	Cells []cell
}

type cell struct {
	link
	Class string
	Sort  string // the aria-sort of a heading
}

// A field is a name with its value.
type field struct{ Name, Value, Class string }

func (p *page) formatTable(t *table.Table) (formatted htmlTable) {
	for i, column := range t.Columns {
		heading := cell{Text: column.GetHeading()}
		if slices.ContainsFunc(t.Rows, func(values []any) bool { return table.IsNumber(values[i]) }) {
			heading.Class = "number"
		} else if column.Wrap {
			heading.Class = "wrap"
		}
		formatted.Head = append(formatted.Head, heading)
	}
	for _, values := range t.Rows {
		var cells []cell
		for i, value := range values {
			text := t.Columns[i].FormatCell(value)
			if strings.ContainsAny(text, `=:/\ `) || len(text) > 300 { // cleanText is slow, and changes no single word
				text = p.cleanText(300, text)
			}
			cells = append(cells, cell{Text: text, Class: formatted.Head[i].Class})
		}
		formatted.Rows = append(formatted.Rows, row{Cells: cells})
	}
	return formatted
}
