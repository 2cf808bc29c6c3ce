package inference

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A line is the ray from a search's origin through its first trial, which is at position 1.
type line struct {
	origin    []float64
	direction []float64 // the first trial minus the origin
	length    float64   // ‖direction‖₂

	// far is the farthest trial, whose offset from the origin has the smallest relative error.
	far         []float64
	farPosition float64
	// pivot is the coordinate that resolves positions best, or -1 until it is needed.
	pivot int
}

func (l *line) reset(origin, first []float64) {
	if l.direction == nil {
		l.direction = make([]float64, len(origin))
	}
	floats.SubTo(l.direction, first, origin)
	l.origin, l.length, l.far, l.farPosition, l.pivot = origin, computeNorm(l.direction), first, 1, -1
}

func (l *line) getPivot() int {
	if l.pivot < 0 {
		l.pivot = 0
		var bestRatio, bestChange float64
		for i, d := range l.direction {
			change := math.Abs(d)
			if ratio := change / math.Abs(l.origin[i]); ratio > bestRatio || ratio == bestRatio && change > bestChange {
				l.pivot, bestRatio, bestChange = i, ratio, change
			}
		}
	}
	return l.pivot
}

// locate returns the position of x, and whether x is on the ray to within ulpCount roundings of
// each coordinate.
func (l *line) locate(x []float64, ulpCount float64) (position float64, isCollinear bool) {
	origin, far, p := l.origin, l.far, l.getPivot()
	t := (x[p] - origin[p]) / (far[p] - origin[p])
	if !(t >= 0) || math.IsInf(t, 1) {
		return 0, false
	}
	tolerance := ulpCount * getEpsilon(x, origin, far)
	computeMagnitude := func(i int) float64 { return math.Abs(x[i]) + t*math.Abs(far[i]) + (1+t)*math.Abs(origin[i]) }
	positionError := computeMagnitude(p) / math.Abs(far[p]-origin[p])
	for i := range x {
		offset := far[i] - origin[i]
		if math.Abs(x[i]-origin[i]-t*offset) > tolerance*(computeMagnitude(i)+positionError*math.Abs(offset))+1e-300 {
			return 0, false
		}
	}
	return t * l.farPosition, t > 0
}

// isParallel reports whether g is parallel to the line. The next search direction then is too.
func (l *line) isParallel(p *point) bool {
	return math.Abs(floats.Dot(p.g, l.direction)) >= (1-1e-12)*p.gradNorm*l.length
}
