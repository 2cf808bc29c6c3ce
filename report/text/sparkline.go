package text

import (
	"fmt"
	"math"

	"github.com/stepsweep/stepsweep/internal/numeric"
)

const sparklineWidth = 60

// A sparkline draws a series by step on a log scale. Where steps share a column, it has their
// geometric mean.
type sparkline struct {
	stepCount        int
	floor            float64
	columns          []sparkColumn
	minimum, maximum float64
}

type sparkColumn struct {
	sumOfLogs                    float64
	aboveFloorCount, finiteCount int // of the values in the column
}

func newSparkline(steps int, floor float64) *sparkline {
	return &sparkline{steps, floor, make([]sparkColumn, min(steps, sparklineWidth)), math.Inf(1), math.Inf(-1)}
}

func (s *sparkline) addValue(step int, value float64) {
	if !numeric.IsFinite(value) {
		return
	}
	s.minimum, s.maximum = min(s.minimum, value), max(s.maximum, value)
	c := &s.columns[(step-1)*len(s.columns)/s.stepCount]
	c.finiteCount++
	if value > s.floor {
		c.aboveFloorCount++
		c.sumOfLogs += math.Log(value - s.floor)
	}
}

// String leaves a gap where there is no finite value, and ends with the range of the values.
func (s *sparkline) String() string {
	bars := []rune("▁▂▃▄▅▆▇█")
	low, high := math.Inf(1), math.Inf(-1)
	for _, c := range s.columns {
		if c.aboveFloorCount > 0 {
			low, high = min(low, c.getMeanLog()), max(high, c.getMeanLog())
		}
	}
	// A nearly constant series is not stretched to the full height.
	span := max(high-low, math.Ln2)
	line := make([]rune, len(s.columns))
	for i, c := range s.columns {
		switch {
		case c.finiteCount == 0:
			line[i] = ' '
		case c.aboveFloorCount == 0:
			line[i] = bars[0]
		default:
			line[i] = bars[int(math.Round((c.getMeanLog()-low)/span*float64(len(bars)-1)))]
		}
	}
	switch {
	case s.minimum > s.maximum:
		return string(line) + "  none"
	case s.minimum == s.maximum:
		return fmt.Sprintf("%s  %.4g", string(line), s.minimum)
	}
	return fmt.Sprintf("%s  %.4g to %.4g", string(line), s.minimum, s.maximum)
}

func (c sparkColumn) getMeanLog() float64 { return c.sumOfLogs / float64(c.aboveFloorCount) }
