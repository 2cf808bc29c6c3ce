// Package suggest suggests corrections for misspelled names.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// FindNearest returns the known name with the minimum case-insensitive edit distance from name.
func FindNearest(name string, known []string) (nearest string, distance int) {
	for _, candidate := range known {
		d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if nearest == "" || d < distance {
			nearest, distance = candidate, d
		}
	}
	return nearest, distance
}

// FormatHint returns the nearest known name if it is close, and otherwise the list of known names.
func FormatHint(name string, known []string) string {
	const maxListedCount = 12
	nearest, distance := FindNearest(name, known)
	switch {
	case len(known) == 0:
		return "there is none to choose from"
	case distance <= max(2, len(name)/3):
		return fmt.Sprintf("did you mean %q?", nearest)
	case len(known) > maxListedCount:
		return fmt.Sprintf("the nearest is %q", nearest)
	}
	return "choose from " + strings.Join(known, ", ")
}
