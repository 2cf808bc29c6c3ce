package inference

import (
	"math"
	"strconv"
	"testing"
)

func TestCollinearityInAMillionVariables(t *testing.T) {
	const dim = 1_000_000
	origin, direction := make([]float64, dim), make([]float64, dim)
	for i := range origin {
		origin[i], direction[i] = math.Sin(float64(i))*1e3, math.Cos(float64(3*i))*1e-3
	}
	move := func(alpha float64) []float64 {
		x := make([]float64, dim)
		for i := range x {
			x[i] = origin[i] + alpha*direction[i]
		}
		return x
	}
	var l line
	l.reset(origin, move(1))
	if position, ok := l.locate(move(0.3), 3); !ok || math.Abs(position-0.3) > 1e-9 {
		t.Errorf("got position %v, %t", position, ok)
	}
	x := move(0.3)
	x[dim/2] += 1e-9
	if _, ok := l.locate(x, 3); ok {
		t.Error("a point off the line in one coordinate is collinear")
	}
}

func TestCollinearityOfPointsPrintedWithFewerDigits(t *testing.T) {
	for _, digitCount := range []int{12, 15} {
		for i := range 100 {
			move := func(alpha, deviation float64) []float64 {
				x := []float64{math.Sin(float64(i)) + alpha*math.Pi, math.E + alpha*math.Cos(float64(i)) + deviation}
				for j := range x {
					x[j], _ = strconv.ParseFloat(strconv.FormatFloat(x[j], 'g', digitCount, 64), 64)
				}
				return x
			}
			var l line
			l.reset(move(0, 0), move(1, 0))
			_, isCollinear := l.locate(move(0.2, 0), 3)
			if _, isDeviationCollinear := l.locate(move(0.2, 1e-8), 3); !isCollinear || isDeviationCollinear {
				t.Errorf("line %d with %d digits: got %t and %t", i, digitCount, isCollinear, isDeviationCollinear)
			}
		}
	}
}
