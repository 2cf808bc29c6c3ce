package problems

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/stepsweep/stepsweep/problems/formula"
)

func init() {
	registerKind(Kind{Key: "formula", Options: []string{"variables", "constants", "dim"}, Build: buildFormula})
	registerKind(Kind{Key: "fit", Options: []string{"data", "response", "variables", "constants"}, Build: buildFit})
	registerKind(Kind{Key: "equations", Options: []string{"variables", "constants", "dim"}, Build: buildEquations})
}

func buildFormula(_ *Loader, spec Spec) (*Problem, error) {
	return newFormulaProblem(spec.Kind, spec.Formula, func() (*formula.Model, error) {
		return formula.BuildScalar(spec.Formula, getFormulaOptions(spec))
	})
}

func buildFit(l *Loader, spec Spec) (*Problem, error) {
	if spec.Data == "" {
		return nil, errors.New(`a fit needs data; add data = "file.csv"`)
	}
	table, err := l.loadTable(spec.Data)
	if err != nil {
		return nil, err
	}
	p, err := newFormulaProblem(spec.Kind, spec.Fit, func() (*formula.Model, error) {
		return formula.BuildFit(spec.Fit, table, spec.Response, getFormulaOptions(spec))
	})
	if err == nil {
		p.Start = slices.Repeat([]float64{1}, p.Dim) // at 0, most models lose their dependence on some parameter
	}
	return p, err
}

func buildEquations(_ *Loader, spec Spec) (*Problem, error) {
	p, err := newFormulaProblem(spec.Kind, strings.Join(spec.Equations, "; "), func() (*formula.Model, error) {
		return formula.BuildSystem(spec.Equations, getFormulaOptions(spec))
	})
	if err == nil {
		p.IsRootFinding, p.Minimum = true, new(0.0)
	}
	return p, err
}

func getFormulaOptions(spec Spec) formula.Options {
	return formula.Options{Variables: spec.Variables, Constants: spec.Constants, Dim: spec.Dim}
}

func newFormulaProblem(kind, text string, build func() (*formula.Model, error)) (*Problem, error) {
	// A lookup hashes x, so it helps only when the work far exceeds the length of x.
	const lookupWork, lookupWorkPerVariable = 20_000, 200
	// A long sum is large once expanded, and an axis of constants builds one for each value.
	load := cacheWeakly(build)
	model, err := load()
	if err != nil {
		return nil, err
	}
	return &Problem{
		Name:           formatFormulaName(text),
		Identity:       kind + " " + model.Digest,
		Dim:            model.Dim,
		Start:          make([]float64, model.Dim),
		Notes:          model.Notes,
		Variables:      model.Variables,
		ResidualCount:  model.ResidualCount,
		OperationCount: 4 * int64(model.Work),
		Expensive:      model.Work > lookupWork+lookupWorkPerVariable*model.Dim,
		Open: func() (*Objective, error) {
			model, err := load()
			if err != nil {
				return nil, err
			}
			e := model.NewEvaluator()
			o := &Objective{Value: e.Value, Gradient: e.Gradient, Hessian: e.Hessian, HessianProduct: e.HessianProduct}
			if model.ResidualCount > 0 {
				o.Residuals, o.Jacobian = e.Residuals, e.Jacobian
			}
			return o, nil
		},
	}, nil
}

// cacheWeakly caches the result of build while any caller references it, and rebuilds it afterwards.
func cacheWeakly[T any](build func() (*T, error)) func() (*T, error) {
	var mutex sync.Mutex
	var last weak.Pointer[T]
	return func() (*T, error) {
		mutex.Lock()
		defer mutex.Unlock()
		if value := last.Value(); value != nil {
			return value, nil
		}
		value, err := build()
		last = weak.Make(value)
		return value, err
	}
}

// formatFormulaName puts text on one line. Long text is truncated, with a checksum to keep it
// distinct.
func formatFormulaName(text string) string {
	const maxLength, prefixLength = 80, 64
	name := strings.Join(strings.Fields(text), " ")
	if runes := []rune(name); len(runes) > maxLength {
		return fmt.Sprintf("%s... #%06x", string(runes[:prefixLength]), crc32.ChecksumIEEE([]byte(name))>>8)
	}
	return name
}
