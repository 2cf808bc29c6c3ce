package logistic

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// An example is data as plain rows, for formulas straight from the definition.
type example struct {
	rows  [][]float64
	signs []float64
}

func generateNormals(random *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	return values
}

// newExample has zeros in every column but the first, whose mean dwarfs its deviation.
func newExample(rows, features int, mean float64) (e example) {
	random := rand.New(rand.NewPCG(3, 4))
	for range rows {
		row := generateNormals(random, features)
		for j := range row {
			if row[j]++; j > 0 && random.IntN(3) == 0 {
				row[j] = 0
			}
		}
		row[0] += mean
		e.rows, e.signs = append(e.rows, row), append(e.signs, math.Copysign(1, random.NormFloat64()))
	}
	return e
}

func (e example) toDense() *Data { return NewDenseData(slices.Concat(e.rows...), e.signs) }

func (e example) toSparse() *Data {
	a := sparse{starts: []int{0}}
	for _, row := range e.rows {
		for j, value := range row {
			if value != 0 {
				a.columns, a.values = append(a.columns, int32(j)), append(a.values, value)
			}
		}
		a.starts = append(a.starts, len(a.values))
	}
	return NewSparseData(len(e.rows[0]), a.starts, a.columns, a.values, e.signs)
}

func (e example) standardized() example {
	s := example{make([][]float64, len(e.rows)), e.signs}
	for j := range e.rows[0] {
		var column []float64
		for _, row := range e.rows {
			column = append(column, row[j])
		}
		mean, deviation := stat.PopMeanStdDev(column, nil)
		for i, value := range column {
			s.rows[i] = append(s.rows[i], (value-mean)/deviation)
		}
	}
	return s
}

// evaluateDefinition returns f, g, H and Hv in one slice.
func (e example) evaluateDefinition(l2 float64, x, v []float64) []float64 {
	n, weight := len(x), 1/float64(len(e.rows))
	f, g, h, hv := 0.0, make([]float64, n), make([]float64, n*n), make([]float64, n)
	for i, row := range e.rows {
		a := append(slices.Clone(row), 1)
		p := 1 / (1 + math.Exp(e.signs[i]*floats.Dot(a, x)))
		f -= weight * math.Log1p(-p)
		floats.AddScaled(g, -weight*e.signs[i]*p, a)
		for j := range a {
			floats.AddScaled(h[j*n:][:n], weight*p*(1-p)*a[j], a)
		}
	}
	for j, w := range x[:n-1] {
		f, g[j], h[j*n+j] = f+l2/2*w*w, g[j]+l2*w, h[j*n+j]+l2
	}
	for j := range hv {
		hv[j] = floats.Dot(h[j*n:][:n], v)
	}
	return slices.Concat([]float64{f}, g, h, hv)
}

func evaluateAll(l *Loss, x, v []float64) []float64 {
	n := len(x)
	all := slices.Repeat([]float64{math.NaN()}, 1+n+n*n+n)
	all[0] = l.Value(x)
	l.Gradient(all[1:][:n], x)
	l.Hessian(all[1+n:][:n*n], x)
	l.HessianProduct(all[1+n+n*n:], x, v)
	return all
}

func generatePointAndDirection(d *Data) (x, v []float64) {
	random := rand.New(rand.NewPCG(5, 6))
	x = generateNormals(random, d.FeatureCount+1)
	floats.Scale(1/math.Sqrt(float64(len(x))), x)
	return x, generateNormals(random, len(x))
}

func TestLossMatchesItsDefinition(t *testing.T) {
	for _, size := range [][2]int{{3, 1}, {131, 5}, {77, 43}, {25_001, 43}} {
		raw, offCentre := newExample(size[0], size[1], 0), newExample(size[0], size[1], 1e3)
		for name, store := range map[string]func(example) *Data{"dense": example.toDense, "sparse": example.toSparse} {
			scaled := store(offCentre)
			scaled.Standardize(scaled.SummarizeColumns())
			for d, e := range map[*Data]example{store(raw): raw, scaled: offCentre.standardized()} {
				x, v := generatePointAndDirection(d)
				if actual, expected := evaluateAll(NewLoss(d, 0.3), x, v), e.evaluateDefinition(0.3, x, v); !floats.EqualApprox(actual, expected, 1e-10) {
					t.Errorf("%v %s, standardised %t: off by %g", size, name, d == scaled, floats.Distance(actual, expected, 2))
				}
			}
		}
	}
}

func TestResultsAreIndependentOfHistoryAndCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, d := range []*Data{newExample(200, 7, 0).toDense(), newExample(30_000, 37, 0).toDense(), newExample(30_000, 11, 0).toSparse()} {
		x, v := generatePointAndDirection(d)
		expected := evaluateAll(NewLoss(d, 0.1), x, v)
		for _, cores := range []int{1, 5} {
			runtime.GOMAXPROCS(cores)
			used, g := NewLoss(d, 0.1), make([]float64, len(x))
			evaluateAll(used, v, x)
			used.Gradient(g, x) // before the value, this time
			if !slices.Equal(evaluateAll(used, x, v), expected) {
				t.Errorf("%d rows on %d cores: the bits changed", d.RowCount, cores)
			}
		}
	}
}

func TestExtremeScores(t *testing.T) {
	l, g := NewLoss(NewDenseData([]float64{1, -1}, []float64{1, -1}), 0), make([]float64, 2)
	for w, expected := range map[float64][2]float64{
		50: {math.Exp(-50), -math.Exp(-50)}, 1e3: {0, 0}, 1e300: {0, 0}, -1e3: {1e3, -1}, -1e300: {1e300, -1},
	} {
		x := []float64{w, 0}
		l.Gradient(g, x)
		if f := l.Value(x); math.Abs(f-expected[0]) > 1e-15*expected[0] || math.Abs(g[0]-expected[1]) > -1e-15*expected[1] || floats.HasNaN([]float64{f, g[0]}) {
			t.Errorf("at w = %g: f = %g and g = %g, expected %g", w, f, g[0], expected)
		}
	}
}

func TestStandardizeAtAnyScale(t *testing.T) {
	for _, scale := range []float64{5e-324, 1e-200, 1, 1e200, 5e307} {
		values := []float64{scale, 3 * scale}
		d := NewDenseData(values, []float64{1, -1})
		if d.Standardize(d.SummarizeColumns()); !floats.EqualApprox(values, []float64{-1, 1}, 1e-14) {
			t.Errorf("scale %g gave %v", scale, values)
		}
	}
}

// countingMatrix counts the rows that are multiplied.
type countingMatrix struct {
	matrix
	rows *int
}

func (c countingMatrix) multiply(z, w []float64, first int) {
	*c.rows += len(z)
	c.matrix.multiply(z, w, first)
}

func TestLaterTrialsDoNotReadMatrix(t *testing.T) {
	e, rows := newExample(300, 6, 0), 0
	d, plain := e.toDense(), NewLoss(e.toDense(), 0.1)
	d.matrix = countingMatrix{d.matrix, &rows}
	l := NewLoss(d, 0.1)
	x, direction := generatePointAndDirection(d)
	l.Value(x)
	l.BeginLine(x, direction)
	for _, trial := range []struct {
		alpha  float64
		passes int
	}{{1e308, 2}, {1, 3}, {0.5, 3}, {1e-9, 3}, {9, 3}, {1e6, 4}, {0.25, 4}} {
		at := floats.AddScaledTo(make([]float64, len(x)), x, trial.alpha, direction)
		actual, expected := l.ValueOnLine(trial.alpha, at), plain.Value(at)
		if math.Abs(actual-expected) > 1e-14*expected || math.IsNaN(actual) != math.IsNaN(expected) || rows != trial.passes*d.RowCount {
			t.Errorf("α = %g: f = %v after %d rows, expected %v after %d passes", trial.alpha, actual, rows, expected, trial.passes)
		}
	}
}

func TestEvaluationsDoNotAllocate(t *testing.T) {
	d := newExample(500, 30, 0).toDense()
	l, g := NewLoss(d, 0.1), make([]float64, 31)
	x, v := generatePointAndDirection(d)
	if n := testing.AllocsPerRun(10, func() {
		x[0]++
		l.Value(x)
		l.Gradient(g, x)
		l.HessianProduct(g, x, v)
	}); n > 0 {
		t.Errorf("%g allocations", n)
	}
}

func TestSeparable(t *testing.T) {
	for _, size := range [][2]int{{100, 3}, {5000, 8}, {1000, 320}} {
		e := newExample(size[0], size[1], 50)
		for i, row := range e.rows {
			e.signs[i] = math.Copysign(1, row[0]-row[1]-50)
		}
		if !e.toDense().IsSeparable() || !e.toSparse().IsSeparable() {
			t.Errorf("%v: no plane was found", size)
		}
		e.rows, e.signs = append(e.rows, e.rows[0]), append(e.signs, -e.signs[0])
		if e.toDense().IsSeparable() {
			t.Errorf("%v: separable, though one point has both labels", size)
		}
	}
}

func BenchmarkLoss(b *testing.B) {
	for _, size := range [][2]int{{569, 30}, {100_000, 100}} {
		d := newExample(size[0], size[1], 0).toDense()
		l, h := NewLoss(d, 0.1), make([]float64, (size[1]+1)*(size[1]+1))
		x, _ := generatePointAndDirection(d)
		b.Run(fmt.Sprint("gradient", size), func(b *testing.B) {
			for b.Loop() {
				x[0] = -x[0]
				l.Gradient(h[:len(x)], x)
			}
		})
		b.Run(fmt.Sprint("hessian", size), func(b *testing.B) {
			for b.Loop() {
				l.Hessian(h, x)
			}
		})
	}
}
