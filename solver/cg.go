package solver

import (
	"math"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
)

// The values of cg_formula.
const (
	PolakRibiere   = "polak-ribiere"
	FletcherReeves = "fletcher-reeves"
	HagerZhang     = "hager-zhang"
)

// cg is nonlinear conjugate gradients: d ← −g + β·d.
type cg struct {
	config            *Config
	result            *record.Result
	d                 []float64 // the run's, which still holds the last direction
	gradientUnit      float64
	beta              float64
	stepsSinceRestart int // steps since the last along −g
}

func newCG(r *run) direction {
	return &cg{config: &r.config, result: &r.result, d: r.d, gradientUnit: r.gradientUnit}
}

func (c *cg) next(d []float64, at *point) directionKind {
	if c.beta == 0 {
		if c.stepsSinceRestart > 0 {
			c.restart(at)
		}
		negate(d, at.g)
		return negativeGradient
	}
	for i, g := range at.g {
		d[i] = c.beta*d[i] - g
	}
	return ownDirection
}

func (c *cg) update(from, to *point) {
	c.stepsSinceRestart++
	squares, overlap := to.gradNorm*to.gradNorm, dot(from.g, to.g)
	switch {
	case c.stepsSinceRestart == c.config.Restart, c.config.PowellRestart && math.Abs(overlap) >= 0.2*squares:
		c.beta = 0
	case c.config.CGFormula == FletcherReeves:
		c.beta = squares / (from.gradNorm * from.gradNorm)
	case c.config.CGFormula == HagerZhang:
		c.beta = computeHagerZhangBeta(c.d, from, to, c.gradientUnit)
	case c.config.NoSafeguards:
		c.beta = (squares - overlap) / (from.gradNorm * from.gradNorm)
	default:
		c.beta = max(0, (squares-overlap)/(from.gradNorm*from.gradNorm))
	}
	if !numeric.IsFinite(c.beta) {
		c.beta = 0
	}
}

// computeHagerZhangBeta is equations 1.3, 1.5 and 1.6 of Hager and Zhang (2005), with η = 0.01.
func computeHagerZhangBeta(d []float64, from, to *point, gradientUnit float64) float64 {
	var dy, yy, yg, dg float64
	for i, g := range to.g {
		y := g - from.g[i]
		dy += d[i] * y
		yy += y * y
		yg += y * g
		dg += d[i] * g
	}
	return max((yg-2*dg*(yy/dy))/dy, -1/(norm(d)/gradientUnit*min(0.01, from.gradNorm/gradientUnit)))
}

func (c *cg) restart(*point) {
	c.stepsSinceRestart = 0
	c.result.Restarts++
}
