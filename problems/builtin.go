package problems

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/internal/suggest"
)

func init() {
	registerKind(Kind{Key: "builtin", Options: []string{"dim", "condition"}, Build: buildBuiltin})
}

// A builtin is one row of the table of test functions.
type builtin struct {
	name, description string
	dim               int      // the default size
	sizes             dimRange // zero if dim is the only size
	condition         float64  // the default condition number, or 0 if it takes none
	isRootFinding     bool
	start             func(j, n int) float64 // coordinate j, counted from 1
	minimum           func(n int) *float64

	// A row has either function or both. setFunctions overrides what defineResiduals provides.
	defineResiduals func(s *residualSum, x []float64)
	setFunctions    func(o *Objective, spec Spec)
}

var builtins = slices.Concat(mghBuiltins, otherBuiltins)

// BuiltinInfo describes a built-in problem at its default size.
type BuiltinInfo struct {
	Name        string
	Description string
	Dim         int
	Sizes       string  // the values that dim may take, in words; empty if the size is fixed
	Condition   float64 // the default condition number, or 0 if the problem takes none
	Minimum     *float64
	MGH         bool // whether it is in the Moré–Garbow–Hillstrom set
}

// ListBuiltins lists the built-in problems: the Moré–Garbow–Hillstrom set in its order, then the rest.
func ListBuiltins() []BuiltinInfo {
	infos := make([]BuiltinInfo, len(builtins))
	for i, b := range builtins {
		infos[i] = BuiltinInfo{
			Name: b.name, Description: b.description, Dim: b.dim, Sizes: b.sizes.String(),
			Condition: b.condition, Minimum: b.minimum(b.dim), MGH: i < len(mghBuiltins),
		}
	}
	return infos
}

const mghSet = "mgh"

// ListProblemSet returns the names of the built-in problems in a set, or nil if no set has that name.
func ListProblemSet(name string) []string {
	if name != mghSet {
		return nil
	}
	return listBuiltinNames(mghBuiltins)
}

func listBuiltinNames(table []builtin) []string {
	names := make([]string, len(table))
	for i, b := range table {
		names[i] = b.name
	}
	return names
}

func findBuiltin(name string) (*builtin, error) {
	names := listBuiltinNames(builtins)
	if i := slices.Index(names, name); i >= 0 {
		return &builtins[i], nil
	}
	if ListProblemSet(name) != nil {
		return nil, fmt.Errorf("%q is a set of problems, not one: write problem = %[1]q", name)
	}
	if strings.ContainsAny(name, "^*+(./") {
		return nil, fmt.Errorf(`%q is not a built-in problem; write your own as a table, such as { formula = "x^2" } or { logistic = "data.csv" }`, name)
	}
	return nil, fmt.Errorf("%q is not a built-in problem (`sweep problems` lists them): %s",
		name, suggest.FormatHint(name, append(names, mghSet)))
}

func buildBuiltin(_ *Loader, spec Spec) (*Problem, error) {
	b, err := findBuiltin(spec.Builtin)
	if err != nil {
		return nil, err
	}
	spec.Dim, spec.Condition = cmp.Or(spec.Dim, b.dim), cmp.Or(spec.Condition, b.condition)
	if err := b.checkSpec(spec); err != nil {
		return nil, err
	}
	p := &Problem{
		Name:          b.name,
		Identity:      fmt.Sprintf("builtin %s dim=%d condition=%v", b.name, spec.Dim, spec.Condition),
		Dim:           spec.Dim,
		Start:         make([]float64, spec.Dim),
		Minimum:       b.minimum(spec.Dim),
		IsRootFinding: b.isRootFinding,
		Condition:     spec.Condition,
		Open:          func() (*Objective, error) { return b.openObjective(spec), nil },
	}
	for j := range p.Start {
		p.Start[j] = b.start(j+1, p.Dim)
	}
	if b.defineResiduals != nil {
		p.ResidualCount = (&residualSum{defineResiduals: b.defineResiduals}).countResiduals(p.Start)
	}
	return p, nil
}

func (b *builtin) checkSpec(spec Spec) error {
	switch {
	case spec.Dim != b.dim && b.sizes == dimRange{}:
		return fmt.Errorf("%s has the fixed size %d, not dim = %d: remove dim, or %s",
			b.name, b.dim, spec.Dim, b.suggestScalableProblem())
	case spec.Dim != b.dim && !b.sizes.containsDim(spec.Dim):
		return fmt.Errorf("%s cannot have dim = %d: choose %s", b.name, spec.Dim, b.sizes)
	case b.condition == 0 && spec.Condition != 0:
		return fmt.Errorf(`%s takes no condition: remove it, or use builtin = "quadratic"`, b.name)
	case b.condition != 0 && !(spec.Condition >= 1 && spec.Condition <= math.MaxFloat64):
		return fmt.Errorf("%s cannot have condition = %v: choose a finite number, 1 or more", b.name, spec.Condition)
	}
	return nil
}

func (b *builtin) suggestScalableProblem() string {
	stem := strings.TrimSuffix(b.name, "-singular")
	if extended, err := findBuiltin("extended-" + stem); err == nil {
		return fmt.Sprintf("use %q", extended.name)
	}
	return "choose a problem that `sweep problems` lists with other sizes"
}

func (b *builtin) openObjective(spec Spec) *Objective {
	o := new(Objective)
	if b.defineResiduals != nil {
		o = (&residualSum{defineResiduals: b.defineResiduals}).newObjective()
	}
	if b.setFunctions != nil {
		b.setFunctions(o, spec)
	}
	return o
}

// The largest sizes of built-in problems.
const (
	maxSparseDim  = 10_000_000 // where the work of an evaluation grows as n
	maxCoupledDim = 10_000     // where some of it grows as n²
)

// A dimRange is the set of multiples of step from low to high.
type dimRange struct{ low, high, step int }

var anySparseDim = dimRange{1, maxSparseDim, 1}

func (r dimRange) containsDim(n int) bool { return r.low <= n && n <= r.high && n%r.step == 0 }

func (r dimRange) String() string {
	switch r.step {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("%d to %d", r.low, r.high)
	}
	return fmt.Sprintf("a multiple of %d up to %d", r.step, r.high)
}

// repeatValues returns a start whose coordinates cycle through values.
func repeatValues(values ...float64) func(j, n int) float64 {
	return func(j, _ int) float64 { return values[(j-1)%len(values)] }
}

// useConstantMinimum returns a minimum that is independent of dim.
func useConstantMinimum(f float64) func(int) *float64 {
	return func(int) *float64 { return new(f) }
}

// useMinimumTable returns a minimum that is known only for the dims in known.
func useMinimumTable(known map[int]float64) func(int) *float64 {
	return func(n int) *float64 {
		if f, ok := known[n]; ok {
			return &f
		}
		return nil
	}
}

// useMinimumFormula returns a minimum that is a closed-form function of dim.
func useMinimumFormula(f func(n float64) float64) func(int) *float64 {
	return func(n int) *float64 { return new(f(float64(n))) }
}
