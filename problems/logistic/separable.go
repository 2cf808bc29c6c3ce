package logistic

import (
	"slices"

	"gonum.org/v1/gonum/optimize"
)

// IsSeparable reports whether it finds a hyperplane that strictly separates the classes. It searches
// by minimising the loss with bounded effort, so true is certain and false is only likely.
func (d *Data) IsSeparable() bool {
	// If the first rows cannot be separated, neither can all, and most data shows that early.
	for rows := max(1000, 10*d.FeatureCount); ; rows *= 4 {
		rows = min(rows, d.RowCount)
		if separated := d.areFirstRowsSeparable(rows); !separated || rows == d.RowCount {
			return separated
		}
	}
}

func (d *Data) areFirstRowsSeparable(rows int) bool {
	const maxFeatures = 1_000_000
	if d.FeatureCount > maxFeatures {
		return false
	}
	head := Data{FeatureCount: d.FeatureCount, RowCount: rows, signs: d.signs[:rows]}
	if !slices.Contains(head.signs, -head.signs[0]) {
		return true
	}
	head.matrix, head.EntryCount = d.matrix.copyFirstRows(rows)
	head.Standardize(head.SummarizeColumns()) // does not affect separability, and speeds up convergence
	return head.findSeparatingPlane()
}

func (d *Data) findSeparatingPlane() (found bool) {
	const maxBFGSFeatures = 300
	loss, dim := NewLoss(d, 0), d.FeatureCount+1
	problem := optimize.Problem{
		Func: func(x []float64) float64 {
			f := loss.Value(x)
			found = found || loss.classifiesAll()
			return f
		},
		Grad: loss.Gradient,
		Status: func() (optimize.Status, error) {
			if found {
				return optimize.Success, nil
			}
			return optimize.NotTerminated, nil
		},
	}
	method, settings := optimize.Method(&optimize.BFGS{}), optimize.Settings{FuncEvaluations: 2000}
	if d.FeatureCount > maxBFGSFeatures {
		method, settings.FuncEvaluations = &optimize.LBFGS{Store: 5}, 300
	}
	settings.Converger = &optimize.FunctionConverge{Relative: 1e-6, Iterations: 10}
	_, _ = optimize.Minimize(problem, make([]float64, dim), &settings, method) // only found matters
	return found
}

// classifiesAll reports whether every row has a positive margin at the last point.
func (l *Loss) classifiesAll() bool {
	const minMargin = 1e-6 // far above the rounding of a score
	for i, z := range l.scores {
		if !(z*l.data.signs[i] > minMargin) {
			return false
		}
	}
	return true
}
