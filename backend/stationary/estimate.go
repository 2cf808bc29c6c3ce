package stationary

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// An estimate describes the minimizer, as the Newton steps and the probes found it.
type estimate struct {
	minimizer []float64
	errors    []float64 // the distance of each variable from it
	predicted float64   // the largest decrease that a model predicted
	// isRefuted means that f did not follow the model, as at a kink, so the errors are unknown.
	isRefuted bool
}

// isStationary reports whether the stationary point of the model, of whatever kind, is near x.
func (c *checker) isStationary() bool {
	m := &c.model
	d, predicted := m.computeNewtonStep(c.g)
	for k, eigenvalue := range m.eigenvalues {
		if eigenvalue < -m.resolution {
			vector := m.getEigenvector(k)
			slope := floats.Dot(c.g, vector)
			floats.AddScaled(d, -slope/eigenvalue, vector)
			predicted -= slope * slope / eigenvalue / 2
		}
	}
	for i, di := range d {
		if scale := max(math.Abs(c.x[i]), math.Abs(c.start[i])); scale > 0 && math.Abs(di) > 0.01*scale {
			return predicted <= 1e-6*c.progress+c.getSignificantChange()
		}
	}
	return true
}

// hasUnexplainedSlope reports a slope along a direction without positive curvature, as at a kink
// or in a curved valley that still descends. It needs an accurate gradient.
func (c *checker) hasUnexplainedSlope() bool {
	m := &c.model
	if m.eigenvalues == nil || c.objective.Gradient == nil || c.precision.IsLimited() {
		return false
	}
	// The length of x in the units of the model converts a slope into a change of f.
	length := floats.Norm(floats.DivTo(c.trialX, c.x, m.units), 2)
	scaled := m.projectGradient(c.g)
	gradientNorm := floats.Norm(scaled, 2)
	limit := 1e-6*math.Abs(c.f) + length*(1e-14*length+m.resolution*gradientNorm) + min(100*gradientNorm*gradientNorm, 1e-9*length*length)
	for k, eigenvalue := range m.eigenvalues {
		if eigenvalue <= m.resolution && math.Abs(floats.Dot(mat.Col(nil, k, &m.eigenvectors), scaled))*length > limit {
			return true
		}
	}
	return false
}

// takeNewtonSteps estimates the minimizer by two Newton steps. After a large relative decrease the
// second step uses a new model, because the first may only have reached the floor of a curved valley.
func (c *checker) takeNewtonSteps(e *estimate, depth checkDepth) {
	g := slices.Clone(c.g)
	for iteration := range 2 {
		switch {
		case iteration == 0:
		case depth < depthAccuracy:
			return
		case c.f-c.lowestF > max(strictTolerance.f*math.Abs(c.f), c.getSignificantChange()):
			e.isRefuted = !c.buildModel(g) || e.isRefuted
		case c.lowestF < c.f:
			e.isRefuted = !c.evaluateGradient(g, c.lowestX) || e.isRefuted
		default:
			return
		}
		if e.isRefuted && iteration > 0 {
			return
		}
		d, predicted := c.model.computeNewtonStep(g)
		origin, f := slices.Clone(c.lowestX), c.lowestF
		e.includePoint(c.x, floats.AddTo(c.trialX, origin, d))
		e.predicted = max(e.predicted, c.f-f+predicted)
		c.searchLine(origin, d, predicted)
	}
}

// searchLine lowers f along the Newton step d. The long trials pass an inflection point, towards
// which Newton's method converges as it does to a singular minimum.
func (c *checker) searchLine(origin, d []float64, predicted float64) {
	const maxTrialCount = 12
	if !(predicted > 0) {
		return
	}
	if !c.updateLowest(c.evaluateAlong(origin, 1, d)) {
		for t, count := 0.25, 0; t*predicted > c.getSignificantChange() && count < maxTrialCount; t, count = t/16, count+1 {
			if c.updateLowest(c.evaluateAlong(origin, t, d)) {
				return
			}
		}
	}
	for t, count := 32.0, 0; count < maxTrialCount/2; t, count = t*8, count+1 {
		if f := c.evaluateAlong(origin, t, d); f > c.lowestF-c.getSignificantChange() || !c.updateLowest(f) {
			return
		}
	}
}

// includePoint adds a newer estimate of the minimizer.
func (e *estimate) includePoint(x, point []float64) {
	for i, pi := range point {
		if distance := math.Abs(pi - x[i]); !(distance < e.errors[i]) {
			e.minimizer[i], e.errors[i] = pi, distance
		}
	}
}
