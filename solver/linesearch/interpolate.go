package linesearch

import "math"

// minimizeQuadratic minimizes the parabola with a's value and slope and b's value.
func minimizeQuadratic(a, b Trial) float64 {
	h := b.Alpha - a.Alpha
	return a.Alpha - a.Slope*(h*h)/(2*(b.Value-a.Value-a.Slope*h))
}

// minimizeCubic minimizes the cubic with the values and slopes of a and b, scaled against
// overflow. If the cubic has no minimum, it returns where its slope is nearest to zero.
func minimizeCubic(a, b Trial) (alpha float64, exists bool) {
	theta := 3*(a.Value-b.Value)/(b.Alpha-a.Alpha) + a.Slope + b.Slope
	s := max(math.Abs(theta), math.Abs(a.Slope), math.Abs(b.Slope))
	gamma := s * math.Sqrt(max(0, (theta/s)*(theta/s)-(a.Slope/s)*(b.Slope/s)))
	if b.Alpha < a.Alpha {
		gamma = -gamma
	}
	fraction := (gamma - a.Slope + theta) / (gamma - a.Slope + gamma + b.Slope)
	return a.Alpha + fraction*(b.Alpha-a.Alpha), gamma != 0
}

// findSecantRoot returns the zero of the line through the slopes of a and b.
func findSecantRoot(a, b Trial) float64 {
	return a.Alpha + a.Slope/(a.Slope-b.Slope)*(b.Alpha-a.Alpha)
}

// clampToInterior keeps α between 0.1 and 0.9 of the distance from a to b. NaN becomes the midpoint.
func clampToInterior(alpha, a, b float64) float64 {
	if math.IsNaN(alpha) {
		return a + (b-a)/2
	}
	near, far := a+0.1*(b-a), a+0.9*(b-a)
	return min(max(alpha, min(near, far)), max(near, far))
}
