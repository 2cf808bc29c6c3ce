package logistic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Loss is f(x) = mean log(1 + exp(-y(w·a + b))) + ½·l2·‖w‖², where x is w followed by b.
// It serves one goroutine. It caches the last point, which never affects a result.
type Loss struct {
	data *Data
	l2   float64
	sum  *rowSum // of the loss, and then the gradient

	x         []float64
	offset    float64   // added to Aw to give a score
	scores    []float64 // w·a + b for each row
	residuals []float64 // the derivative of each row's loss by its score
	value     float64
	gradient  []float64
	cached    cacheLevel

	curvature curvature
	line      line
}

// cacheLevel is how much has been computed at x.
type cacheLevel int

const (
	nothingCached cacheLevel = iota
	valueCached
	gradientCached
)

// NewLoss returns the loss on d.
func NewLoss(d *Data, l2 float64) *Loss {
	const cachedEntries = 1 << 15
	block := min(maxBlock, max(4, cachedEntries*d.RowCount/max(1, d.EntryCount)&^3))
	return &Loss{
		data: d, l2: l2, sum: newRowSum(d, d.FeatureCount+2, block),
		x: make([]float64, d.FeatureCount+1), gradient: make([]float64, d.FeatureCount+1),
		scores: make([]float64, d.RowCount), residuals: make([]float64, d.RowCount),
	}
}

// minLargeEntries is the size from which a matrix is assumed to exceed the CPU cache.
const minLargeEntries = 1 << 20

// IsLarge reports whether reading the matrix takes most of an evaluation. It is then faster to compute
// the gradient along with every value, and to search with ValueOnLine.
func (d *Data) IsLarge() bool {
	return d.EntryCount >= minLargeEntries && d.EntryCount >= 16*d.RowCount
}

// Value returns f(x).
func (l *Loss) Value(x []float64) float64 {
	if l.data.IsLarge() {
		l.evaluate(x, gradientCached)
	} else {
		l.evaluate(x, valueCached)
	}
	return l.value
}

// Gradient sets g to the gradient at x.
func (l *Loss) Gradient(g, x []float64) {
	l.evaluate(x, gradientCached)
	copy(g, l.gradient)
}

// evaluate fills the cache at x up to level in at most one pass over the data.
func (l *Loss) evaluate(x []float64, level cacheLevel) {
	if !slices.Equal(x, l.x) {
		copy(l.x, x)
		l.cached, l.curvature.isCurrent = nothingCached, false
	}
	if l.cached >= level {
		return
	}
	l.offset = l.data.computeOffset(x)
	width := 1
	if level == gradientCached {
		width += len(x)
	}
	sum := l.sum.computeSum((*lossTerm)(l), width)
	if l.cached == nothingCached {
		l.value = l.addPenalty(sum[0], x)
	}
	if level == gradientCached {
		l.finishProduct(l.gradient, sum[1:], x)
	}
	l.cached = level
}

// A lossTerm sums the loss and, if the sum has room for it, the gradient.
type lossTerm Loss

func (l *lossTerm) addRows(sum []float64, first, end int) {
	residuals := l.residuals[first:end]
	if l.cached == nothingCached {
		l.data.computeScores(l.scores[first:end], l.x, l.offset, first)
		sum[0] += computeLogLoss(residuals, l.scores[first:end], l.data.signs[first:end])
	}
	if len(sum) > 1 {
		l.data.addWeighted(sum[1:], residuals, first)
	}
}

// computeLogLoss returns the loss of a block of rows, and sets their residuals.
//
// With m = yz and e = exp(-|m|), a row's loss is max(-m, 0) + log(1 + e), which cannot overflow.
// One logarithm serves all rows; their product is kept less 1, so that tiny losses keep their digits.
func computeLogLoss(residuals, scores, signs []float64) float64 {
	for i, z := range scores {
		residuals[i] = math.Exp(-math.Abs(z))
	}
	var linear, product float64
	for i, e := range residuals {
		margin := signs[i] * scores[i]
		isMisclassified := math.Float64bits(margin) >> 63 // an index, as a branch here is unpredictable
		linear -= [2]float64{0, margin}[isMisclassified]
		product = product*(1+e) + e
		residuals[i] = -signs[i] * [2]float64{e, 1}[isMisclassified] / (1 + e)
	}
	return linear + math.Log1p(product)
}

// addPenalty turns the rows' total loss into f(x).
func (l *Loss) addPenalty(total float64, x []float64) float64 {
	f := total / float64(l.data.RowCount)
	if w := x[:l.data.FeatureCount]; l.l2 > 0 { // 0·‖w‖² is NaN once the square overflows
		f += l.l2 / 2 * floats.Dot(w, w)
	}
	return f
}

// finishProduct turns what addWeighted summed into a mean, and adds the penalty's term at v.
func (l *Loss) finishProduct(dst, sum, v []float64) {
	n := l.data.FeatureCount
	floats.ScaleTo(dst, 1/float64(l.data.RowCount), sum)
	if l.data.shift != nil {
		floats.AddScaled(dst[:n], -dst[n], l.data.shift)
	}
	floats.AddScaled(dst[:n], l.l2, v[:n])
}

// computeOffset is what the intercept and the shift add to every score at x.
func (d *Data) computeOffset(x []float64) float64 {
	if d.shift == nil {
		return x[d.FeatureCount]
	}
	return x[d.FeatureCount] - floats.Dot(d.shift, x[:d.FeatureCount])
}

// computeScores sets the scores at x of the rows from first on.
func (d *Data) computeScores(scores, x []float64, offset float64, first int) {
	d.matrix.multiply(scores, x[:d.FeatureCount], first)
	floats.AddConst(offset, scores)
}

// addWeighted adds the rows from first on, each followed by the intercept's 1, times their weights.
func (d *Data) addWeighted(sum, weights []float64, first int) {
	d.matrix.addTransposed(sum[:d.FeatureCount], weights, first)
	total := 0.0
	for _, weight := range weights { // the rounding of floats.Sum depends on the address
		total += weight
	}
	sum[d.FeatureCount] += total
}
