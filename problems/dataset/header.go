package dataset

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A layout locates the header and the data. Earlier rows are titles.
type layout struct {
	header    Row // no cells if there is none
	firstLine int // of the data
	width     int
	// hasNumberedHeader marks a header of 0, 1, 2 ..., which pandas writes for unnamed columns.
	hasNumberedHeader    bool
	isFirstColumnNumeric bool
}

// A rowShape is what the rows of data have in common.
type rowShape struct {
	hasMargin      bool  // the first column is empty
	width          int   // of the median row
	filledCount    int   // how many columns hold something
	numericColumns []int // the columns that hold numbers
}

// inferRowShape examines the second half of the rows that hold a number, which follows any title.
func inferRowShape(rows []Row) (s rowShape) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return r.isComment() || countNumericBytes(r) == 0 })
	rows = rows[len(rows)/2:]
	if len(rows) == 0 {
		return s
	}
	slices.SortFunc(rows, func(a, b Row) int { return len(a.Cells) - len(b.Cells) })
	s.width = len(rows[len(rows)/2].Cells)
	for i := range s.width {
		filled, numbers := 0, 0
		for _, row := range rows {
			if text := row.getCell(i); text != "" {
				filled++
				if isNumber(text) {
					numbers++
				}
			}
		}
		if filled > 0 {
			s.filledCount++
		} else if i == 0 {
			s.hasMargin = true
		}
		if 2*numbers >= len(rows) {
			s.numericColumns = append(s.numericColumns, i)
		}
	}
	return s
}

// splitNumbersAndText returns the numbers that a row has where the data have theirs, and its other cells there.
func (s rowShape) splitNumbersAndText(row Row) (numbers []float64, words []string) {
	for _, i := range s.numericColumns {
		if value, ok := parseNumberOrBoolean(row.getCell(i)); ok {
			numbers = append(numbers, value)
		} else {
			words = append(words, row.getCell(i))
		}
	}
	return numbers, words
}

func (s rowShape) isData(row Row) bool {
	numbers, words := s.splitNumbersAndText(row)
	return !row.isComment() && len(numbers) > len(words) && !s.isHeader(row)
}

// isHeader reports whether a row could name the columns. A malformed data row must not qualify,
// or it would be lost; so names that are numbers must be few, or form an axis.
func (s rowShape) isHeader(row Row) bool {
	if len(row.Cells) < min(2, s.width) {
		return false
	}
	numbers, words := s.splitNumbersAndText(row)
	words = slices.DeleteFunc(words, isMissing)
	if len(numbers) == 0 {
		return len(words) > 0
	}
	if row.Cells[0] == "" && len(numbers) > 1 && isZeroBasedSequence(row.Cells[1:]) {
		return true
	}
	names := slices.DeleteFunc(words, func(word string) bool { return !startsWithLetter(word) })
	return len(names) > len(numbers) || len(names) > 0 && isAxis(numbers)
}

// isAxis reports whether numbers increase as years or wavelengths do: evenly, or for at least longRun values.
func isAxis(numbers []float64) bool {
	const longRun = 10
	if len(numbers) < 2 {
		return false
	}
	for i, number := range numbers[1:] {
		if rise := number - numbers[i]; rise <= 0 || len(numbers) < longRun && rise != numbers[1]-numbers[0] {
			return false
		}
	}
	return true
}

// isZeroBasedSequence reports whether the cells are 0, 1, 2 ...
func isZeroBasedSequence(cells []string) bool {
	for i, text := range cells {
		if text != strconv.Itoa(i) {
			return false
		}
	}
	return true
}

// countNameMismatch returns the difference between the numbers of distinct names and of columns.
func (s rowShape) countNameMismatch(row Row) int {
	names := slices.Compact(slices.Sorted(slices.Values(row.Cells)))
	count := len(names)
	if names[0] == "" && (row.Cells[0] != "" || s.hasMargin) { // only an index goes without a name
		count--
	}
	return max(count-s.filledCount, s.filledCount-count)
}

// findLayout finds the header and the first row of data in the first rows of a file.
func findLayout(rows []Row) (layout, error) {
	if len(rows) == 0 {
		return layout{}, errors.New("the file is empty")
	}
	s := inferRowShape(rows)
	l, err := s.findLayout(rows)
	l.isFirstColumnNumeric = slices.Contains(s.numericColumns, 0)
	return l, err
}

func (s rowShape) findLayout(rows []Row) (layout, error) {
	data := slices.IndexFunc(rows, s.isData)
	if data < 0 {
		data = len(rows)
	}
	at := s.findHeader(rows[:data])
	if at < 0 {
		return s.findHeaderlessLayout(rows)
	}
	header, below := stripCommentMarker(rows[at]), rows[at+1:]
	if len(below) > 0 && isUnits(stripCommentMarker(below[0])) {
		below = below[1:]
	}
	if len(below) == 0 {
		return layout{}, errNoData
	}
	if next := below[0]; countNumericBytes(next) == 0 && !next.isComment() && s.isHeader(next) && len(s.numericColumns) > 1 {
		return layout{}, fmt.Errorf("lines %d and %d both look like a header; keep one row of names, and delete any units or group names",
			header.Line, next.Line)
	}
	return layout{header: header, firstLine: below[0].Line, width: len(header.Cells)}, nil
}

var errNoData = errors.New("no row of numbers was found; expected a table separated by commas, semicolons, tabs or spaces")

// findHeader picks the row that fits best. Of adjacent rows that fit equally it picks the first,
// since the others may be malformed data.
func (s rowShape) findHeader(rows []Row) int {
	best := -1
	for i, row := range rows {
		names := stripCommentMarker(row)
		if !s.isHeader(names) || row.isComment() && s.countNameMismatch(names) > 0 {
			continue
		}
		if best >= 0 {
			mismatchDifference := s.countNameMismatch(names) - s.countNameMismatch(stripCommentMarker(rows[best]))
			adjacent := row.Line-rows[best].Line == i-best
			if mismatchDifference == 0 && countNumericBytes(rows[best]) > 0 && countNumericBytes(row) == 0 {
				mismatchDifference = -1 // the first was a title with a year or a count
			}
			if mismatchDifference > 0 || mismatchDifference == 0 && !rows[best].isComment() && (adjacent || row.isComment()) {
				continue
			}
		}
		best = i
	}
	return best
}

// findHeaderlessLayout returns the layout of a table without a row of names.
func (s rowShape) findHeaderlessLayout(rows []Row) (layout, error) {
	first := slices.IndexFunc(rows, func(r Row) bool {
		return !r.isComment() && (len(r.Cells) > 1 || s.width == 1 && !strings.HasPrefix(r.Cells[0], "sep=") || isNumber(r.Cells[0]))
	})
	if first < 0 || len(s.numericColumns) == 0 {
		return layout{}, errNoData
	}
	top, below := rows[first], rows[first+1:]
	if len(top.Cells) > 2 && isZeroBasedSequence(top.Cells) && len(below) > 0 && !slices.ContainsFunc(below, startsWithInteger) {
		return layout{header: top, firstLine: below[0].Line, width: len(top.Cells), hasNumberedHeader: true}, nil
	}
	return layout{firstLine: top.Line, width: s.width}, nil
}

func startsWithInteger(row Row) bool {
	n, _ := parseNumber(row.Cells[0])
	return n.mark == noMark
}

// stripCommentMarker removes the # that NumPy puts before a header.
func stripCommentMarker(row Row) Row {
	if name := strings.TrimLeft(row.Cells[0], "#"); name != "" && row.isComment() {
		row.Cells = slices.Concat([]string{strings.TrimSpace(name)}, row.Cells[1:])
	}
	return row
}

// A unit is in brackets and is not a number, since accountants write -5 as (5).
var unitPattern = regexp.MustCompile(`^[(\[](1|.*[^\d.,].*)[)\]]$`)

// isUnits reports whether a row holds only units in brackets, such as [mg] or (1/s).
func isUnits(row Row) bool {
	return slices.ContainsFunc(row.Cells, func(text string) bool { return len(text) > 1 && text != "(1)" }) &&
		!slices.ContainsFunc(row.Cells, func(text string) bool { return text != "" && text != "-" && !unitPattern.MatchString(text) })
}

// lacksRowNames reports whether the header is one name short because R's write.table wrote it.
// Decimal commas also make rows longer than their header, so the row names must be evident:
// from quotes, or, where commas do not separate, from counting from 1.
func (l layout) lacksRowNames(head string, separator rune, rows []Row) bool {
	rows = rows[slices.IndexFunc(rows, func(r Row) bool { return r.Line == l.firstLine }):]
	if l.header.Cells == nil || len(rows[0].Cells) != l.width+1 {
		return false
	}
	text := strings.SplitN(head, "\n", l.firstLine+1)[l.firstLine-1]
	if strings.HasPrefix(text, `"`) && strings.Count(text, `"`) < 2*len(rows[0].Cells) {
		return true
	}
	return separator != ',' && rows[0].Cells[0] == "1" && rows[len(rows)-1].Cells[0] == strconv.Itoa(len(rows))
}
