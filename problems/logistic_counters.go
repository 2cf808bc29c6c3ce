package problems

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/stepsweep/stepsweep/problems/dataset"
)

var (
	// generatedName matches the names that pandas and readr give to an unnamed index.
	generatedName  = regexp.MustCompile(`^(Unnamed: 0(\.\d+)*|\.\.\.1)$`)
	identifierName = regexp.MustCompile(`(?i:(^|[ _.-])id$|^index$)|[a-z](ID|Id)$`)
	// counterName matches names that a measurement may have too.
	counterName = regexp.MustCompile(`(?i)^(X(\.\d+)?|#|no\.?|nr\.?|row|obs)$`)
)

// removeRowCounters returns the features without those that number the rows, and a note for each
// that does or might. If no other feature remains, it keeps the last, which may be a dose or a time.
func removeRowCounters(table *dataset.Table, features []int, file string) (kept []int, notes []string) {
	for i, column := range features {
		values, _ := table.ParseNumbers(column) // the caller reports an error
		name, note := table.Names[column], ""
		switch {
		case !isRowCounter(values) && !(generatedName.MatchString(name) && areIntegers(values)):
			mayCount := counterName.MatchString(name) || len(values) >= 10 && slices.IsSorted(values)
			if kept = append(kept, column); identifierName.MatchString(name) || mayCount && areDistinctIntegers(values) {
				note = "is a feature; if it only identifies the rows, list the others in columns = [...]"
			}
		case len(kept) == 0 && i == len(features)-1:
			kept, note = append(kept, column), "may only number the rows, but is used as the only feature"
		default:
			note = "numbers the rows, so it is not a feature; to use it, list it in columns = [...]"
		}
		if note != "" {
			notes = append(notes, fmt.Sprintf("%s: column %q %s", file, name, note))
		}
	}
	return kept, notes
}

// isRowCounter reports whether values are consecutive integers, possibly shuffled or with some
// removed. Each weaker pattern needs more rows, so that a measurement does not match it by chance.
func isRowCounter(values []float64) bool {
	if len(values) < 3 || !areDistinctIntegers(values) {
		return false
	}
	sorted := slices.Sorted(slices.Values(values))
	count, span := float64(len(values)), sorted[len(sorted)-1]-sorted[0]+1
	if span == count {
		return isEvenlySpaced(values) || count >= 8
	}
	if slices.IsSorted(values) && count >= 8 && count >= 0.75*span {
		return true
	}
	// Independent draws from span values would repeat about count²/(2·span) times.
	return count*count/(2*span) >= 7 && !isEvenlySpaced(sorted)
}

func areIntegers(values []float64) bool {
	return !slices.ContainsFunc(values, func(value float64) bool { return value != math.Trunc(value) })
}

func areDistinctIntegers(values []float64) bool {
	seen := map[float64]bool{}
	for _, value := range values {
		if value != math.Trunc(value) || seen[value] {
			return false
		}
		seen[value] = true
	}
	return true
}

func isEvenlySpaced(values []float64) bool {
	for i := range values[1:] {
		if values[i+1]-values[i] != values[1]-values[0] {
			return false
		}
	}
	return true
}
