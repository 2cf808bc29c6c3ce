package solver

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
)

// computeSecantPair writes the step s and the gradient change y, and returns s·y and y·y. It is ok
// only if s·y is positive beyond rounding error, which keeps a BFGS matrix positive definite.
func computeSecantPair(s, y []float64, from, to *point, noSafeguards bool) (sy, yy float64, ok bool) {
	var rounding float64
	n := len(s)
	x0, x1, g0, g1, y := from.x[:n], to.x[:n], from.g[:n], to.g[:n], y[:n]
	for i := range s {
		si, yi := x1[i]-x0[i], g1[i]-g0[i]
		s[i], y[i] = si, yi
		sy += si * yi
		yy += yi * yi
		rounding += math.Abs(si * g0[i])
	}
	return sy, yy, (sy > epsilon*rounding || noSafeguards) && numeric.IsFinite(1/sy) && numeric.IsFinite(yy) && yy > 0
}

// lbfgs is the two-loop recursion of Nocedal (1980), from the matrix (s·y / y·y) I.
type lbfgs struct {
	result       *record.Result
	n            int
	noSafeguards bool
	// A ring of pairs, with one spare so that a skipped update loses nothing.
	pairs                []float64
	inverse, fraction    []float64 // 1 / s·y, and the coefficients of the first loop
	spareSlot, pairCount int
	scale                float64
	relative             bool // the initial matrix also has a multiple of diag(x²)
}

func newLBFGS(r *run) direction {
	n, slots := r.problem.Dim, min(r.config.Memory, r.config.MaxSteps)+1
	// A grid need not have checked every value of memory.
	if err := r.config.checkMemory(r.problem); err != nil {
		panic(err)
	}
	return &lbfgs{
		result: &r.result, n: n, noSafeguards: r.config.NoSafeguards,
		pairs:   r.arena.allocateVector(2 * slots * n),
		inverse: r.arena.allocateVector(slots), fraction: r.arena.allocateVector(slots),
	}
}

func (l *lbfgs) getS(slot int) []float64 { return l.pairs[2*slot*l.n:][:l.n] }
func (l *lbfgs) getY(slot int) []float64 { return l.pairs[(2*slot+1)*l.n:][:l.n] }

func (l *lbfgs) getOlderSlot(slot int) int {
	if slot == 0 {
		slot = len(l.fraction)
	}
	return slot - 1
}

func (l *lbfgs) getNewerSlot(slot int) int {
	if slot++; slot == len(l.fraction) {
		return 0
	}
	return slot
}

func (l *lbfgs) next(d []float64, at *point) directionKind {
	if l.pairCount == 0 {
		negate(d, at.g)
		return unscaledGradient
	}
	newest := l.getOlderSlot(l.spareSlot)
	y, sy := l.getY(newest), 1/l.inverse[newest]
	if !l.relative {
		if l.applyTwoLoopRecursion(d, at, 0); l.noSafeguards || computeRescalingFactor(at, d, y, sy) == 0 {
			return ownDirection
		}
		l.relative = true
		l.result.HessianShifts++
	}
	relative, _ := computeRelativeScale(at, y, sy)
	l.applyTwoLoopRecursion(d, at, relative)
	return ownDirection
}

// applyTwoLoopRecursion writes −Hg, where H is built on scale·I + relative·diag(x²).
func (l *lbfgs) applyTwoLoopRecursion(d []float64, at *point, relative float64) {
	negate(d, at.g)
	// Each pass over d ends one iteration of a loop and begins the next.
	slot := l.getOlderSlot(l.spareSlot)
	product := dot(l.getS(slot), d)
	for range l.pairCount - 1 {
		l.fraction[slot] = l.inverse[slot] * product
		product = addThenDot(d, -l.fraction[slot], l.getY(slot), l.getS(l.getOlderSlot(slot)))
		slot = l.getOlderSlot(slot)
	}
	l.fraction[slot] = l.inverse[slot] * product
	product = l.scale * addThenDot(d, -l.fraction[slot], l.getY(slot), l.getY(slot))
	if relative == 0 {
		floats.Scale(l.scale, d)
	} else {
		for i, x := range at.x {
			d[i] *= l.scale + relative*x*x
		}
		product = dot(d, l.getY(slot))
	}
	for range l.pairCount - 1 {
		product = addThenDot(d, l.fraction[slot]-l.inverse[slot]*product, l.getS(slot), l.getY(l.getNewerSlot(slot)))
		slot = l.getNewerSlot(slot)
	}
	addScaled(d, l.fraction[slot]-l.inverse[slot]*product, l.getS(slot))
}

func (l *lbfgs) update(from, to *point) {
	sy, yy, ok := computeSecantPair(l.getS(l.spareSlot), l.getY(l.spareSlot), from, to, l.noSafeguards)
	if !ok {
		l.result.SkippedUpdates++
		return
	}
	l.inverse[l.spareSlot], l.scale = 1/sy, sy/yy
	l.spareSlot, l.pairCount = l.getNewerSlot(l.spareSlot), min(l.pairCount+1, len(l.fraction)-1)
}

func (l *lbfgs) restart(*point) {
	l.pairCount = 0
	l.result.Restarts++
}
