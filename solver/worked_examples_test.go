package solver_test

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

// The expected values in this file were worked out in plain Python and checked at 60 digits.

// isIdentical requires equal bits, except where the compiler fuses multiplications with additions.
func isIdentical(actual, expected float64) bool {
	return actual == expected || runtime.GOARCH != "amd64" && isClose(actual, expected, 1e-6)
}

func newCloseComparator(relative float64) func(actual, expected float64) bool {
	return func(actual, expected float64) bool { return isClose(actual, expected, relative) }
}

func buildQuadratic(t testing.TB, eigenvalues ...float64) *problems.Problem {
	return buildProblem(t, problems.Spec{Kind: "quadratic", Quadratic: eigenvalues})
}

func newBacktrackingSetting(c1, rho float64, maxIter, maxSteps int) setting {
	return setting{"method": "steepest", "search": "armijo", "alpha_init": 1,
		"c1": c1, "rho": rho, "max_iter": maxIter, "max_steps": maxSteps}
}

func TestArmijoFirstSearchOnRosenbrock(t *testing.T) {
	for _, c := range []struct {
		c1, rho  float64
		trials   int
		alpha, f float64
	}{
		{0.0001, 0.5, 11, 0.0009765625, 10.806888573370088},
		{0.01, 0.5, 11, 0.0009765625, 10.806888573370088},
		{0.1, 0.5, 12, 0.00048828125, 5.879127493159331},
		{0.2, 0.5, 12, 0.00048828125, 5.879127493159331},
		{0.3, 0.5, 12, 0.00048828125, 5.879127493159331},
		{0.5, 0.5, 12, 0.00048828125, 5.879127493159331},
		{0.9, 0.5, 15, 6.103515625e-05, 10.983849145294023},
		{0.2, 0.1, 5, 0.00010000000000000003, 10.122508947006239},
		{0.2, 0.8, 33, 0.0007922816251426447, 7.694369768517381},
		{0.2, 0.9, 69, 0.0007735540101454295, 7.460581641542953},
		{0.0001, 0.8, 32, 0.0009903520314283058, 11.097735528403895},
		{0.1, 0.6, 15, 0.0007836416409599997, 7.584581429921704},
		{0.3, 0.4, 9, 0.0006553600000000003, 6.348271147891431},
	} {
		p := buildBuiltin(t, "rosenbrock")
		tr := runSetting(t, p, newBacktrackingSetting(c.c1, c.rho, 200, 1), -1.5, 2)
		if s := tr.steps[0]; tr.Trials != c.trials || tr.Rejected != c.trials-1 || s.Slope != -26525 || s.Alpha != c.alpha || !isIdentical(s.F, c.f) {
			t.Errorf("%+v: α = %v, %v", c, s.Alpha, tr)
		}
		tr = runSetting(t, p, newBacktrackingSetting(c.c1, c.rho, 20, 1), -1.5, 2)
		if failed := tr.Outcome == record.SearchFailed && tr.MaxIterHits == 1; failed != (c.trials > 20) {
			t.Errorf("%+v with a cap of 20: %v", c, tr)
		}
	}
}

func TestSteepestDescentOnRosenbrock(t *testing.T) {
	for _, c := range []struct {
		limit, steps, trials int
		x, y, f              float64
	}{
		{1, 1, 12, -1.42431640625, 2.0244140625, 5.879127493159331},
		{2, 2, 24, -1.4207629542024733, 2.0248303869739175, 5.8640158160526745},
		{10, 10, 100, 1.1052287537283594, 1.2222592745678722, 0.011126187555378687},
		{100, 100, 962, 1.0908123392152311, 1.1908309617807933, 0.008338926249600254},
		{1000, 1000, 9526, 1.0000070355790012, 1.0000141329588699, 4.9880695029653094e-11},
		{5000, 1211, 11573, 1.0000010066621559, 1.0000020174583482, 1.0150768839728966e-12},
	} {
		tr := runSetting(t, buildBuiltin(t, "rosenbrock"), newBacktrackingSetting(0.2, 0.5, 20, c.limit), -1.5, 2)
		if tr.Steps != c.steps || tr.Trials != c.trials || !slices.EqualFunc(append(tr.X, tr.FFinal), []float64{c.x, c.y, c.f}, isIdentical) {
			t.Errorf("%+v: %v", c, tr)
		}
	}
}

func TestFixedStepsOnAQuadratic(t *testing.T) {
	p := buildQuadratic(t, 100, 2)
	for alpha, steps := range map[float64]int{2.0 / 102: 634, 0.019: 553, 0.005: 2131, 0.01: 1061, 0.02: 0, 0.021: 0} {
		s := setting{"method": "steepest", "search": "fixed", "alpha_init": alpha, "max_steps": 60, "gtol": 1e-8}
		expected := []float64{10 * math.Pow(1-100*alpha, 60), 10 * math.Pow(1-2*alpha, 60)}
		if tr := runSetting(t, p, s, 10, 10); !floats.EqualApprox(tr.X, expected, 1e-13) {
			t.Errorf("α = %v: %v, expected x = %v", alpha, tr, expected)
		}
		s["max_steps"] = 10_000
		tr := runSetting(t, p, s, 10, 10)
		if converged := tr.Outcome == record.Converged; converged != (steps > 0) || converged && tr.Steps != steps {
			t.Errorf("α = %v: %v, expected %d steps", alpha, tr, steps)
		}
		if alpha > 0.02 && (tr.Outcome != record.Diverged || math.IsInf(tr.FFinal, 0)) {
			t.Errorf("α = %v: %v, expected diverged with a finite f", alpha, tr)
		}
	}
}

func TestFixedStepDecays(t *testing.T) {
	tr := runSetting(t, buildQuadratic(t, 1), setting{"method": "steepest", "search": "fixed", "alpha_init": 0.5, "decay": 1, "max_steps": 3}, 1)
	if expected := (1 - 0.5) * (1 - 0.5/2) * (1 - 0.5/3); !isClose(tr.X[0], expected, 1e-15) {
		t.Errorf("%v, expected x = %v", tr, expected)
	}
}

func TestStepThatIsNeverReset(t *testing.T) {
	for _, c := range []struct {
		first          any
		trials         int
		alpha, x, y, f float64
	}{
		{"previous", 204, 0.0625, 1.0987710829351245, 5.042438384746501e-12, 9.517420586797133e-05},
		{1, 211, 1, 1.024998016419509, 0, 3.9050104097324665e-07},
	} {
		s := setting{"method": "steepest", "search": "armijo", "alpha_init": c.first, "growth": 1, "gtol": 1e-8, "max_steps": 200}
		tr := runSetting(t, buildBuiltin(t, "quartic"), s, -1.5, 2)
		if tr.Outcome != record.MaxSteps || tr.Trials != c.trials || len(tr.steps[0].Trials) != 5 || tr.steps[199].Alpha != c.alpha ||
			!slices.EqualFunc(tr.X, []float64{c.x, c.y}, isIdentical) || !isClose(tr.FFinal, c.f, 1e-15) {
			t.Errorf("%+v: %v", c, tr)
		}
	}
}

func TestNewtonForARoot(t *testing.T) {
	p := buildBuiltin(t, "cubic-root")
	plain := setting{"method": "newton", "search": "fixed", "max_steps": 100}
	damped := setting{"method": "newton", "search": "damped", "alpha_min": 1e-4, "max_steps": 100}
	if tr := runSetting(t, p, plain, 0.6); tr.Steps != 11 || !isClose(tr.steps[0].X[0], 17.9, 1e-14) || !isClose(tr.X[0], 1.3247179926378148, 1e-14) {
		t.Errorf("plain: %v", tr)
	}
	for _, s := range []setting{damped, {"method": "newton", "search": "armijo"}} {
		if tr := runSetting(t, p, s, 0.6); tr.Steps != 5 || tr.Trials != 10 || tr.steps[0].Alpha != 0.03125 || !isClose(tr.X[0], 1.3247179572495411, 1e-14) {
			t.Errorf("%v: %v", s, tr)
		}
	}
	for _, c := range []struct {
		start         float64
		plain, damped int
		outcome       record.Outcome
		x             float64
	}{
		{-2, 65, 10, record.SearchFailed, -0.5785668344},
		{-1, 20, 6, record.Converged, 1.3247179887},
		{-0.5, 19, 5, record.Converged, 1.3247179887},
		{0, 21, 6, record.Converged, 1.3247179887},
		{1.5, 3, 3, record.Converged, 1.3247181740},
	} {
		if tr := runSetting(t, p, plain, c.start); tr.Outcome != record.Converged || tr.Steps != c.plain {
			t.Errorf("plain %+v: %v", c, tr)
		}
		if tr := runSetting(t, p, damped, c.start); tr.Outcome != c.outcome || tr.Steps-tr.FailedSearches != c.damped || !isClose(tr.X[0], c.x, 1e-9) {
			t.Errorf("damped %+v: %v", c, tr)
		}
	}
}

func TestMomentumNeverStepsUphill(t *testing.T) {
	s := newBacktrackingSetting(0.2, 0.5, 20, 100)
	s["method"] = "momentum"
	tr := runSetting(t, buildBuiltin(t, "rosenbrock"), s, -1.5, 2)
	if first := tr.steps[0]; first.Alpha != 0.0078125 || len(first.Trials) != 8 || !isClose(first.F, 7.554774665273726, 1e-14) || !tr.steps[1].Fallback {
		t.Errorf("the first steps are %+v", tr.steps[:2])
	}
	if !slices.IsSortedFunc(tr.steps, func(a, b record.Step) int { return cmp.Compare(b.F, a.F) }) {
		t.Error("a step raised f")
	}
	const withUphillSteps = 0.01076226814111558
	if tr.FFinal >= withUphillSteps || tr.Fallbacks < 10 || tr.Restarts != tr.Fallbacks {
		t.Errorf("%v, with %d fallbacks and %d restarts", tr, tr.Fallbacks, tr.Restarts)
	}
}

func TestInterpolatedBacktrackingOnRosenbrock(t *testing.T) {
	expected := []float64{1, 0.1, 0.010000000000000002, 0.0015115628862160714, 0.0005494180146763684}
	for _, c1 := range []float64{1e-4, 0.2} {
		s := newBacktrackingSetting(c1, 0.5, 20, 1)
		s["search"] = "armijo-interpolated"
		tr := runSetting(t, buildBuiltin(t, "rosenbrock"), s, -1.5, 2)
		if actual := listAlphas(&tr.steps[0]); !slices.EqualFunc(actual, expected, newCloseComparator(1e-15)) || !isClose(tr.FFinal, 5.897492398129442, 1e-14) {
			t.Errorf("c1 = %v: tried %v, %v", c1, actual, tr)
		}
	}
}

func listAlphas(s *record.Step) []float64 {
	var all []float64
	for _, trial := range s.Trials {
		all = append(all, trial.Alpha)
	}
	return all
}

func TestReachedAlphaAtMaxIter(t *testing.T) {
	for rho, reach := range map[float64][]float64{
		0.4: {2.7488e-08, 4.6117e-13, 8.5071e-26, 3.6538e-32},
		0.5: {1.9073e-06, 4.6566e-10, 1.0842e-19, 1.6544e-24},
		0.6: {6.0936e-05, 1.3264e-07, 1.0557e-14, 2.9782e-18},
		0.8: {1.4412e-02, 9.9035e-04, 7.8464e-07, 2.2086e-08},
		0.9: {1.3509e-01, 3.8152e-02, 1.3100e-03, 2.4275e-04},
	} {
		for i, maxIter := range []int{20, 32, 64, 80} {
			tr := runSetting(t, buildQuadratic(t, 1e40), newBacktrackingSetting(1e-4, rho, maxIter, 1), 1)
			if tr.Outcome != record.SearchFailed || tr.Trials != maxIter || !isClose(tr.ReachedAlpha, reach[i], 1e-4) {
				t.Errorf("rho = %v, cap %d: reached %v, %v", rho, maxIter, tr.ReachedAlpha, tr)
			}
		}
	}
}

func TestTightCurvatureSavesLBFGSStepsButNotAlwaysTrials(t *testing.T) {
	spread := func(n int, condition float64) *problems.Problem {
		p := buildQuadratic(t, floats.LogSpan(make([]float64, n), 1, condition)...)
		p.Start = slices.Repeat([]float64{1}, n)
		return p
	}
	for i, c := range []struct {
		p            *problems.Problem
		tightIsCheap bool
	}{
		{newRosenbrock(-1.5, 2), false}, {newRosenbrock(-1.2, 1), false},
		{spread(10, 1e3), true}, {spread(20, 1e3), true},
		{spread(100, 1e3), false}, {spread(100, 1e4), false},
	} {
		loose := runSetting(t, c.p, setting{"search": "more-thuente", "memory": 10, "c2": 0.9, "max_steps": 2000})
		tight := runSetting(t, c.p, setting{"search": "more-thuente", "memory": 10, "c2": 0.1, "max_steps": 2000})
		if loose.Outcome != record.Converged || tight.Outcome != record.Converged || loose.SkippedUpdates+tight.SkippedUpdates > 0 ||
			tight.Steps >= loose.Steps || (tight.Trials < loose.Trials) != c.tightIsCheap {
			t.Errorf("case %d\nc2 = 0.9: %v\nc2 = 0.1: %v", i, loose, tight)
		}
	}
}
