package solver

import (
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver/linesearch"
)

// A Config holds the parameters of one run. The fields correspond to the grid keys.
type Config struct {
	Method *Method
	Search *linesearch.Rule
	linesearch.Options
	AlphaInit record.Value
	Growth    float64

	Memory        int
	Beta, Beta2   float64
	CGFormula     string
	Restart       int // 0 is never
	PowellRestart bool

	// NoSafeguards turns off every departure from the published method and search.
	NoSafeguards bool
	// Precision is that of the objective.
	Precision record.Precision
	// Verify, if set, replaces Gtol and makes the run independent of the units of f and x. It
	// reports whether the run should stop at a candidate x, and otherwise by how much f must
	// decrease before the next candidate.
	Verify func(x []float64, progress *record.Result) (stop bool, decrease float64)

	MaxSteps   int
	Gtol       float64
	Xtol, Ftol float64 // 0 is off
	MaxEvals   int     // 0 is no limit
	Timeout    float64 // seconds; 0 is none

	Gradient string
	FDStep   float64 // 0 is chosen to suit the formula
	Noise    float64
	Repeat   int
}
