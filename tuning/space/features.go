package space

import (
	"math"
	"slices"
	"strconv"

	"github.com/stepsweep/stepsweep/record"
)

// A metric defines the distance between the values of one key. The log costs of two settings
// correlate by exp(−distance), summed over the keys.
type metric struct {
	wordDistance float64
	// family lists the words that are farther from all others, by familyDistance.
	family         []string
	familyDistance float64
	// transform maps numbers to positions. If it is nil, the axis has a length of 1, on a log scale
	// if its numbers are positive.
	transform func(float64) float64
}

// metrics holds the distances that full grids of the built-in solver show among good settings.
var metrics = map[string]metric{
	"method":     {wordDistance: 0.12, family: []string{"lbfgs", "bfgs"}, familyDistance: 0.65},
	"search":     {wordDistance: 0.12, family: []string{"strong-wolfe", "more-thuente", "hager-zhang"}, familyDistance: 0.2},
	"alpha_init": {wordDistance: 0.2},
	"c1":         {transform: func(c1 float64) float64 { return 0.015*math.Sqrt(c1) + max(0, c1-0.2) }},
	"c2":         {transform: func(c2 float64) float64 { return 0.3 * c2 }},
	"rho":        {transform: func(rho float64) float64 { return 0.27 * rho }},
	"max_iter":   {transform: func(count float64) float64 { return -2 / (count * count * count) }},
	"memory":     {transform: func(count float64) float64 { return 0.1 * math.Log(count) }},
	"cg_formula": {wordDistance: 0.05},
	"restart":    {wordDistance: 0.3},
	"f_scale":    {wordDistance: 0.1},
}

// defaultWordDistance applies to the other keys, and is added for the methods outside the family.
const defaultWordDistance = 0.5

// maxWordCount bounds the features of one key. Further words share them.
const maxWordCount = 32

// An encoder converts the value of one key to features.
type encoder struct {
	metric
	key         string
	wordIndexes map[string]int // numbers have the word ""
	unusedAt    float64        // the position of a setting that has no number for the key
}

// parseOption converts the JSON of a numeric option to a number.
func parseOption(value record.Value) record.Value {
	if number, err := strconv.ParseFloat(value.Word, 64); err == nil && !math.IsInf(number, 0) && !math.IsNaN(number) {
		return record.Value{Number: number}
	}
	return value
}

func newEncoder(key string, values []record.Value, defaultValue record.Value) encoder {
	e := encoder{metric: metrics[key], key: key, wordIndexes: map[string]int{}}
	if e.wordDistance == 0 {
		e.wordDistance = defaultWordDistance
	}
	low, high := math.Inf(1), math.Inf(-1)
	for _, value := range values {
		if value = parseOption(value); value.Word == "" {
			low, high = min(low, value.Number), max(high, value.Number)
		}
		if _, found := e.wordIndexes[value.Word]; !found {
			e.wordIndexes[value.Word] = len(e.wordIndexes)
		}
	}
	switch {
	case e.transform != nil:
	case !(low < high):
		e.transform = func(float64) float64 { return 0 }
	case low > 0:
		e.transform = func(x float64) float64 { return math.Log(x) / max(math.Log(high)-math.Log(low), 3) }
	default:
		e.transform = func(x float64) float64 { return x / (high - low) }
	}
	if low <= high {
		e.unusedAt = e.transform(min(max(defaultValue.Number, low), high))
		if defaultValue.Number == 0 {
			e.unusedAt = (e.transform(low) + e.transform(high)) / 2
		}
	}
	return e
}

// appendFeatures appends the same number of features for every value.
func (e *encoder) appendFeatures(features []float64, value record.Value, isSet bool) []float64 {
	value = parseOption(value)
	position, familyPosition, wordDistance := e.unusedAt, 0.0, e.wordDistance
	if isSet && value.Word == "" {
		position = e.transform(value.Number)
	}
	if slices.Contains(e.family, value.Word) {
		familyPosition = e.familyDistance
	} else if e.key == "method" {
		wordDistance += defaultWordDistance
	}
	features = append(features, position, familyPosition)
	if len(e.wordIndexes) > 1 {
		words := make([]float64, min(len(e.wordIndexes), maxWordCount))
		if index, found := e.wordIndexes[value.Word]; found && isSet {
			words[index%maxWordCount] = wordDistance / 2
		}
		features = append(features, words...)
	}
	return features
}
