package dataset

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxDistinctTexts is how many different texts a column keeps. It needs two to serve as labels, and a
// few more to say why it cannot.
const maxDistinctTexts = 8

// A cell is the text and line of one cell, for error messages.
type cell struct {
	text string
	line int // 0 for no cell
}

// setIfUnset stores the cell unless c already holds one.
func (c *cell) setIfUnset(text string, line int) {
	if c.line == 0 {
		*c = cell{strings.Clone(text), line}
	}
}

// A column collects cells as numbers, so that the file's text need not stay in memory.
type column struct {
	description string // its name in errors

	numbers          []float64 // NaN where the cell is text
	distinctTexts    []cell    // the first appearance of each text that is not a number
	textIndices      []uint8   // for each NaN in numbers, its index in distinctTexts
	firstMissing     cell      // the first cell without a value
	hasContent       bool      // some cell is not empty
	hasNumericPrefix bool      // some cell starts with other than a letter

	marks     [comma + 1]markEvidence
	markError error
}

// A markEvidence records the cells of a column that use one decimal mark.
type markEvidence struct {
	certain, ambiguous cell
	ambiguousRows      []int32
}

// appendCell appends a trimmed cell.
func (c *column) appendCell(text string, line int) {
	c.hasContent = c.hasContent || text != ""
	c.hasNumericPrefix = c.hasNumericPrefix || text != "" && !startsWithLetter(text)
	if c.firstMissing.line > 0 || len(c.distinctTexts) > maxDistinctTexts {
		return // it can be neither numbers nor labels
	}
	n, ok := parseNumber(text)
	if !ok {
		c.appendText(text, line)
		return
	}
	if use := &c.marks[n.mark]; use.certain.line == 0 {
		if n.isAmbiguous {
			use.ambiguous.setIfUnset(text, line)
			use.ambiguousRows = append(use.ambiguousRows, int32(len(c.numbers)))
		} else {
			use.certain.setIfUnset(text, line)
		}
	}
	c.numbers = append(c.numbers, n.value)
}

func startsWithLetter(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return unicode.IsLetter(first)
}

// isText reports whether the column holds only text, and no malformed number.
func (c *column) isText() bool {
	return c.hasContent && !c.hasNumericPrefix && c.firstMissing.text == ""
}

func (c *column) appendText(text string, line int) {
	i := slices.IndexFunc(c.distinctTexts, func(word cell) bool { return strings.EqualFold(word.text, text) })
	if i < 0 {
		i = len(c.distinctTexts)
		c.distinctTexts = append(c.distinctTexts, cell{strings.Clone(text), line})
		if isMissing(text) {
			c.firstMissing = c.distinctTexts[i]
		}
	}
	c.numbers = append(c.numbers, math.NaN())
	c.textIndices = append(c.textIndices, uint8(i))
}

// inferDecimalMark returns the mark that the columns use unambiguously, noMark if they use both, or else fallback.
func inferDecimalMark(fallback decimalMark, columns ...*column) decimalMark {
	hasEvidence := func(m decimalMark) bool {
		return slices.ContainsFunc(columns, func(c *column) bool { return c.marks[m].certain.line > 0 })
	}
	switch points, commas := hasEvidence(point), hasEvidence(comma); {
	case points && commas:
		return noMark
	case points:
		return point
	case commas:
		return comma
	}
	return fallback
}

// resolveAmbiguousNumbers interprets numbers such as 1,234 by the rest of the column, or else by the file's mark.
func (c *column) resolveAmbiguousNumbers(fileMark decimalMark) {
	points, commas := c.marks[point], c.marks[comma]
	if points.certain.line > 0 && commas.certain.line > 0 {
		c.markError = c.newCellError(commas.certain, "%q and %q on line %d differ in their decimal mark; use one throughout",
			commas.certain.text, points.certain.text, points.certain.line)
		return
	}
	if decimal := inferDecimalMark(fileMark, c); decimal != noMark {
		for _, row := range c.marks[decimal.getOpposite()].ambiguousRows {
			c.numbers[row] = math.Round(1000 * c.numbers[row])
		}
		return
	}
	for _, ambiguous := range []cell{points.ambiguous, commas.ambiguous} {
		if ambiguous.line > 0 {
			c.markError = c.newCellError(ambiguous,
				"%q is ambiguous: its mark may start decimals or group thousands; write %s0 for decimals, or save without thousands separators",
				ambiguous.text, ambiguous.text)
		}
	}
}

// isRowCounter reports whether the column is 0, 1, 2 ... or 1, 2, 3 ...
func (c *column) isRowCounter() bool {
	for i, number := range c.numbers {
		if number != c.numbers[0]+float64(i) {
			return false
		}
	}
	return len(c.numbers) > 0 && (c.numbers[0] == 0 || c.numbers[0] == 1)
}

// parseBooleans returns the column as 0 and 1 if it holds only booleans, as pandas.get_dummies writes.
func (c *column) parseBooleans() (numbers []float64, ok bool) {
	values := make([]float64, len(c.distinctTexts))
	for i, word := range c.distinctTexts {
		if values[i], ok = booleanValues[strings.ToLower(word.text)]; !ok {
			return nil, false
		}
	}
	for _, i := range c.textIndices {
		numbers = append(numbers, values[i])
	}
	return numbers, ok && len(numbers) == len(c.numbers)
}

// getNumbers returns the column if it holds nothing but numbers, or nothing but booleans.
func (c *column) getNumbers() ([]float64, error) {
	if numbers, ok := c.parseBooleans(); ok {
		return numbers, nil
	}
	if len(c.distinctTexts) > 0 {
		// In a column of booleans, report the first text that is not one.
		invalidIndex := slices.IndexFunc(c.distinctTexts, func(word cell) bool { _, ok := booleanValues[strings.ToLower(word.text)]; return !ok })
		return nil, c.newTextError(c.distinctTexts[max(invalidIndex, 0)])
	}
	if c.markError != nil {
		return nil, c.markError
	}
	return slices.Clip(c.numbers), nil
}

func (c *column) newTextError(word cell) error {
	if word.text == "" {
		return c.newCellError(word, "the cell is empty; fill it in or delete the row")
	}
	if !utf8.ValidString(word.text) {
		return c.newCellError(word, "cannot read %.40q as a number, because %s", word.text, encodingRemedy)
	}
	if isMissing(word.text) {
		return c.newCellError(word, "%q is a missing or infinite value; replace it or delete the row", word.text)
	}
	return c.newCellError(word, "%.40q is not a number; write a plain one such as -1234.5, or delete the row", word.text)
}

func (c *column) newCellError(at cell, format string, args ...any) error {
	return fmt.Errorf("line %d, %s: %s", at.line, c.description, fmt.Sprintf(format, args...))
}
