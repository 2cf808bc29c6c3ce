package check

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/internal/numeric"
)

const (
	maxGroups     = 20   // more components than this are tested several at a time
	pointBudget   = 200  // evaluations at one point, after which no further group is begun
	minShortening = 1e-4 // the smallest fraction of its step that a steep component keeps
)

// A testPoint is a point at which g is compared with differences of f.
type testPoint struct {
	*objectiveChecker
	x, scale  []float64
	f         float64
	g, jitter []float64
}

// findFault describes a wrong component of g, or returns "".
func (s *testPoint) findFault() string {
	n := len(s.x)
	groups := min(n, maxGroups)
	limit := s.EvaluationCount + pointBudget
	// Once the budget has run out, a random order gives every component the same chance.
	order := s.random.Perm(groups)
	if !s.budgetExhausted {
		slices.Sort(order)
	}
	for _, k := range order {
		if s.EvaluationCount >= limit {
			s.budgetExhausted = true
			break
		}
		if fault := s.testGroup(k*n/groups, (k+1)*n/groups); fault != "" {
			return fault
		}
	}
	return ""
}

// testGroup tests the components from lo up to hi along one direction. Only a test of a single
// component reports a fault.
func (s *testPoint) testGroup(lo, hi int) string {
	if i := slices.IndexFunc(s.g[lo:hi], func(v float64) bool { return !numeric.IsFinite(v) }); i >= 0 {
		lo, hi = lo+i, lo+i+1
	}
	l := s.sampleLine(lo, hi)
	found, wrong := l.findContradiction()
	if !wrong {
		return ""
	}
	if hi-lo > 1 {
		i := l.findMismatchedComponent(found)
		return s.testGroup(i, i+1)
	}
	return fmt.Sprintf("component %d of the gradient (counting from 1) is %.6g, but central differences give %.6g, at x = %s",
		lo+1, s.g[lo], found.getCentral()/l.d[0], formatPoint(s.x, lo))
}

// sampleLine picks a random direction in the components from lo up to hi. It takes shorter
// steps in the steep ones, which would dominate the others.
func (s *testPoint) sampleLine(lo, hi int) line {
	d := make([]float64, hi-lo)
	changes := make([]float64, len(d))
	for i := range d {
		d[i] = s.scale[lo+i] * s.sampleStep()
		changes[i] = math.Abs(d[i] * s.g[lo+i])
	}
	median := slices.Sorted(slices.Values(changes))[len(d)/2]
	for i, change := range changes {
		if change > median && median > 0 {
			d[i] *= max(median/change, minShortening)
		}
	}
	return line{s, lo, d}
}

// findMismatchedComponent bisects the components, at the step size that showed the fault, until one component is left.
func (l line) findMismatchedComponent(found difference) int {
	discrepancy := found.getCentral() - l.getAnalyticSlope()
	for len(l.d) > 1 {
		half := len(l.d) / 2
		left, right := line{l.testPoint, l.lo, l.d[:half]}, line{l.testPoint, l.lo + half, l.d[half:]}
		leftDiscrepancy := left.computeDifference(found.h).getCentral() - left.getAnalyticSlope()
		if math.Abs(leftDiscrepancy) >= math.Abs(discrepancy-leftDiscrepancy) {
			l, discrepancy = left, leftDiscrepancy
		} else {
			l, discrepancy = right, discrepancy-leftDiscrepancy
		}
	}
	return l.lo
}

// getAnalyticSlope is the derivative along the line according to g.
func (l line) getAnalyticSlope() float64 { return floats.Dot(l.g[l.lo:l.lo+len(l.d)], l.d) }

// formatPoint prints a point, or for a long one the coordinate i.
func formatPoint(x []float64, i int) string {
	if len(x) > 8 {
		return fmt.Sprintf("(..., %.6g, ...)", x[i])
	}
	return "(" + strings.ReplaceAll(strings.Trim(fmt.Sprintf("%.6g", x), "[]"), " ", ", ") + ")"
}
