package grid

import (
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/stepsweep/stepsweep/record"
)

// maxValues limits the values of one axis.
const maxValues = 1_000_000

func newRangeFrom(low float64) *record.Range {
	return &record.Range{Low: low, High: math.Inf(1), IncludesLow: true}
}

func readNumberInRange(n node, allowed *record.Range) (float64, error) {
	x, err := n.readNumber()
	if err == nil && !allowed.Contains(x) {
		err = n.newValueError(allowed)
	}
	return x, err
}

// readAxis reads a value, a range, or a list of either, and drops duplicates.
func readAxis(n node, words []string, allowed *record.Range) ([]record.Value, error) {
	items, err := n.readItems()
	if err != nil {
		return nil, err
	}
	var values []record.Value
	for _, item := range items {
		itemValues, err := readAxisItem(item, words, allowed)
		if err != nil {
			return nil, err
		}
		if values = append(values, itemValues...); len(values) > maxValues {
			return nil, newValueLimitError(n, big.NewInt(int64(len(values))))
		}
	}
	return removeDuplicates(values), nil
}

func newValueLimitError(n node, count *big.Int) error {
	return n.errorf("%s has %s values, over the limit of %s for one key; take fewer",
		n.key, humanize.BigComma(count), humanize.Comma(maxValues))
}

func readAxisItem(n node, words []string, allowed *record.Range) (values []record.Value, err error) {
	if flag, isBoolean := n.value.(bool); isBoolean && slices.Contains(words, "true") {
		return []record.Value{{Word: strconv.FormatBool(flag)}}, nil
	}
	if _, isText := n.value.(string); allowed == nil || isText && len(words) > 0 {
		word, err := n.readWord(words)
		return []record.Value{{Word: word}}, err
	}
	numbers := make([]float64, 1)
	if n.isTable() {
		numbers, err = readRange(n, allowed.Integer)
	} else {
		numbers[0], err = n.readNumber()
	}
	if err != nil {
		return nil, err
	}
	for _, x := range numbers {
		if !allowed.Contains(x) {
			return nil, n.withValue(record.Value{Number: x}).newValueError(allowed)
		}
		values = append(values, record.Value{Number: x})
	}
	return values, nil
}

// readRange expands { from, to, step } or { from, to, count, log }. The values of a count are
// rounded if they must be integers.
func readRange(n node, isInteger bool) ([]float64, error) {
	t, err := n.readKnownTable("from", "to", "step", "count", "log")
	if err != nil {
		return nil, err
	}
	given, log := map[string]float64{}, false
	for _, key := range t.listKeys() {
		if key == "log" {
			log, err = t[key].readBoolean()
		} else {
			given[key], err = t[key].readNumber()
		}
		if err != nil {
			return nil, err
		}
	}
	from, hasFrom := given["from"]
	to, hasTo := given["to"]
	step, hasStep := given["step"]
	count := given["count"]
	switch {
	case !hasFrom || !hasTo || len(given) != 3 || hasStep && log:
		return nil, n.errorf("the range of %s must be { from, to, step } or { from, to, count }, "+
			"and only the second takes log = true", n.key)
	case hasStep:
		return expandStepRange(n, from, to, step)
	case count > maxValues:
		size, _ := big.NewFloat(count).Int(nil)
		return nil, newValueLimitError(n, size)
	case count < 1 || count != math.Trunc(count) || count == 1 && from != to:
		return nil, t["count"].newValueError("a whole number of 2 or more, so as to reach both ends")
	case log && (from <= 0 || to <= 0):
		return nil, n.errorf("the range of %s has log = true, so from and to must be above 0", n.key)
	}
	spaceValues := spaceLinearly
	if log {
		spaceValues = spaceLogarithmically
	}
	values := spaceValues(from, to, int(count))
	for i := 1; isInteger && i < len(values)-1; i++ {
		values[i] = math.Round(values[i])
	}
	return values, nil
}

// toDecimal returns the number that the user typed, rather than the float nearest to it.
func toDecimal(x float64) *big.Rat {
	r, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'g', -1, 64))
	return r
}

func expandStepRange(n node, from, to, step float64) ([]float64, error) {
	if step == 0 || to != from && (to > from) != (step > 0) {
		return nil, n.errorf("the range of %s never gets from %v to %v by steps of %v; change the step", n.key, from, to, step)
	}
	steps := new(big.Rat).Sub(toDecimal(to), toDecimal(from))
	steps.Quo(steps, toDecimal(step))
	count := new(big.Int).Quo(steps.Num(), steps.Denom())
	if count.Add(count, big.NewInt(1)).Cmp(big.NewInt(maxValues)) > 0 {
		return nil, newValueLimitError(n, count)
	}
	return computeProgression(toDecimal(from), toDecimal(step), int(count.Int64())), nil
}

func spaceLinearly(from, to float64, count int) []float64 {
	step := new(big.Rat).Sub(toDecimal(to), toDecimal(from))
	return computeProgression(toDecimal(from), step.Quo(step, big.NewRat(int64(max(count-1, 1)), 1)), count)
}

// computeProgression computes from + i·step exactly, and rounds each value once.
func computeProgression(from, step *big.Rat, count int) []float64 {
	denominator := new(big.Int).Mul(from.Denom(), step.Denom())
	numerator := new(big.Int).Mul(from.Num(), step.Denom())
	increment := new(big.Int).Mul(step.Num(), from.Denom())
	values := make([]float64, count)
	for i := range values {
		if numerator.BitLen() <= 53 && denominator.BitLen() <= 53 { // both are floats, so division rounds once
			values[i] = float64(numerator.Int64()) / float64(denominator.Int64())
		} else {
			values[i], _ = new(big.Rat).SetFrac(numerator, denominator).Float64()
		}
		numerator.Add(numerator, increment)
	}
	return values
}

// spaceLogarithmically rounds to 12 digits, which removes the rounding error of Exp and Log.
func spaceLogarithmically(from, to float64, count int) []float64 {
	values := make([]float64, count)
	low, high := math.Log(from), math.Log(to)
	for i := 1; i < count-1; i++ {
		x := math.Exp(low + float64((high-low)*float64(i))/float64(count-1))
		values[i], _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', 11, 64), 64)
	}
	values[0], values[count-1] = from, to
	return values
}
