package text

import (
	"math"
	"testing"
)

func TestSparklines(t *testing.T) {
	for expected, values := range map[string][]float64{
		"█▇▆▅▄▃▂▁  1 to 128": {128, 64, 32, 16, 8, 4, 2, 1},
		"▁▁▁  0.5":           {0.5, 0.5, 0.5},
		"▁▁  1 to 1.001":     {1, 1.001},
		"█ ▁ ▁  0 to 100":    {100, math.NaN(), 1, math.Inf(1), 0},
		"   none":            {math.NaN()},
	} {
		line := newSparkline(len(values), 0)
		for i, value := range values {
			line.addValue(i+1, value)
		}
		if actual := line.String(); actual != expected {
			t.Errorf("%v: %q, expected %q", values, actual, expected)
		}
	}
}
