package record

import (
	"math"
	"testing"
)

func TestRiseBetweenDescendingTrialsIsAContradiction(t *testing.T) {
	for lastValue, expected := range map[float64]bool{5.1: true, 4.9: false} {
		accumulator := NewAccumulator(&Result{FStart: 10})
		step := Step{Alpha: math.NaN(), Slope: -10, F: 10, OriginNorm: 1, DirectionNorm: 1, Trials: []Trial{
			{Alpha: 1, Value: 5, Slope: -9, HasSlope: true, Verdict: CurvatureFailed},
			{Alpha: 1.01, Value: lastValue, Slope: -9, HasSlope: true, Verdict: CurvatureFailed},
		}}
		if actual := accumulator.AddStep(&step); actual != expected {
			t.Errorf("last value %v: contradicted = %v, expected %v", lastValue, actual, expected)
		}
	}
}
