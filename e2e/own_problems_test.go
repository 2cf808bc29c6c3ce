package e2e

import "testing"

func TestFormulaExampleFindsTheMinimum(t *testing.T) {
	t.Parallel()
	s := sweepExample(t, "formula")
	// By symmetry y = 0, which leaves 2eˣ + e⁻ˣ.
	s.assertAllRuns("true", "converged AND abs(f_final - sqrt(8)) < 1e-11 AND abs(x_final ->> 0 + ln(2) / 2) < 1e-6")
	s.auditDatabase(resultsPath)
}

func TestFitExampleFindsTheLeastSquares(t *testing.T) {
	t.Parallel()
	s := sweepExample(t, "fit")
	// From a search over the rate alone, with the other two by linear regression.
	s.assertAllRuns("true", `converged AND abs(f_final - 1.72836409864) < 1e-8 AND abs(x_final ->> 0 - 19.992455) < 1e-4
		AND abs(x_final ->> 1 - 70.823299) < 1e-4 AND abs(x_final ->> 2 - 0.153024) < 1e-6`)
	s.auditDatabase(resultsPath)
}

func TestEquationsExampleFindsBothRoots(t *testing.T) {
	t.Parallel()
	s := sweepExample(t, "equations")
	const x, y = "(x_final ->> 0)", "(x_final ->> 1)"
	s.assertAllRuns("true", "converged AND abs("+x+"*"+x+" + "+y+"*"+y+" - 4) < 1e-6 AND abs("+y+" - exp("+x+")) < 1e-6")
	s.assertBetween("the number of roots", s.queryAggregate("count(DISTINCT round("+x+", 2))", "true"), 2, 2)
	s.auditDatabase(resultsPath)
}
