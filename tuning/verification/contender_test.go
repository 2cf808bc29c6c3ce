package verification

import (
	"testing"

	"github.com/stepsweep/stepsweep/analysis/diagnosis"
	"github.com/stepsweep/stepsweep/record"
)

func newResult(outcome record.Outcome, f float64, evaluationCount int) *record.Result {
	return &record.Result{Outcome: outcome, FStart: 100, FFinal: f, FEvals: evaluationCount}
}

// newContender adds alternating results before and after a remedy that sets key.
func newContender(key string, results ...*record.Result) *contender {
	c := &contender{remedy: diagnosis.Remedy{Overrides: []diagnosis.Override{{Key: key}}}}
	for i := 0; i < len(results); i += 2 {
		c.addPair(results[i], results[i+1], 0)
	}
	return c
}

var converged, failed = newResult(record.Converged, 0, 100), newResult(record.MaxSteps, 5, 100)

func TestBenefit(t *testing.T) {
	falselyConverged := newResult(record.Converged, 5, 10)
	falselyConverged.RemainingDecrease = 5
	for name, c := range map[string]struct {
		results  []*record.Result
		expected benefit
	}{
		"converges":                    {[]*record.Result{failed, converged}, improves},
		"cheaper":                      {[]*record.Result{converged, newResult(record.Converged, 0, 50)}, improves},
		"barely cheaper":               {[]*record.Result{converged, newResult(record.Converged, 0, 95)}, noBenefit},
		"stalls sooner":                {[]*record.Result{newResult(record.Stalled, 5, 90), newResult(record.Stalled, 5, 9)}, noBenefit},
		"fails sooner":                 {[]*record.Result{failed, newResult(record.Stalled, 50, 3)}, noBenefit},
		"converges to a worse minimum": {[]*record.Result{failed, newResult(record.Converged, 50, 3)}, noBenefit},
		"gains two and loses one":      {[]*record.Result{failed, converged, failed, converged, converged, failed}, noBenefit},
		"lower f at a higher cost":     {[]*record.Result{failed, newResult(record.MaxSteps, 1, 900)}, lowersF},
		"reaches the true minimum":     {[]*record.Result{falselyConverged, converged}, improves},
		"converges falsely":            {[]*record.Result{converged, falselyConverged}, noBenefit},
	} {
		if actual := newContender("c1", c.results...).getBenefit(); actual != c.expected {
			t.Errorf("%s: benefit %d, expected %d", name, actual, c.expected)
		}
	}
}

func TestFirstSufficientLimitWins(t *testing.T) {
	cheap := newResult(record.Converged, 0, 10)
	contenders := []*contender{
		newContender("max_iter", failed, converged, failed, failed),
		newContender("max_iter", failed, converged, failed, converged),
		newContender("max_iter", failed, cheap, failed, cheap),
		newContender("search", failed, cheap, failed, cheap),
	}
	if selectWinner(contenders[:3]) != contenders[1] || selectWinner(contenders) != contenders[3] {
		t.Error("expected the first max_iter that fixes both runs, unless another key is cheaper")
	}
}
