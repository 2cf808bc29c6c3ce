package solver

import (
	"math"

	"github.com/stepsweep/stepsweep/record"
)

// momentum is −v, with v ← β·v + (1 − β)·g, from v = 0: the heavy ball of Polyak (1964).
type momentum struct {
	memoryless
	result *record.Result
	beta   float64
	mean   []float64
}

func newMomentum(r *run) direction {
	return &momentum{result: &r.result, beta: r.config.Beta, mean: r.allocateVector()}
}

func (m *momentum) next(d []float64, at *point) directionKind {
	for i, g := range at.g {
		m.mean[i] = m.beta*m.mean[i] + (1-m.beta)*g
		d[i] = -m.mean[i]
	}
	if m.beta == 0 {
		return negativeGradient
	}
	return ownDirection
}

func (m *momentum) restart(at *point) {
	copy(m.mean, at.g)
	m.result.Restarts++
}

// adam is algorithm 1 of Kingma and Ba (2015), with the search choosing its α.
type adam struct {
	memoryless
	result        *record.Result
	beta, beta2   float64
	epsilon       float64
	power, power2 float64 // of the two, for the bias correction
	mean, squares []float64
}

func newAdam(r *run) direction {
	return &adam{
		result: &r.result, beta: r.config.Beta, beta2: r.config.Beta2,
		epsilon: 1e-8 * r.gradientUnit, power: 1, power2: 1, mean: r.allocateVector(), squares: r.allocateVector(),
	}
}

func (a *adam) next(d []float64, at *point) directionKind {
	a.power *= a.beta
	a.power2 *= a.beta2
	unbias, unbias2 := 1/(1-a.power), 1/(1-a.power2)
	for i, g := range at.g {
		a.mean[i] = a.beta*a.mean[i] + (1-a.beta)*g
		a.squares[i] = a.beta2*a.squares[i] + (1-a.beta2)*g*g
		d[i] = -a.mean[i] * unbias / (math.Sqrt(a.squares[i]*unbias2) + a.epsilon)
	}
	return ownDirection
}

func (a *adam) restart(*point) {
	clear(a.mean)
	clear(a.squares)
	a.power, a.power2 = 1, 1
	a.result.Restarts++
}
