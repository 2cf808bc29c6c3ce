package store

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/stepsweep/stepsweep/internal/numeric"
)

func nullIf[T any](isNull bool, value T) any {
	if isNull {
		return nil
	}
	return value
}

func nullIfZero[T comparable](value T) any { return nullIf(value == *new(T), value) }

func nullIfNil[T any](value *T) any {
	if value == nil {
		return nil
	}
	return *value
}

// ToFloat64 returns the number in a cell of a row, or NaN if it holds none.
func ToFloat64(cell any) float64 {
	switch x := cell.(type) {
	case float64:
		return x
	case int64:
		return float64(x)
	}
	return math.NaN()
}

// toInt returns the integer in a cell of a row, or 0 if it holds none.
func toInt(cell any) int {
	n, _ := cell.(int64)
	return int(n)
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

// formatPointJSON returns an array that parses to the same bits. NaN and ±Inf become null.
func formatPointJSON(x []float64) string {
	text := append(make([]byte, 0, 64), '[')
	for i, v := range x {
		if i > 0 {
			text = append(text, ',')
		}
		if numeric.IsFinite(v) {
			text = strconv.AppendFloat(text, v, 'g', -1, 64)
		} else {
			text = append(text, "null"...)
		}
	}
	return string(append(text, ']'))
}

// parsePointJSON is the inverse of formatPointJSON, with NaN for null. NULL gives an empty point.
func parsePointJSON(cell any) []float64 {
	var coordinates []any
	text, _ := cell.(string)
	_ = json.Unmarshal([]byte(text), &coordinates) // callers check the dimension
	x := make([]float64, len(coordinates))
	for i, coordinate := range coordinates {
		x[i] = ToFloat64(coordinate)
	}
	return x
}

// formatJSON returns a JSON array, also for a nil slice.
func formatJSON[T int64 | string](values []T) string {
	text, _ := json.Marshal(append([]T{}, values...)) // cannot fail for these types
	return string(text)
}

// A stringList is stored as a JSON array.
type stringList []string

func (l *stringList) Scan(src any) error {
	*l = nil // rows must not share an array
	return json.Unmarshal(fmt.Append(nil, src), l)
}

func (l stringList) Value() (driver.Value, error) { return formatJSON(l), nil }
