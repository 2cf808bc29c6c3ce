package table

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/internal/terminal"
)

// normalizeCell converts a cell to nil, bool, int64, float64 or string.
func normalizeCell(cell any) any {
	switch c := cell.(type) {
	case nil, bool, int64, float64, string:
		return cell
	case []byte:
		return fmt.Sprintf("%x", c)
	case fmt.Stringer:
		return c.String()
	}
	switch v := reflect.ValueOf(cell); {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return int64(v.Uint())
	case v.CanFloat():
		return v.Float()
	}
	return fmt.Sprint(cell)
}

// AppendFloat appends the shortest text that parses back to x.
func AppendFloat(dst []byte, x float64) []byte {
	if magnitude := math.Abs(x); magnitude >= 1e-4 && magnitude < 1e15 {
		return strconv.AppendFloat(dst, x, 'f', -1, 64)
	}
	if math.IsInf(x, 1) {
		return append(dst, "Inf"...) // a spreadsheet parses +Inf as a formula
	}
	return strconv.AppendFloat(dst, x, 'g', -1, 64)
}

// FormatExact formats a cell at full precision, and nil as "".
func FormatExact(cell any) string {
	switch c := normalizeCell(cell).(type) {
	case nil:
		return ""
	case string:
		return c
	case int64:
		return strconv.FormatInt(c, 10)
	case float64:
		return string(AppendFloat(make([]byte, 0, 24), c))
	default:
		return fmt.Sprint(c)
	}
}

// FormatBrief formats a cell for display, rounding a float to four significant digits.
func FormatBrief(cell any) string {
	switch c := normalizeCell(cell).(type) {
	case bool:
		if c {
			return "yes"
		}
		return "no"
	case float64:
		if magnitude := math.Abs(c); magnitude >= 1e3 && magnitude < 1e7 {
			return strconv.FormatFloat(c, 'f', 0, 64)
		}
		return strings.TrimPrefix(strconv.FormatFloat(c, 'g', 4, 64), "+")
	}
	return FormatExact(cell)
}

// FormatPercent is the Formatter of a column of fractions.
func FormatPercent(cell any) string {
	if x, ok := normalizeCell(cell).(float64); ok && !math.IsNaN(x) {
		return numeric.FormatPercent(x, 1)
	}
	return FormatBrief(cell)
}

// FormatCell formats a cell for display, on one line and without control characters.
func (c Column) FormatCell(cell any) string {
	switch {
	case cell == nil:
		return "-"
	case c.Formatter != nil:
		return terminal.SanitizeLine(c.Formatter(cell))
	}
	return terminal.SanitizeLine(FormatBrief(cell))
}

// GetHeading returns the column's display heading.
func (c Column) GetHeading() string { return terminal.SanitizeLine(cmp.Or(c.Heading, c.Name)) }

// IsNumber reports whether a cell holds a number.
func IsNumber(cell any) bool {
	switch normalizeCell(cell).(type) {
	case int64, float64:
		return true
	}
	return false
}

// FormatInput formats an input of a run exactly, unless it is a long number or point. That is
// rounded, and marked with a tilde because a filter would not match it.
func FormatInput(cell any) string {
	exact := FormatExact(cell)
	var point []float64
	if number, isFloat := cell.(float64); isFloat && len(exact) > 10 {
		return fmt.Sprintf("~%.6g", number)
	} else if len(exact) > 20 && json.Unmarshal([]byte(exact), &point) == nil {
		if rounded := strings.ReplaceAll(fmt.Sprintf("~%.4g", point), " ", ","); len(rounded) < len(exact) {
			return rounded
		}
	}
	return exact
}
