package problems

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/problems/dataset"
	"github.com/stepsweep/stepsweep/problems/logistic"
)

func init() {
	registerKind(Kind{Key: "logistic", Options: []string{"label", "l2", "standardize", "columns"}, Build: buildLogistic})
}

func buildLogistic(l *Loader, spec Spec) (*Problem, error) {
	if spec.Logistic == "" {
		return nil, errors.New(`logistic needs the path of a data file, such as "data.csv"`)
	}
	if !(spec.L2 >= 0) || math.IsInf(spec.L2, 0) {
		return nil, fmt.Errorf("l2 is %g, but must be finite and at least 0", spec.L2)
	}
	data, err := l.loadLabelledData(spec)
	if err != nil {
		return nil, err
	}

	p := &Problem{
		Name:           dataset.GetStem(spec.Logistic),
		Identity:       fmt.Sprintf("logistic %s l2=%g standardize=%t", data.digest, math.Abs(spec.L2), spec.Standardize),
		Dim:            data.FeatureCount + 1,
		Start:          make([]float64, data.FeatureCount+1),
		Notes:          slices.Clone(data.notes),
		Variables:      data.variables,
		OperationCount: int64(4*data.EntryCount + 60*data.RowCount),
		Expensive:      isExpensive(data.Data),
		Open:           func() (*Objective, error) { return newLogisticObjective(data.Data, spec.L2), nil },
	}
	if spec.L2 == 0 {
		p.Notes = append(p.Notes, data.separationNotes()...)
	}
	return p, nil
}

// isExpensive reports whether an evaluation costs more than a cache lookup. Large data gains more from
// ValueOnLine, whose values cannot be shared between runs.
func isExpensive(data *logistic.Data) bool {
	const perRow, perLookup, perVariable = 30, 5000, 10 // in multiply-adds
	return !data.IsLarge() && data.EntryCount+perRow*data.RowCount >= perLookup+perVariable*data.FeatureCount
}

func newLogisticObjective(data *logistic.Data, l2 float64) *Objective {
	loss := logistic.NewLoss(data, l2)
	o := &Objective{Value: loss.Value, Gradient: loss.Gradient, Hessian: loss.Hessian, HessianProduct: loss.HessianProduct}
	if data.IsLarge() {
		o.BeginLine, o.ValueOnLine = loss.BeginLine, loss.ValueOnLine
	}
	return o
}
