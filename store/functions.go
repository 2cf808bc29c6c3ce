//go:build cgo

package store

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-sqlite3"
)

// registerFunctions adds the math functions of the sqlite3 shell, which the driver includes only
// under a build tag. No view depends on them.
func registerFunctions(c *sqlite3.SQLiteConn) error {
	errs := []error{
		c.RegisterAggregator("median", func() *median { return new(median) }, true),
		c.RegisterFunc("is_process_alive", isProcessAlive, false),
		c.RegisterFunc("median_of_list", computeListMedian, true),
	}
	for name, f := range map[string]func(float64) float64{
		"sqrt": math.Sqrt, "exp": math.Exp, "ln": math.Log, "log": math.Log10, "log10": math.Log10, "log2": math.Log2,
		"floor": math.Floor, "ceil": math.Ceil,
	} {
		errs = append(errs, c.RegisterFunc(name, func(x any) float64 { return f(ToFloat64(x)) }, true))
	}
	for _, name := range []string{"pow", "power"} {
		errs = append(errs, c.RegisterFunc(name, func(x, y any) float64 {
			if x, y := ToFloat64(x), ToFloat64(y); !math.IsNaN(x) && !math.IsNaN(y) { // NaN⁰ would be 1
				return math.Pow(x, y)
			}
			return math.NaN()
		}, true))
	}
	return errors.Join(errs...)
}

// computeListMedian takes the group_concat of numbers. It costs one cgo callback per group, whereas
// the aggregate median costs one per row.
func computeListMedian(list any) float64 {
	var m median
	text, _ := list.(string)
	for item := range strings.SplitSeq(text, ",") {
		if x, err := strconv.ParseFloat(item, 64); err == nil {
			m = append(m, x)
		}
	}
	return m.Done()
}

type median []float64

func (m *median) Step(cell any) {
	if x := ToFloat64(cell); !math.IsNaN(x) {
		*m = append(*m, x)
	}
}

func (m *median) Done() float64 {
	values := *m
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]/2 + values[len(values)/2]/2
}
