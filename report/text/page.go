// Package text formats the results of analysis as tables, in any output format, and as terminal pages.
package text

import (
	"fmt"
	"io"
	"math"
	"strings"

	pretty "github.com/jedib0t/go-pretty/v6/text"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/internal/terminal"
	"github.com/stepsweep/stepsweep/report/table"
)

const pageWidth = 100

// A Page writes paragraphs and tables to a terminal. It keeps the first error.
type Page struct {
	Out io.Writer
	// Flags follows every inspect command that the page suggests, to keep it on the same runs.
	// DBFlag does so for the commands that take no selection.
	Flags, DBFlag string
	BandFlags     string // follow Flags in the commands that take a band

	Notes []string // what its tables omitted
	Err   error
}

func (p *Page) writeText(text string) {
	if p.Err == nil {
		_, p.Err = io.WriteString(p.Out, text)
	}
}

func (p *Page) writeBlankLine() { p.writeText("\n") }

// writeParagraph wraps a paragraph. The first line follows prefix, and the others are indented to match.
func (p *Page) writeParagraph(prefix, format string, args ...any) {
	indent := strings.Repeat(" ", pretty.StringWidth(prefix))
	for line := range strings.Lines(pretty.WrapSoft(terminal.SanitizeLine(fmt.Sprintf(format, args...)), pageWidth-len(indent))) {
		p.writeText(prefix + strings.TrimRight(line, " \n") + "\n")
		prefix = indent
	}
}

// writeVerbatim writes a line without wrapping, so that it can be pasted.
func (p *Page) writeVerbatim(prefix, line string) {
	p.writeText(prefix + terminal.SanitizeLine(line) + "\n")
}

func (p *Page) writeTable(t *table.Table) {
	if p.Err == nil {
		var notes []string
		notes, p.Err = t.Write(p.Out, table.Text)
		p.Notes = append(p.Notes, notes...)
	}
}

// formatPercent formats a fraction as an integer percentage, and NaN as "-".
func formatPercent(fraction float64) string {
	if math.IsNaN(fraction) {
		return "-"
	}
	return numeric.FormatPercent(fraction, 0)
}

func formatFractionCell(cell any) string { return formatPercent(cell.(float64)) }

func formatRatioCell(cell any) string { return fmt.Sprintf("%.2f", cell) }

// formatInterval formats the bounds of an estimate, and returns nil if low is NaN.
func formatInterval(low, high float64, format func(any) string) any {
	if math.IsNaN(low) {
		return nil
	}
	return strings.TrimSuffix(format(low), "%") + "–" + format(high)
}

func convertEmptyToNil(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// removeEmptyColumns drops the columns that have no value in any row.
func removeEmptyColumns(t *table.Table) *table.Table {
	kept := &table.Table{Title: t.Title, Notes: t.Notes, Rows: make([][]any, len(t.Rows))}
	for i, column := range t.Columns {
		for _, row := range t.Rows {
			if row[i] == nil || row[i] == "" {
				continue
			}
			kept.Columns = append(kept.Columns, column)
			for j := range t.Rows {
				kept.Rows[j] = append(kept.Rows[j], t.Rows[j][i])
			}
			break
		}
	}
	return kept
}

// buildInputColumns shows parameters in full, since rounding could make two settings look identical.
func buildInputColumns(names []string) []table.Column {
	columns := make([]table.Column, len(names))
	for i, name := range names {
		columns[i] = table.Column{Name: name, Formatter: table.FormatExact}
	}
	return columns
}

var rateColumn = table.Column{Name: "rejection_rate", Heading: "rate", Formatter: table.FormatPercent}

// keepValueIf returns cell if condition is true, and otherwise nil.
func keepValueIf(condition bool, cell any) any {
	if condition {
		return cell
	}
	return nil
}
