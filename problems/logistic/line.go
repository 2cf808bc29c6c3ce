package logistic

import "math"

// maxExtrapolation is how far past the anchor scores are extrapolated, which magnifies their rounding.
const maxExtrapolation = 64

// Scores are linear in α. So a line holds them at its origin and at one trial, its anchor, and
// other trials interpolate. The anchor is a full evaluation, as a first trial is usually accepted.
type line struct {
	origin, anchor []float64
	anchorAlpha    float64 // 0 while there is no anchor
	fraction       float64 // of the way to the anchor, for the current trial
}

// BeginLine starts a search from x.
func (l *Loss) BeginLine(x, _ []float64) {
	l.evaluate(x, valueCached)
	l.line.origin = append(l.line.origin[:0], l.scores...)
	l.line.anchorAlpha = 0
}

// ValueOnLine returns f(at), where at lies alpha along the line.
func (l *Loss) ValueOnLine(alpha float64, at []float64) float64 {
	if l.line.fraction = alpha / l.line.anchorAlpha; math.Abs(l.line.fraction) <= maxExtrapolation {
		return l.addPenalty(l.sum.computeSum((*lineTerm)(l), 1)[0], at)
	}
	f := l.Value(at)
	if areAllFinite(l.scores) {
		l.line.anchor, l.line.anchorAlpha = append(l.line.anchor[:0], l.scores...), alpha
	}
	return f
}

func areAllFinite(values []float64) bool {
	for _, value := range values {
		if !(math.Abs(value) <= math.MaxFloat64) {
			return false
		}
	}
	return true
}

// A lineTerm sums the loss without reading the matrix.
type lineTerm Loss

func (l *lineTerm) addRows(sum []float64, first, end int) {
	var scores, residuals [maxBlock]float64
	anchor := l.line.anchor[first:end]
	for i, origin := range l.line.origin[first:end] {
		scores[i] = origin + l.line.fraction*(anchor[i]-origin)
	}
	sum[0] += computeLogLoss(residuals[:end-first], scores[:end-first], l.data.signs[first:end])
}
