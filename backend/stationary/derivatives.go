package stationary

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/internal/numeric"
)

// evaluateGradient writes the gradient at x, from central differences if the objective has none.
func (c *checker) evaluateGradient(g, x []float64) bool {
	if c.objective.Gradient != nil {
		return c.callObjective(func() { c.objective.Gradient(g, x) }) && areFinite(g)
	}
	for i, h := range c.model.steps {
		above, below := c.evaluateBothSides(x, i, h)
		g[i] = (above - below) / (2 * h)
	}
	return areFinite(g)
}

// evaluateBothSides returns f at x with h added to and subtracted from variable i.
func (c *checker) evaluateBothSides(x []float64, i int, h float64) (above, below float64) {
	original := x[i]
	x[i] = original + h
	above = c.evaluateValue(x)
	x[i] = original - h
	below = c.evaluateValue(x)
	x[i] = original
	return above, below
}

// chooseStep finds a difference step for variable i at lowestX that is short, but over which the
// curvature of f exceeds the noise. It returns the first and second derivative over that step.
func (c *checker) chooseStep(i int) (h, slope, curvature float64) {
	const maxRoundCount = 8
	target, minStep, maxStep := 1e5*c.noise, 64*c.precision.GetInputError()*math.Abs(c.lowestX[i]), math.Inf(1)
	if c.precision.IsLimited() {
		target = 200 * c.noise
	} else if c.start[i] != 0 {
		maxStep = max(math.Abs(c.x[i]), math.Abs(c.start[i])) / 2
	}
	h = max(1e-5, math.Sqrt(c.precision.Relative)) * c.getScaleOrOne(i)
	firstStep := h
	for round, hasGrown, wasConstant := 1, false, false; ; round++ {
		h = c.lowestX[i] + h - c.lowestX[i] // exactly representable
		above, below := c.evaluateBothSides(c.lowestX, i, h)
		change, next := above-c.lowestF+(below-c.lowestF), h
		switch size := math.Abs(change); {
		case !numeric.IsFinite(size):
			next, maxStep = h/100, h/100
		case size <= target && math.Abs(above-below) > 1e8*target: // f is linear or odd here
		case size <= target:
			next, hasGrown = min(maxStep, h*min(1e3, 2*math.Sqrt((target+1e-300)/size))), true
		case size > 1e4*target && size > 1e-6*(math.Abs(c.f)+c.progress) && !hasGrown:
			next = max(minStep, h*max(1e-4, 10*math.Sqrt(target/size)))
		}
		wasConstant = wasConstant || above == c.lowestF && below == c.lowestF
		if next != h && round < maxRoundCount {
			h = next
			continue
		}
		// A wall beside a region in which f is constant gives no slope inside that region.
		if lower := min(above, below); wasConstant && (lower == c.lowestF || lower > 0 && c.lowestF == 0 && h > 0.01*c.getScaleOrOne(i) && c.getScale(i) > 0) {
			return firstStep, 0, 0
		}
		if slope = (above - below) / (2 * h); hasGrown && c.objective.Gradient == nil { // Richardson extrapolation
			above, below = c.evaluateBothSides(c.lowestX, i, h/2)
			slope = (4*(above-below)/h - slope) / 3
		}
		return h, slope, change / (h * h)
	}
}

// approximateHessian writes the Hessian at lowestX from differences. It also writes g, in which
// the differences of f replace any component of the objective's gradient that they refute.
func (c *checker) approximateHessian(hessian, g []float64) bool {
	n, m, x := len(g), &c.model, c.lowestX
	slopes := make([]float64, n)
	largest := floats.Norm(x, math.Inf(1))
	for i := range n {
		// With a gradient, a step relative to a variable that is not tiny needs no search.
		if c.objective.Gradient != nil && !c.precision.IsLimited() && math.Abs(x[i]) > 1e-4*max(largest, math.Abs(c.start[i])) {
			m.steps[i], slopes[i] = 1e-5*math.Abs(x[i]), math.NaN()
		} else {
			m.steps[i], slopes[i], hessian[i*n+i] = c.chooseStep(i)
		}
	}
	if c.objective.Gradient == nil {
		copy(g, slopes)
		c.approximateCrossTerms(hessian)
		return areFinite(g)
	}
	if !c.evaluateGradient(g, x) {
		return false
	}
	for i, h := range m.steps {
		row := hessian[i*n:][:n]
		tolerance := math.Abs(row[i])*h/4 + c.getSignificantChange()/h
		isRefuted := math.Abs(slopes[i]-g[i]) > tolerance+1e-3*math.Abs(g[i])
		if !isRefuted {
			slopes[i] = g[i]
		}
		if !c.precision.IsLimited() { // a gradient resolves a shorter step than f does
			h = max(h/64, 0x1p-48*math.Abs(x[i]))
		}
		if !c.approximateHessianRow(row, g, i, h) {
			return false
		}
		for j := range i {
			mean := (row[j] + hessian[j*n+i]) / 2
			row[j], hessian[j*n+i] = mean, mean
		}
	}
	copy(g, slopes)
	return true
}

// approximateHessianRow writes row i from a difference of the gradient g over the step h. It
// shortens a step that changes f much, as where the minimum is narrow for its distance from zero.
func (c *checker) approximateHessianRow(row, g []float64, i int, h float64) bool {
	xi, maxChange := c.lowestX[i], 1e-6*(math.Abs(c.f)+c.progress)
	for minStep := 0x1p-44 * math.Abs(xi); ; h = max(h/1e3, minStep) {
		copy(c.trialX, c.lowestX)
		c.trialX[i] += h
		if !c.evaluateGradient(row, c.trialX) {
			return false
		}
		floats.Sub(row, g)
		floats.Scale(1/(c.trialX[i]-xi), row)
		if !(math.Abs(row[i])*h*h > maxChange) || maxChange == 0 || h <= minStep || minStep == 0 || c.precision.IsLimited() {
			return true
		}
	}
}

// approximateCrossTerms completes a Hessian whose diagonal is set, with two values of f an entry.
func (c *checker) approximateCrossTerms(hessian []float64) {
	n, steps := len(c.x), c.model.steps
	d := make([]float64, n)
	for i, hi := range steps {
		for j, hj := range steps[:i] {
			d[i], d[j] = hi, hj
			change := c.evaluateAlong(c.lowestX, 1, d) - c.lowestF + (c.evaluateAlong(c.lowestX, -1, d) - c.lowestF)
			d[i], d[j] = 0, 0
			entry := (change - hessian[i*n+i]*hi*hi - hessian[j*n+j]*hj*hj) / (2 * hi * hj)
			hessian[i*n+j], hessian[j*n+i] = entry, entry
		}
	}
}

// refuteDifferences reports whether f contradicts a model from differences at the lowest point: it
// has a slope there, as with a wrong gradient, or a kink, which differences mistake for curvature.
func (c *checker) refuteDifferences() bool {
	if c.model.steps[0] == 0 {
		return false
	}
	d := slices.Clone(c.model.steps)
	for i := range d {
		d[i] *= c.sampleStep()
	}
	computeChange := func(t float64) float64 { return c.evaluateAlong(c.lowestX, t, d) - c.lowestF }
	threshold := c.getSignificantChange()
	// A smooth minimum that is narrow for its distance from zero looks like a kink over long steps.
	for t := 1.0; t > 1e-8; t /= 32 {
		above, below, longAbove, longBelow := computeChange(t), computeChange(-t), computeChange(8*t), computeChange(-8*t)
		switch {
		case -min(longAbove, longBelow) > threshold+(c.f-c.lowestF) || t < 1 && -min(above, below) > threshold:
			return true
		case !(above+below > threshold):
			return t < 1
		case !(above+below > (longAbove+longBelow)/20):
			return t < 1 && above+below < (longAbove+longBelow)/100
		}
	}
	return true
}

// multiplyHessian writes H·v at lowestX, where the gradient is g.
func (c *checker) multiplyHessian(dst, g, v []float64) bool {
	if c.objective.HessianProduct != nil {
		return c.callObjective(func() { c.objective.HessianProduct(dst, c.lowestX, v) }) && areFinite(dst)
	}
	// h·v has about the length of the vector of difference steps, in the units of the model.
	var stepSquares, squares float64
	for i, unit := range c.model.units {
		stepSquares += (c.model.steps[i] / unit) * (c.model.steps[i] / unit)
		squares += (v[i] / unit) * (v[i] / unit)
	}
	h := math.Sqrt(stepSquares / squares)
	if h == 0 {
		h = max(1e-7, math.Sqrt(c.precision.Relative)) / math.Sqrt(squares/float64(len(v)))
	}
	for i, xi := range c.lowestX {
		c.trialX[i] = xi + h*v[i]
	}
	if !c.evaluateGradient(dst, c.trialX) {
		return false
	}
	for i := range dst {
		dst[i] = (dst[i] - g[i]) / h
	}
	return true
}
