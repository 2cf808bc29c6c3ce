package stationary

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// maxProbeCount bounds both the flat variables and the eigenvectors that a check probes.
const maxProbeCount = 4

// flatDistances are the displacements of a flat variable, relative to its magnitude. Those below
// 0.01 are used only if that magnitude is unknown.
var flatDistances = []float64{1e-15, 1e-12, 1e-9, 1e-6, 1e-4, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 1, 2, 10, 100, 1e4, 1e8, 1e12, 1e18, 1e24}

// eigenvectorDistances are the relative displacements along a direction of nonpositive curvature.
// The first and last three are used only if the magnitudes of the variables are unknown.
var eigenvectorDistances = []float64{1e-18, 1e-15, 1e-12, 1e-10, 1e-8, 1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.05, 0.2, 1, 10, 1e4, 1e8, 1e12}

// A ray is the first significant change of f along one side of a direction.
type ray struct {
	distance float64 // relative; 0 if f never changed
	change   float64
}

// probeRay evaluates f at x + sign·t·d for increasing distances t, until f increases. It updates the
// lowest point. A change must exceed threshold·(1 + growth·t), since rounding error can grow with t.
func (c *checker) probeRay(origin, d []float64, f, sign float64, distances []float64, growth float64) (first ray) {
	previous := f
	for _, t := range distances {
		value, threshold := c.evaluateAlong(origin, sign*t, d), c.getSignificantChange()*(1+growth*t)
		if math.IsNaN(value) {
			value = math.Inf(1)
		}
		if first.distance == 0 && math.Abs(value-f) > threshold {
			first = ray{t, value - f}
		} else if first.distance == 0 && value > previous+threshold {
			first = ray{t, value - previous}
		}
		if value < f-threshold {
			c.updateLowest(value)
		}
		if value > previous+threshold {
			break
		}
		previous = min(previous, value)
	}
	return first
}

// flatReport is the result of probing the variables to which f is locally insensitive.
type flatReport struct {
	variables    []int // those that are not at an ordinary minimum
	isPlateau    bool
	isConstant   bool // in each single variable
	isUnresolved bool // the precision of f hides both the progress and a doubling of any variable
	maximumCount int  // variables in which f decreases on both sides
}

// predictChange returns the change of f, according to the model, when variable i moves by distance.
func (c *checker) predictChange(i int, distance float64) float64 {
	return math.Abs(c.g[i])*distance + math.Abs(c.model.diagonal[i])*distance*distance/2
}

// listFlatVariables returns the few flattest variables whose change by 1% has no effect according
// to the model. A variable that is only small comes last. A subspace model does not resolve single
// variables, so with it those that the run left at their start count as flat.
func (c *checker) listFlatVariables() (variables []int) {
	threshold := c.getSignificantChange()
	predictLongChange := func(i int) float64 {
		return c.predictChange(i, 0.01*cmp.Or(max(math.Abs(c.x[i]), math.Abs(c.start[i])), 1))
	}
	for i, xi := range c.x {
		if c.model.basis == nil && c.predictChange(i, 0.01*c.getScaleOrOne(i)) <= threshold ||
			c.model.basis != nil && (xi == c.start[i] || predictLongChange(i) <= threshold) {
			variables = append(variables, i)
		}
	}
	slices.SortStableFunc(variables, func(i, j int) int { return cmp.Compare(predictLongChange(i), predictLongChange(j)) })
	variables = variables[:min(len(variables), maxProbeCount)]
	slices.Sort(variables)
	return variables
}

// probeFlatVariables finds a plateau in a flat variable if one of these holds:
//   - f is lower further away, although the model does not predict that.
//   - f never changes but has a slope and no positive curvature, as in the tail of a peak.
//   - f approaches its value asymptotically, and is constant beyond or in an idle variable. For an
//     inexact fit any approach counts, because the data do not determine the variable.
func (c *checker) probeFlatVariables() (report flatReport) {
	constantCount, unresolvedCount := 0, 0
	for _, i := range c.listFlatVariables() {
		rays := c.probeVariable(i, c.getScale(i))
		if scale := c.getScale(i); rays == [2]ray{} && scale > 0 && scale < 1e-4 { // it may be a rounded zero
			rays = c.probeVariable(i, 0)
		}
		isUnresolved := !slices.ContainsFunc(rays[:], func(r ray) bool { return r.distance > 0 && r.distance <= c.getScaleOrOne(i) })
		if isUnresolved {
			unresolvedCount++
		}
		// An idle variable has had no effect since the start, like the width of a distant peak.
		isIdle := isUnresolved && math.Abs(c.x[i]-c.start[i]) < 0.01*math.Abs(c.start[i]) && c.progress > c.getSignificantChange()
		if rays[0].change > 0 && rays[1].change > 0 && !isIdle {
			continue
		}
		report.variables = append(report.variables, i)
		for side, r := range rays {
			isUnpredicted := r.distance > 0.011*c.getScaleOrOne(i) && math.Abs(r.change) > 10*c.predictChange(i, r.distance)
			point := slices.Clone(c.x)
			point[i] += float64(1-2*side) * r.distance
			switch {
			case report.isPlateau:
			case r.change < 0:
				report.isPlateau = isUnpredicted && rays[1-side].change >= 0 && c.isDescentConcave(point, -r.change)
			case r.change > 0 && (rays[1-side].distance == 0 || isIdle && isUnpredicted):
				report.isPlateau = isUnpredicted && c.problem.ResidualCount > 0 && c.f > max(c.getSignificantChange(), 1e-12*c.computeMagnitude()) ||
					c.isAsymptote(i, point[i])
			}
		}
		if rays[0].change < 0 && rays[1].change < 0 {
			report.maximumCount++
		} else if rays == [2]ray{} {
			constantCount++
			report.isPlateau = report.isPlateau || c.g[i] != 0 && c.model.diagonal[i] < 0 && !c.mayHaveZeroFactor()
		}
	}
	report.isUnresolved = unresolvedCount == min(len(c.x), maxProbeCount) && c.precision.IsLimited() && c.progress <= c.getSignificantChange()
	report.isConstant = constantCount == min(len(c.x), maxProbeCount) && !slices.ContainsFunc(c.model.diagonal, func(h float64) bool { return h != 0 })
	return report
}

// computeMagnitude returns |f| plus the change of f from doubling each variable, according to the model.
func (c *checker) computeMagnitude() float64 {
	magnitude := math.Abs(c.f)
	for i, xi := range c.x {
		magnitude += math.Abs(c.model.diagonal[i]) * xi * xi
	}
	return magnitude
}

// mayHaveZeroFactor reports whether f or a variable has fallen to zero. A variable may then be flat
// only because of that factor, as k is in b·exp(−k) at b = 0, which is a valley of minima.
func (c *checker) mayHaveZeroFactor() bool {
	magnitude := c.computeMagnitude()
	for i, xi := range c.x {
		if math.Abs(xi) < 1e-3*c.getStartMagnitude(i) && c.predictChange(i, math.Abs(xi)) <= 1e-6*magnitude {
			return true
		}
	}
	return c.f >= 0 && c.f < 1e-12*magnitude
}

// probeVariable probes both sides of variable i, whose magnitude is scale, or unknown if that is 0.
// The distances of the rays are absolute.
func (c *checker) probeVariable(i int, scale float64) (rays [2]ray) {
	d, distances := make([]float64, len(c.x)), flatDistances
	if d[i] = cmp.Or(scale, 1); scale > 0 {
		distances = distances[slices.Index(distances, 0.01):]
	}
	if c.problem.External { // a user's program may hang on an absurd value
		distances = distances[:slices.Index(distances, 1e4)]
	}
	for side, sign := range []float64{1, -1} {
		rays[side] = c.probeRay(c.x, d, c.f, sign, distances, 0)
		rays[side].distance *= d[i]
	}
	return rays
}

// isAsymptote reports whether f, which is higher where variable i is at outside, fades to its value
// at x as exp(−x) does, rather than reaching it as max(0, −x)² does. It bisects for the point where
// the excess becomes insignificant, and tests whether some excess remains 2% further on.
func (c *checker) isAsymptote(i int, outside float64) bool {
	const bisectionCount = 22
	computeChange := func(xi float64) float64 {
		copy(c.trialX, c.x)
		c.trialX[i] = xi
		return c.evaluateValue(c.trialX) - c.f
	}
	// The bisection is over bit patterns, because the two ends may differ by any factor.
	encode := func(v float64) float64 { return math.Copysign(float64(math.Float64bits(math.Abs(v))), v) }
	height := computeChange(c.start[i])
	if c.mayHaveZeroFactor() && !(height > 1e-9*c.computeMagnitude()) {
		return false
	} else if height > c.getSignificantChange() {
		outside = c.start[i]
	} else {
		height = computeChange(outside)
	}
	origin, inside, threshold := outside, c.x[i], max(c.getSignificantChange(), 1e-12*min(height, 1e300))
	sign := math.Copysign(1, inside-outside)
	for range bisectionCount {
		bits := (encode(inside) + encode(outside)) / 2
		if middle := math.Copysign(math.Float64frombits(uint64(math.Abs(bits))), bits); computeChange(middle) <= threshold {
			inside = middle
		} else {
			outside = middle
		}
	}
	distance := 0.02 * max(math.Abs(inside), math.Abs(inside-origin))
	near := computeChange(inside + sign*distance)
	return near > 0 && computeChange(inside+8*sign*distance) < near
}

// probeEigenvectors probes the directions of negative or unresolved curvature from the lowest
// point, or any if includesAll. It returns the variables of those along which f decreases, and
// whether f changed at all.
func (c *checker) probeEigenvectors(includesAll bool) (variables []int, hasChanged bool) {
	m := &c.model
	var directions [][]float64
	for k, eigenvalue := range m.eigenvalues {
		if (eigenvalue <= m.resolution || includesAll) && k < maxProbeCount {
			directions = append(directions, m.getEigenvector(k))
		}
	}
	if len(directions) == 0 {
		return nil, false
	}
	// A term such as x·y·z vanishes along every eigenvector, but not along their combinations.
	for eigenvectors := directions; len(eigenvectors) > 1 && len(directions) < len(eigenvectors)+2; {
		combination := make([]float64, len(c.x))
		for k, vector := range eigenvectors {
			weight := math.Abs(c.sampleStep())
			if k == 0 && len(directions) > len(eigenvectors) {
				weight = -weight
			}
			floats.AddScaled(combination, weight, vector)
		}
		directions = append(directions, combination)
	}
	origin, f := slices.Clone(c.lowestX), c.lowestF
	for _, d := range directions {
		involved := c.listInvolvedVariables(d)
		var relativeLength float64
		for _, i := range involved {
			if scale := c.getScale(i); scale > 0 {
				relativeLength = max(relativeLength, math.Abs(d[i])/scale)
			}
		}
		distances, growth := eigenvectorDistances[3:len(eigenvectorDistances)-3], 4.0
		if relativeLength == 0 {
			relativeLength, distances, growth = floats.Norm(d, math.Inf(1)), eigenvectorDistances, 0
		}
		floats.Scale(1/relativeLength, d)
		for _, sign := range []float64{1, -1} {
			r := c.probeRay(origin, d, f, sign, distances, growth)
			if r.change < 0 && growth > 0 && c.lowestF < f && !c.problem.External {
				c.extendDescent(origin)
			}
			if r.change < 0 || c.probeCurve(origin, d, f, sign*cmp.Or(r.distance, 0.01)) {
				variables = append(variables, involved...)
			}
			hasChanged = hasChanged || r.change != 0
		}
	}
	slices.Sort(variables)
	return slices.Compact(variables), hasChanged
}

// extendDescent multiplies the step from origin to the lowest point while f falls substantially.
func (c *checker) extendDescent(origin []float64) {
	d := floats.SubTo(make([]float64, len(origin)), c.lowestX, origin)
	for t := 1e2; t <= 1e6; t *= 1e2 {
		if f := c.evaluateAlong(origin, t, d); !(c.f-f > 100*(c.f-c.lowestF)) || !c.updateLowest(f) {
			return
		}
	}
}

// probeCurve reports whether f falls below its value at origin along a curved valley, as for
// (y − x²)(y − 2x²). It returns to the valley by a Newton step from a point beyond origin + t·d.
func (c *checker) probeCurve(origin, d []float64, f, t float64) (isLower bool) {
	point, g := make([]float64, len(d)), make([]float64, len(d))
	for factor := 4.0; factor < 1e9 && c.model.basis == nil; factor *= 100 {
		if !c.evaluateGradient(g, floats.AddScaledTo(point, origin, factor*t, d)) {
			break
		}
		step, _ := c.model.computeNewtonStep(g)
		if value := c.evaluateAlong(point, 1, step); !(value < f-c.getSignificantChange()*(1+16*factor*math.Abs(t))) || !c.updateLowest(value) {
			break
		}
		isLower = true
	}
	return isLower
}

// isDescentConcave reports whether f falls more slowly near x than on average on the way to a point
// where it is significantly lower. No convex function does, so this tells a saddle or a plateau from
// a slope or a kink.
func (c *checker) isDescentConcave(point []float64, decrease float64) bool {
	fraction := max(1e-3, c.getSignificantChange()/decrease/8)
	d := floats.SubTo(make([]float64, len(c.x)), point, c.x)
	return !(c.f-c.evaluateAlong(c.x, fraction, d) > fraction*decrease/2)
}

// listInvolvedVariables returns the variables that have a substantial part in the direction d.
func (c *checker) listInvolvedVariables(d []float64) (variables []int) {
	weights := floats.DivTo(make([]float64, len(d)), d, c.model.units)
	largest := floats.Norm(weights, math.Inf(1))
	for i, weight := range weights {
		if math.Abs(weight) >= 0.1*largest {
			variables = append(variables, i)
		}
	}
	return variables
}
