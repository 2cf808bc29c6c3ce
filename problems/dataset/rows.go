package dataset

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"io"
	"iter"
	"slices"
	"strings"
)

// A Row is one row of a file, with its cells trimmed and the empty ones at its end dropped.
type Row struct {
	Cells []string
	Line  int
}

func (r Row) getCell(i int) string {
	if i < len(r.Cells) {
		return r.Cells[i]
	}
	return ""
}

// isComment reports whether the row is a comment or a code fence. A row that starts with a cell such as
// #N/A, or with #12 and goes on with numbers, is data.
func (r Row) isComment() bool {
	first := r.Cells[0]
	switch {
	case strings.HasPrefix(first, "# ") || strings.HasPrefix(first, "```"):
		return true
	case !strings.HasPrefix(first, "#") || isMissing(first):
		return false
	}
	return len(r.Cells) == 1 || first != "#" && !slices.ContainsFunc(r.Cells, isNumber)
}

// A tabExpander replaces each tab by a space.
type tabExpander struct{ source io.Reader }

func (t tabExpander) Read(p []byte) (int, error) {
	n, err := t.source.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\t"), []byte(" ")))
	return n, err
}

// iterateRows yields the rows that are not blank. A space as separator matches any run of spaces and tabs.
func iterateRows(text io.Reader, separator rune) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		if separator == ' ' {
			text = tabExpander{text}
		}
		reader := csv.NewReader(text)
		reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, true
		reader.TrimLeadingSpace = separator != '\t' // it would swallow empty cells
		for {
			cells, err := reader.Read()
			if err != nil {
				if err != io.EOF {
					yield(Row{}, err)
				}
				return
			}
			line, _ := reader.FieldPos(0)
			if cells = trimCells(cells, separator); len(cells) > 0 && !yield(Row{cells, line}, nil) {
				return
			}
		}
	}
}

// trimCells removes white space, a trailing remark, and empty cells at the end.
func trimCells(cells []string, separator rune) []string {
	for i, text := range cells {
		cells[i] = strings.TrimSpace(text)
	}
	if separator == ' ' && len(cells) > 1 && cells[0] == "#" && cells[1] != "" {
		cells = cells[1:]
		cells[0] = "# " + cells[0] // as it would be with any other separator
	}
	cells = stripRemark(cells, separator)
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// stripRemark cuts a row at a # that follows a number, or that stands between spaces in the last cell.
// Cells such as "Room #3", #12 and #N/A are data.
func stripRemark(cells []string, separator rune) []string {
	for i, text := range cells {
		before, after, found := strings.Cut(text, "#")
		if !found || i == 0 && before == "" || isMissing(text) {
			continue
		}
		isLast, isSpaced := i == len(cells)-1, after == "" || after[0] == ' '
		isRemark := isNumber(strings.TrimSpace(before)) || isLast && isSpaced && strings.HasSuffix(before, " ")
		if before == "" {
			isRemark = separator == ' ' && (isSpaced || startsWithLetter(after)) || isNumber(cells[i-1]) && (isSpaced || isLast && startsWithLetter(after))
		}
		if isRemark {
			return append(cells[:i], strings.TrimSpace(before))
		}
	}
	return cells
}

// readSample reads the start of a file: enough lines to get past any title and well into the data.
func readSample(text *bufio.Reader) (string, error) {
	const minLines, maxLines, targetBytes = 20, 1000, 1 << 18
	var head strings.Builder
	for count := 0; count < minLines || count < maxLines && head.Len() < targetBytes; {
		line, err := text.ReadString('\n')
		head.WriteString(line)
		if err == io.EOF {
			break
		} else if err != nil {
			return "", err
		}
		if strings.Trim(line, ",; \t\n") != "" {
			count++
		}
	}
	return head.String(), nil
}

// detectSeparator parses a sample with the separator that leaves the most text in cells that are numbers.
// That distinguishes 0,5;1 from 0,5,1, and treats Excel's "sep=" line as a title.
func detectSeparator(head string) (separator rune, rows []Row) {
	bestScore := -1.0
	for _, candidate := range ",;\t| " {
		var parsed []Row
		score := 0.0
		for row := range iterateRows(strings.NewReader(head), candidate) {
			parsed = append(parsed, row)
			if len(row.Cells) > 1 && !row.isComment() {
				score += float64(countNumericBytes(row))
			}
		}
		if candidate == ' ' {
			score /= 2 // spaces also occur inside cells
		}
		mixesTabsAndSpaces := candidate == ' ' && separator == '\t' && isNumericMatrix(parsed) && !isNumericMatrix(rows)
		if score > bestScore || mixesTabsAndSpaces {
			bestScore, separator, rows = score, candidate, parsed
		}
	}
	return separator, rows
}

// isNumericMatrix reports whether the rows end in rows of numbers, all as long as any header above them.
func isNumericMatrix(rows []Row) bool {
	width := 0
	for _, row := range slices.Backward(rows) {
		switch {
		case row.isComment():
		case width > 0 && len(row.Cells) != width:
			return false
		case slices.ContainsFunc(row.Cells, func(text string) bool { return !isNumber(text) }):
			return width > 0 && countNumericBytes(row) == 0
		default:
			width = len(row.Cells)
		}
	}
	return width > 0
}

func countNumericBytes(row Row) (n int) {
	for _, text := range row.Cells {
		if isNumber(text) {
			n += len(text)
		}
	}
	return n
}
