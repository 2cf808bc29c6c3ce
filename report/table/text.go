package table

import (
	"fmt"
	"io"
	"slices"
	"strings"

	pretty "github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/mattn/go-runewidth"

	"github.com/stepsweep/stepsweep/internal/terminal"
)

const (
	maxLineWidth       = 100
	columnGap          = 2
	preferredTextWidth = 24 // text is truncated to this before any column is omitted
	minTextWidth       = 12 // and to this before a column with Drop <= 0 is omitted
	// MaxRows limits the formats for people, which buffer their rows to align them.
	MaxRows = 10_000
)

// A formattedColumn is a column with its cells formatted for display.
type formattedColumn struct {
	Column
	cells        []string
	hasText      bool // numbers are never truncated
	cellWidth    int  // the width of its widest cell
	headingWidth int
}

// getWidth returns the width of the column when text is truncated to limit.
func (s *formattedColumn) getWidth(limit int) int {
	if s.hasText {
		return min(max(s.cellWidth, s.headingWidth), limit)
	}
	return max(s.cellWidth, min(s.headingWidth, max(limit, preferredTextWidth)))
}

func (s *formattedColumn) chooseAlignment(forText, forNumbers string) string {
	if s.hasText {
		return forText
	}
	return forNumbers
}

// encodeRows returns the headings and then the rows in a markup language. highlightFormat has one %s.
func (t *Table) encodeRows(columns []*formattedColumn, encode func(string) string, highlightFormat string) (rows [][]string) {
	for j, column := range columns {
		for i, cell := range append([]string{column.GetHeading()}, column.cells...) {
			if i == len(rows) {
				rows = append(rows, make([]string, len(columns)))
			}
			if rows[i][j] = encode(cell); t.Highlights[[2]int{i - 1, j}] {
				rows[i][j] = fmt.Sprintf(highlightFormat, rows[i][j])
			}
		}
	}
	return rows
}

func (t *Table) writeText(w io.Writer) ([]string, error) {
	columns, notes, err := t.formatColumns()
	if err != nil {
		return nil, err
	}
	for position := range t.Highlights {
		column := columns[position[1]]
		column.cells[position[0]] += " *"
		column.cellWidth = max(column.cellWidth, text.StringWidth(column.cells[position[0]]))
	}
	kept, limit := fitColumns(columns)
	if note := formatOmissions(columns, kept, limit); note != "" {
		notes = append(notes, note)
	}
	var page strings.Builder
	if t.Title != "" {
		page.WriteString(text.WrapSoft(terminal.SanitizeLine(t.Title), maxLineWidth) + "\n")
	}
	page.WriteString(renderColumns(kept, limit))
	for line := range strings.Lines(page.String()) {
		if _, err := io.WriteString(w, strings.TrimRight(line, " \n")+"\n"); err != nil {
			return nil, err
		}
	}
	return notes, nil
}

func (t *Table) formatColumns() (columns []*formattedColumn, notes []string, err error) {
	for _, c := range t.Columns {
		columns = append(columns, &formattedColumn{Column: c, headingWidth: text.StringWidth(c.GetHeading())})
	}
	count := 0
	for row, err := range t.StreamRows() {
		if err != nil {
			return nil, nil, err
		}
		if count++; count > MaxRows {
			notes = append(notes, fmt.Sprintf("only the first %d rows are shown; -format csv or json has them all", MaxRows))
			break
		}
		for i, cell := range row {
			s := columns[i]
			s.cells = append(s.cells, s.FormatCell(cell))
			s.cellWidth = max(s.cellWidth, text.StringWidth(s.cells[count-1]))
			s.hasText = s.hasText || cell != nil && !IsNumber(cell)
		}
	}
	return columns, notes, nil
}

// fitColumns returns the columns that fit in maxLineWidth, and the width to which text is truncated.
func fitColumns(columns []*formattedColumn) (kept []*formattedColumn, limit int) {
	kept = slices.Clone(columns)
	fits := func(limit int) bool {
		total := -columnGap
		for _, s := range kept {
			total += s.getWidth(limit) + columnGap
		}
		return total <= maxLineWidth
	}
	for len(kept) > 1 {
		dropIndex := 0
		for i, s := range kept {
			if s.Drop >= kept[dropIndex].Drop {
				dropIndex = i
			}
		}
		if fits(preferredTextWidth) || kept[dropIndex].Drop <= 0 && fits(minTextWidth) {
			break
		}
		kept = slices.Delete(kept, dropIndex, dropIndex+1)
	}
	for limit = maxLineWidth; limit > minTextWidth && !fits(limit); {
		limit--
	}
	return kept, limit
}

func formatOmissions(columns, kept []*formattedColumn, limit int) string {
	var dropped, truncated, parts []string
	for _, s := range columns {
		if !slices.Contains(kept, s) {
			dropped = append(dropped, s.GetHeading())
		} else if !s.Wrap && s.cellWidth > s.getWidth(limit) {
			truncated = append(truncated, s.GetHeading())
		}
	}
	const maxListedColumns = 8
	if len(dropped) > maxListedColumns+1 {
		dropped = append(dropped[:maxListedColumns], fmt.Sprintf("and %d more", len(dropped)-maxListedColumns))
	}
	if len(dropped) > 0 {
		parts = append(parts, "omitted "+strings.Join(dropped, ", "))
	}
	if len(truncated) > 0 {
		parts = append(parts, "truncated "+strings.Join(truncated, ", "))
	}
	if len(parts) == 0 {
		return ""
	}
	return "to fit, " + strings.Join(parts, "; ") + "; -format csv or json has everything"
}

func renderColumns(columns []*formattedColumn, limit int) string {
	if len(columns) == 0 {
		return ""
	}
	style := pretty.StyleDefault
	style.Format = pretty.FormatOptions{}
	style.Options = pretty.Options{SeparateColumns: true, SeparateHeader: true}
	style.Box = pretty.BoxStyle{MiddleHorizontal: "-", MiddleSeparator: "  ", MiddleVertical: "  "}
	out := pretty.NewWriter()
	out.SetStyle(style)

	var header pretty.Row
	var configs []pretty.ColumnConfig
	for i, s := range columns {
		config := pretty.ColumnConfig{Number: i + 1, Align: text.AlignRight, WidthMax: s.getWidth(limit), WidthMaxEnforcer: truncateCell}
		if s.hasText {
			config.Align = text.AlignLeft
		}
		if s.Wrap {
			config.WidthMaxEnforcer = text.WrapSoft
		}
		config.AlignHeader = config.Align
		header, configs = append(header, s.GetHeading()), append(configs, config)
	}
	out.AppendHeader(header)
	out.SetColumnConfigs(configs)
	for i := range columns[0].cells {
		row := make(pretty.Row, len(columns))
		for j, s := range columns {
			row[j] = s.cells[i]
		}
		out.AppendRow(row)
	}
	return out.Render()
}

func truncateCell(cell string, limit int) string { return runewidth.Truncate(cell, limit, "…") }
