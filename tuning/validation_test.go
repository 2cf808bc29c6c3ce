package tuning

import (
	"math"
	"slices"
	"testing"

	"github.com/stepsweep/stepsweep/analysis/race"
)

// newPairs returns pairs in which the default costs 100. A cost of 0 is a failure.
func newPairs(winnerCosts ...float64) (pairs []resultPair) {
	for _, cost := range winnerCosts {
		pairs = append(pairs, resultPair{
			{Cost: cost, Converged: cost > 0, fStart: 10},
			{Cost: 100, Converged: true, fStart: 10},
		})
	}
	return pairs
}

func TestIntervalIsStudents(t *testing.T) {
	// The base-2 log ratios are -1, -1, -2, -3, -3: mean -2, standard error 1/√5, and t(0.975, 4) = 2.776445.
	v, verdict := judgePairs(newPairs(50, 50, 25, 12.5, 12.5), 1000, math.NaN(), 0)
	radius := 2.776445 / math.Sqrt(5)
	for i, actual := range []float64{v.CostRatio.Low, v.CostRatio.Value, v.CostRatio.High} {
		if expected := math.Exp2(-2 + float64(i-1)*radius); math.Abs(actual/expected-1) > 1e-6 || verdict != race.UseWinner {
			t.Errorf("%v, expected %v; verdict %s", actual, expected, verdict)
		}
	}
}

func TestVerdicts(t *testing.T) {
	worseMinima, rescued := newPairs(50, 50, 50, 50, 50, 50), newPairs(100, 100, 100, 100, 100, 100)
	for i := range worseMinima {
		worseMinima[i][0].Value, rescued[i][1].Converged = 1, false
	}
	for name, test := range map[string]struct {
		pairs    []resultPair
		expected race.Verdict
	}{
		"too few starts":      {newPairs(10, 10, 10, 10), race.Unvalidated},
		"noise":               {newPairs(50, 150, 60, 130, 70), race.KeepDefault},
		"negligible gain":     {newPairs(slices.Repeat([]float64{98}, 20)...), race.KeepDefault},
		"cheap but fails":     {newPairs(50, 50, 50, 50, 50, 50, 0, 0), race.KeepDefault},
		"worse minima":        {worseMinima, race.KeepDefault},
		"the default fails":   {rescued, race.UseWinner},
		"consistent 10% gain": {newPairs(90, 91, 89, 90, 90), race.UseWinner},
	} {
		if _, actual := judgePairs(test.pairs, 1000, math.NaN(), 0); actual != test.expected {
			t.Errorf("%s: %s, expected %s", name, actual, test.expected)
		}
	}
}
