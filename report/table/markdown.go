package table

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/stepsweep/stepsweep/internal/terminal"
)

// markdownSyntax matches the characters that can start inline markup. An underscore within a word cannot.
var markdownSyntax = regexp.MustCompile("[\\\\`*\\[\\]<>|&~$#]|\\b_+|_+\\b")

func escapeMarkdown(text string) string {
	return markdownSyntax.ReplaceAllStringFunc(text, func(match string) string { return strings.Repeat(`\`+match[:1], len(match)) })
}

// writeMarkdown writes a GitHub Flavored Markdown table.
func (t *Table) writeMarkdown(w io.Writer) ([]string, error) {
	columns, notes, err := t.formatColumns()
	if err != nil {
		return nil, err
	}
	out := bufio.NewWriter(w)
	if t.Title != "" {
		fmt.Fprintf(out, "%s\n\n", escapeMarkdown(terminal.SanitizeLine(t.Title)))
	}
	for i, row := range t.encodeRows(columns, escapeMarkdown, "**%s**") {
		fmt.Fprintln(out, "|", strings.Join(row, " | "), "|")
		if i == 0 {
			for _, column := range columns {
				out.WriteString(column.chooseAlignment("|---", "|--:"))
			}
			out.WriteString("|\n")
		}
	}
	return notes, out.Flush()
}
