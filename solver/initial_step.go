package solver

import (
	"math"

	"github.com/stepsweep/stepsweep/record"
)

// The values of alpha_init that are the default of a method.
const (
	InitialStepUnit         = "unit"
	InitialStepPrevious     = "previous"
	InitialStepInterpolated = "interpolated"
)

// initialStepRules maps the words of alpha_init to rules, which may read the point, d and the slope.
var initialStepRules = []struct {
	word string
	rule func(*run) float64
}{
	{InitialStepUnit, computeUnitStep},
	{"inverse-norm", computeInverseNormStep},
	{InitialStepPrevious, computePreviousStep},
	{InitialStepInterpolated, computeInterpolatedStep},
	{"barzilai-borwein", computeBarzilaiBorweinStep},
}

// ListInitialStepRules returns the words that alpha_init accepts.
func ListInitialStepRules() []string {
	var words []string
	for _, f := range initialStepRules {
		words = append(words, f.word)
	}
	return words
}

// findInitialStepRule returns nil for a number.
func findInitialStepRule(v record.Value) func(*run) float64 {
	for _, f := range initialStepRules {
		if f.word == v.Word {
			return f.rule
		}
	}
	return nil
}

// computeInitialStep returns the α that the search begins with.
func (r *run) computeInitialStep() float64 {
	if r.initialStepRule == nil {
		return r.config.AlphaInit.Number
	}
	return min(max(r.initialStepRule(r), math.SmallestNonzeroFloat64), math.MaxFloat64)
}

// computeUnitMove returns the α that moves x by its own length, or by 1 if that length is negligible.
func (r *run) computeUnitMove() float64 {
	xNorm := norm(r.current.x)
	if r.config.Verify == nil || xNorm == 0 {
		xNorm = max(1, xNorm)
	}
	return xNorm / norm(r.d)
}

// capAtOne limits α to 1, unless f is in such small units that α = 1 would barely move the start.
func (r *run) capAtOne(alpha float64) float64 {
	if r.moveCount == 0 && r.computeUnitMove() > 1e8 {
		return alpha
	}
	return min(1, alpha)
}

// computeMaxStep returns the maximum step of Dennis and Schnabel (1983).
func (r *run) computeMaxStep() float64 { return 1000 * r.computeUnitMove() }

// lacksHistory reports that r.trial is not the previous point: there is none, or a failed search
// has overwritten it.
func (r *run) lacksHistory() bool { return r.moveCount == 0 || r.hasFailedHere }

// computeCautiousStep applies when the curvature is unknown. Most objectives have a minimum near 0,
// so it goes at most twice as far as a parabola with minimum 0 would. That bound has a floor,
// because f may be near 0 by chance.
func computeCautiousStep(r *run) float64 {
	if r.config.NoSafeguards {
		return 1
	} else if r.config.Verify != nil {
		return computeScaleFreeStep(r)
	}
	longest := r.capAtOne(r.computeUnitMove())
	if r.current.f <= 0 {
		return longest
	}
	return min(longest, max(1e-4*longest, 4*r.current.f/-r.step.Slope))
}

// computeScaleFreeStep is the cautious step without the constants that depend on units. If x is
// too small to indicate a length, f does.
func computeScaleFreeStep(r *run) float64 {
	// A full unit move could end exactly at the origin, which is stationary for every even function.
	unitMove, toZero := 0.8*r.computeUnitMove(), 2*math.Abs(r.current.f)/-r.step.Slope
	switch {
	case toZero == 0:
		return unitMove
	case norm(r.current.x) == 0:
		return toZero
	case r.current.f > 0:
		unitMove = min(unitMove, max(1e-4*unitMove, 2*toZero))
	}
	return max(unitMove, 1e-6*toZero)
}

// safeguardInitialStep validates an α extrapolated from the previous step. It returns the cautious
// step if the predicted decrease is below the rounding error of f, and applies the maximum step if
// α exceeds 100·lastAlpha or the direction is a fallback.
func (r *run) safeguardInitialStep(alpha float64) float64 {
	if r.config.NoSafeguards && alpha > 0 {
		return alpha
	}
	if visible := -alpha*r.step.Slope > epsilon*math.Abs(r.current.f); !visible {
		return computeCautiousStep(r)
	}
	// Where f is near zero, a step can be too short to change x although it could change f.
	if r.config.Verify != nil && -alpha*r.step.Slope < 1e-6*math.Abs(r.current.f) && alpha < 4*epsilon*r.computeUnitMove() {
		return computeCautiousStep(r)
	}
	if alpha > 100*r.lastAlpha || r.step.Fallback {
		return min(alpha, r.computeMaxStep())
	}
	return alpha
}

func computeUnitStep(r *run) float64 {
	if r.unscaled || r.moveCount == 0 && r.config.Method.InitialStep != InitialStepUnit {
		return computeCautiousStep(r)
	}
	return 1
}

func computeInverseNormStep(r *run) float64 { return 1 / r.current.gradNorm }

func computePreviousStep(r *run) float64 {
	switch {
	case r.lastAlpha > 0 && r.config.Growth == 1:
		return r.lastAlpha
	case (r.lastAlpha == 0 || r.hasFailedHere) && (r.config.Verify != nil || r.config.NoSafeguards):
		return computeCautiousStep(r)
	case r.lastAlpha == 0 || r.hasFailedHere:
		return r.capAtOne(r.computeMaxStep())
	}
	return r.safeguardInitialStep(r.config.Growth * r.lastAlpha)
}

// computeInterpolatedStep assumes that f decreases as much as in the previous step (Nocedal and
// Wright 2006, section 3.5). For a Newton-type method it is min(1, 1.01α), so that 1 is eventually
// tried.
func computeInterpolatedStep(r *run) float64 {
	if r.lacksHistory() {
		return computeUnitStep(r)
	}
	alpha := r.safeguardInitialStep(2 * (r.current.f - r.trial.f) / r.step.Slope)
	switch {
	case r.config.Method.InitialStep != InitialStepUnit:
		return alpha
	case r.config.NoSafeguards:
		return min(1, alpha)
	}
	return min(1, 1.01*alpha)
}

// computeBarzilaiBorweinStep minimizes along d with the curvature s·y / s·s of the last step. Along −g that
// is the long step s·s / s·y of Barzilai and Borwein (1988).
func computeBarzilaiBorweinStep(r *run) float64 {
	if r.lacksHistory() {
		return computeUnitStep(r)
	}
	var ss, sy float64
	for i, x := range r.current.x {
		s := x - r.trial.x[i]
		ss += s * s
		sy += s * (r.current.g[i] - r.trial.g[i])
	}
	return r.safeguardInitialStep(ss / sy * (-r.step.Slope / dot(r.d, r.d)))
}
