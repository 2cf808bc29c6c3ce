package dataset

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Labels is a column of two classes. The positive one is the larger number, or the later word
// in the alphabet, so the order of the rows does not matter.
type Labels struct {
	Negative, Positive string    // as the file spells them
	Signs              []float64 // -1 or +1 for each row
}

// A class is one value of a label column: a word, or else a number.
type class struct {
	word   string
	number float64
}

func (c class) String() string {
	if c.word != "" {
		return fmt.Sprintf("%.40q", c.word)
	}
	return strconv.FormatFloat(c.number, 'g', -1, 64)
}

func compareClasses(a, b class) int {
	return cmp.Or(strings.Compare(strings.ToLower(a.word), strings.ToLower(b.word)), cmp.Compare(a.number, b.number))
}

// iterateClasses yields the class of each row.
func (c *column) iterateClasses(yield func(class) bool) {
	words := c.textIndices
	for _, number := range c.numbers {
		value := class{number: number}
		if math.IsNaN(number) {
			value, words = class{word: c.distinctTexts[words[0]].text}, words[1:]
		}
		if !yield(value) {
			return
		}
	}
}

func (c *column) getLabels() (Labels, error) {
	if c.firstMissing.line > 0 {
		return Labels{}, c.newTextError(c.firstMissing)
	}
	var found []class
	for value := range c.iterateClasses {
		if !slices.Contains(found, value) {
			if found = append(found, value); len(found) > maxDistinctTexts {
				break
			}
		}
	}
	slices.SortFunc(found, compareClasses)
	if len(found) != 2 {
		return Labels{}, c.newClassCountError(found)
	}
	if len(c.distinctTexts) == 1 { // possibly a formatted number, such as (1) for -1
		return Labels{}, c.newCellError(c.distinctTexts[0], "the label %s is not a number, unlike %s; use two numbers or two words", found[1], found[0])
	}
	labels := Labels{found[0].String(), found[1].String(), make([]float64, 0, len(c.numbers))}
	for value := range c.iterateClasses {
		sign := 1.0
		if value == found[0] {
			sign = -1
		}
		labels.Signs = append(labels.Signs, sign)
	}
	return labels, nil
}

func (c *column) newClassCountError(found []class) error {
	var values []string
	for _, value := range found {
		text := value.String()
		if i := slices.IndexFunc(c.distinctTexts, func(word cell) bool { return word.text == value.word }); i >= 0 {
			text += fmt.Sprintf(" (first on line %d)", c.distinctTexts[i].line)
		}
		values = append(values, text)
	}
	count := strconv.Itoa(len(found))
	if len(found) > maxDistinctTexts {
		count, values[maxDistinctTexts] = "many", "..."
	}
	return fmt.Errorf("%s: labels need exactly 2 different values, and it has %s: %s", c.description, count, strings.Join(values, ", "))
}
