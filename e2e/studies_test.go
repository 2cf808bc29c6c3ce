package e2e

import (
	"fmt"
	"math"
	"testing"
)

// studies pairs each grid of docs/studies.md with the findings that the page draws from it.
var studies = map[string]func(sweepResults){
	"step-rules":    checkStepRulesStudy,
	"stability":     checkStabilityStudy,
	"interpolation": checkInterpolationStudy,
	"momentum":      checkMomentumStudy,
	"curvature":     checkCurvatureStudy,
	"armijo-lbfgs":  checkArmijoLBFGSStudy,
	"first-step":    checkFirstStepStudy,
	"reach":         checkReachStudy,
	"damping":       checkDampingStudy,
	"differences":   checkDifferencesStudy,
	"noise":         checkNoiseStudy,
}

func TestStudies(t *testing.T) {
	if testing.Short() {
		t.Skip("the studies are slow")
	}
	t.Parallel()
	for name, findings := range studies {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := sweepExample(t, name)
			findings(s)
			if s.queryAggregate("count(*)", "record = 'trials'") > 0 {
				s.auditDatabase(resultsPath)
			}
		})
	}
}

const (
	allEvals   = "f_evals + g_evals"
	pooledRate = "1.0 * sum(rejected) / sum(trials)"
)

func checkStepRulesStudy(s sweepResults) {
	const minimum = "0.0995913754847" // computed independently, to 12 digits
	const growing = "search = 'armijo' AND alpha_init = 'previous'"
	s.assertAllRuns("alpha_init != 10", "converged AND abs(f_final - "+minimum+") < 1e-9")
	s.assertAllRuns("alpha_init = 10", "NOT converged AND f_final > "+minimum+" + 1e-6")
	s.assertAtLeast("steps at 1 over steps at 3", s.queryRatio("steps", "search = 'fixed' AND alpha_init = 1", "alpha_init = 3"), 2)
	s.assertAllRuns("search = 'armijo' AND alpha_init = 1",
		"rejected = 0 AND steps = (SELECT steps FROM runs WHERE search = 'fixed' AND alpha_init = 1)")
	s.assertBetween("growing Armijo's steps over the best fixed", s.queryRatio("steps", growing, "alpha_init = 3"), 0, 0.5)
	s.assertBetween("exact steps over growing Armijo's", s.queryRatio("steps", "search = 'golden'", growing), 0.75, 1.33)
	s.assertAtLeast("exact values of f over growing Armijo's", s.queryRatio("f_evals", "search = 'golden'", growing), 20)
}

func checkStabilityStudy(s sweepResults) {
	for _, alpha := range []float64{0.005, 0.01, 0.019} {
		// After k steps, a component of the gradient is 10λ(1 − αλ)ᵏ.
		k := 0.0
		for math.Hypot(1000*math.Pow(1-100*alpha, k), 20*math.Pow(1-2*alpha, k)) > 1e-8 {
			k++
		}
		s.assertAllRuns(fmt.Sprint("alpha_init = ", alpha), fmt.Sprint("converged AND steps = ", k))
	}
	s.assertAllRuns("alpha_init = 0.02", "NOT converged AND abs(x_final ->> 0) = 10 AND abs(f_final - 5000) < 1e-6")
	s.assertAllRuns("alpha_init = 0.021", "outcome = 'diverged'")
}

func checkInterpolationStudy(s sweepResults) {
	const halving, parabola = " AND search = 'armijo'", " AND search = 'armijo-interpolated'"
	const steepest, bfgs = "method = 'steepest'", "method = 'bfgs'"
	const firstRejected = "1.0 * sum(backtracked_steps) / sum(steps)"
	s.assertAtLeast("steepest descent's fraction of first trials rejected", s.queryAggregate(firstRejected, steepest+halving), 0.5)
	s.assertBetween("BFGS's fraction of first trials rejected", s.queryAggregate(firstRejected, bfgs+halving), 0, 0.5)
	s.assertAtLeast("further problems solved", s.queryAggregate("sum(converged)", steepest+parabola)-s.queryAggregate("sum(converged)", steepest+halving), 1)
	s.assertBetween("steepest descent's cost ratio", s.queryRatio(allEvals, steepest+parabola, steepest+halving), 0.45, 0.65)
	s.assertBetween("BFGS's cost ratio", s.queryRatio(allEvals, bfgs+parabola, bfgs+halving), 0.85, 0.95)
}

func checkMomentumStudy(s sweepResults) {
	cost := func(first string, beta float64) float64 {
		rule := "alpha_init = " + first + " AND beta = "
		return s.queryRatio(allEvals, fmt.Sprint(rule, beta), rule+"0")
	}
	s.assertAllRuns("true", "converged AND f_gap < 1e-10")
	for _, first := range []string{"1", "'previous'"} {
		for _, beta := range []float64{0.5, 0.9, 0.99} {
			s.assertBetween(fmt.Sprint("the cost from ", first, " at β = ", beta), cost(first, beta), 0, 0.5)
		}
	}
	s.assertBetween("the cost at β = 0.9 with a reused step", cost("'previous'", 0.9), 0.05, 0.15)
	s.assertAtLeast("the cost from 1 at β = 0.9 over β = 0.5", cost("1", 0.9)/cost("1", 0.5), 1)
	s.assertAllRuns("beta = 0", "restarts = 0")
	s.assertAtLeast("the fraction of directions replaced", s.queryAggregate("1.0 * sum(restarts) / sum(steps)", "beta >= 0.9"), 0.1)
}

func checkCurvatureStudy(s sweepResults) {
	const tight, loose = " AND c2 = 0.1", " AND c2 = 0.9"
	const lbfgs, cg = "method = 'lbfgs'", "method = 'cg'"
	s.assertBetween("L-BFGS's ratio of steps", s.queryRatio("steps", lbfgs+tight, lbfgs+loose), 0.55, 0.75)
	s.assertBetween("L-BFGS's cost ratio", s.queryRatio(allEvals, lbfgs+tight, lbfgs+loose), 1.15, 1.35)
	s.assertBetween("CG's cost ratio", s.queryRatio(allEvals, cg+tight, cg+loose), 0, 0.5)
	s.assertAtLeast("further problems solved by CG", s.queryAggregate("sum(converged)", cg+tight)-s.queryAggregate("sum(converged)", cg+loose), 1)
}

func checkArmijoLBFGSStudy(s sweepResults) {
	s.assertAtLeast("problems solved with Armijo", s.queryAggregate("sum(converged)", "search = 'armijo'"), 30)
	s.assertBetween("the cost ratio", s.queryRatio(allEvals, "search = 'armijo'", "search = 'wolfe'"), 0.9, 1.1)
	s.assertAllRuns("search = 'wolfe'", "skipped_updates = 0")
	s.assertAllRuns("problem = 'penalty-1' AND search = 'wolfe'", "converged")
	s.assertAllRuns("problem = 'penalty-1' AND search = 'armijo'", "outcome = 'max_steps' AND rejected = 0 AND skipped_updates > 0.95 * steps")
}

func checkFirstStepStudy(s sweepResults) {
	const spectral = "alpha_init = 'barzilai-borwein'"
	runnerUp := s.queryNumber("SELECT max(n) FROM (SELECT sum(converged) AS n FROM runs WHERE NOT " + spectral + " GROUP BY alpha_init, growth)")
	s.assertBetween("problems solved over the next rule's", s.queryAggregate("sum(converged)", spectral)/runnerUp, 1.6, 2.5)
	s.assertAtLeast("Barzilai–Borwein's rate", s.queryAggregate(pooledRate, spectral), 0.5)
	s.assertAtLeast("the rate from 1", s.queryAggregate(pooledRate, "alpha_init = 1"), 0.8)
	s.assertAtLeast("the rate from 1/‖g‖", s.queryAggregate(pooledRate, "alpha_init = 'inverse-norm'"), 0.8)
	s.assertAllRuns("alpha_init = 'previous' AND steps >= 1000", "abs(rejection_rate - ln(growth) / ln(growth / rho)) < 0.03")
}

func checkReachStudy(s sweepResults) {
	// From (−1.5, 2), f = 12.5 and g = (−155, −50).
	passes := func(alpha float64) bool {
		x, y := -1.5+155*alpha, 2+50*alpha
		return 100*(y-x*x)*(y-x*x)+(1-x)*(1-x) <= 12.5-0.2*alpha*(155*155+50*50)
	}
	if !passes(0.0008) || passes(0.0009) {
		s.t.Error("the longest α that passes is not just under 0.0009")
	}
	for rho, trials := range map[float64]int{0.5: 12, 0.8: 33, 0.9: 69} {
		if alpha := math.Pow(rho, float64(trials-1)); !passes(alpha) || passes(alpha/rho) {
			s.t.Errorf("with rho = %g, trial %d is not the first to pass", rho, trials)
		}
		s.assertAllRuns(fmt.Sprintf("rho = %g", rho), fmt.Sprintf(`iif(max_iter >= %[1]d,
			trials = %[1]d AND abs(mean_alpha / pow(rho, %[1]d - 1) - 1) < 1e-12,
			outcome = 'search_failed' AND abs(reached_alpha / pow(rho, max_iter - 1) - 1) < 1e-12)`, trials))
	}
	s.assertBetween("the longest step over the shortest", s.queryAggregate("max(mean_alpha) / min(mean_alpha)", "true"), 1, 2)
}

func checkDampingStudy(s sweepResults) {
	const unlimited = "alpha_min = 0 OR search = 'armijo' AND alpha_init = 1"
	s.assertAllRuns("search = 'fixed'", "converged")
	s.assertAllRuns("converged", "abs(x_final ->> 0 - 1.324717957244746) < 1e-6")
	s.assertAllRuns("outcome IN ('stalled', 'search_failed')", "abs(x_final ->> 0 + 1 / sqrt(3)) < 0.01")
	s.assertBetween("the fraction solved with no floor", s.queryAggregate("avg(converged)", unlimited), 0.8, 0.99)
	s.assertBetween("the fraction solved with a floor", s.queryAggregate("avg(converged)", "alpha_min > 0"), 0, 2.0/3)
	s.assertBetween("the fraction solved with a remembered step", s.queryAggregate("avg(converged)", "alpha_init = 'previous'"), 0, 2.0/3)
	// At the trap f = (1 − 2/√27)² = 0.378, so a lower f is past it.
	s.assertAllRuns("alpha_min = 0 AND converged AND start_id IN (SELECT start_id FROM runs WHERE alpha_min > 0 AND NOT converged)",
		"(SELECT alpha FROM steps WHERE run_id = runs.run_id AND f < 0.378 ORDER BY step LIMIT 1) < 0.05")
}

func checkDifferencesStudy(s sweepResults) {
	const published = "8.21487e-3" // Moré, Garbow and Hillstrom (1981), to the digits that they give
	s.assertAllRuns("gradient = 'exact' OR fd_step = 'auto'", "converged AND abs(f_final - "+published+") < 1e-8")
	s.assertAllRuns("fd_step = 'auto'", `f_evals = (SELECT e.f_evals + e.g_evals * dim * iif(runs.gradient = 'central', 2, 1)
		FROM runs e WHERE e.gradient = 'exact')`)
	s.assertAllRuns("fd_step IN (1e-14, 1e-2)", "outcome = 'search_failed' AND contradictions > 0 AND rejection_rate > 0.5")
	s.assertAllRuns("fd_step = 1e-4", "converged = (gradient = 'central')")
}

func checkNoiseStudy(s sweepResults) {
	s.assertAllRuns("noise = 0", "converged")
	s.assertBetween("the fraction of Wolfe runs solved at 1e-8", s.queryAggregate("avg(converged)", "search = 'wolfe' AND noise = 1e-8"), 0, 0.7)
	s.assertAtLeast("the fraction of nonmonotone runs solved at 1e-6", s.queryAggregate("avg(converged)", "search = 'nonmonotone' AND noise = 1e-6"), 0.9)
	s.assertAllRuns("NOT converged", "f_final < 0")
}
