package solver

import "github.com/stepsweep/stepsweep/record"

// bfgs updates an inverse Hessian (Nocedal and Wright 2006, equation 6.17).
type bfgs struct {
	result       *record.Result
	inverse      []float64 // n×n
	s, y, hy     []float64
	sy           float64 // of the pair in s and y; 0 if it was skipped
	updated      bool
	noSafeguards bool
}

func newBFGS(r *run) direction {
	n := r.problem.Dim
	return &bfgs{result: &r.result, noSafeguards: r.config.NoSafeguards, inverse: r.arena.allocateVector(n * n), s: r.allocateVector(), y: r.allocateVector(), hy: r.allocateVector()}
}

func (b *bfgs) getRow(i int) []float64 { return b.inverse[i*len(b.s):][:len(b.s)] }

func (b *bfgs) next(d []float64, at *point) directionKind {
	if !b.updated {
		negate(d, at.g)
		return unscaledGradient
	}
	for i := range d {
		d[i] = -dot(b.getRow(i), at.g)
	}
	if scale := computeRescalingFactor(at, d, b.y, b.sy); scale > 0 && !b.noSafeguards {
		b.result.HessianShifts++
		for i, x := range at.x {
			b.getRow(i)[i] += scale * x * x
			d[i] -= scale * x * x * at.g[i]
		}
	}
	return ownDirection
}

func (b *bfgs) update(from, to *point) {
	sy, yy, ok := computeSecantPair(b.s, b.y, from, to, b.noSafeguards)
	if b.sy = sy; !ok {
		b.sy = 0
		b.result.SkippedUpdates++
		return
	}
	if !b.updated {
		clear(b.inverse)
		for i := range b.s {
			b.getRow(i)[i] = sy / yy
		}
		b.updated = true
	}
	for i := range b.hy {
		b.hy[i] = dot(b.getRow(i), b.y)
	}
	// The update is s·wᵀ + w·sᵀ, with w = ((1 + y·Hy / s·y) s / 2 − Hy) / s·y.
	w, half := b.hy, (1+dot(b.y, b.hy)/sy)/2
	for i, s := range b.s {
		w[i] = (half*s - w[i]) / sy
	}
	for i, s := range b.s {
		addScaled(b.getRow(i), s, w)
		addScaled(b.getRow(i), w[i], b.s)
	}
}

func (b *bfgs) restart(*point) {
	b.updated = false
	b.result.Restarts++
}
