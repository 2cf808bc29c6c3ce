// Package sqlvalue orders and formats SQL values: nil, int64, float64 or string.
package sqlvalue

import (
	"cmp"
	"fmt"

	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// CompareValues orders NULL first, then strings, then numbers.
func CompareValues(a, b any) int {
	return cmp.Or(cmp.Compare(store.ToFloat64(a), store.ToFloat64(b)), cmp.Compare(store.ToString(a), store.ToString(b)))
}

// ToRecordValue converts a value that is not NULL.
func ToRecordValue(value any) record.Value {
	if text, ok := value.(string); ok {
		return record.Value{Word: text}
	}
	return record.Value{Number: store.ToFloat64(value)}
}

// FormatExactValue formats a value without rounding, and NULL as "-".
func FormatExactValue(value any) string {
	if value == nil {
		return "-"
	}
	return ToRecordValue(value).String()
}

// FormatValue formats a value for a label: a long number with 4 digits, and NULL as "none".
func FormatValue(value any) string {
	if value == nil {
		return "none"
	}
	text := FormatExactValue(value)
	if number, ok := value.(float64); ok && len(text) > 9 {
		return fmt.Sprintf("%.4g", number)
	}
	return text
}
