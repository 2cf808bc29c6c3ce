package diagnosis

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/sqlvalue"
	"github.com/stepsweep/stepsweep/backend/external"
	"github.com/stepsweep/stepsweep/internal/gridtext"
	"github.com/stepsweep/stepsweep/internal/terminal"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

const builtinSolver = "builtin"

// An Override assigns a grid key a string, a float64 or, for initial_points, a list.
type Override struct {
	Key   string
	Value any
}

// String returns the argument of -set.
func (o Override) String() string {
	if word, ok := o.Value.(string); ok {
		return o.Key + "=" + word
	}
	return o.Key + "=" + gridtext.FormatValue(o.Value)
}

// A Remedy is a change for the runs of a finding, or only advice if it has no Overrides.
type Remedy struct {
	Advice    string
	Overrides []Override
	Command   string // executes the finding's runs with Overrides; empty if the sweep has no grid file
	Code      string // Overrides in the terms of an external solver
	// IsFallback marks a candidate that applies only if it is verified, and none without the mark helps.
	IsFallback bool

	Status   Status
	Effect   Effect // if Status is Verified
	Obstacle string // the error that left Status Unverified, if any
}

// FormatOverrides returns each override as KEY=VALUE.
func (r Remedy) FormatOverrides() (assignments []string) {
	for _, override := range r.Overrides {
		assignments = append(assignments, override.String())
	}
	return assignments
}

// A Status is the result of verifying the candidates of a finding. It is empty if there are none.
type Status string

// The statuses.
const (
	Verified    Status = "verified"
	Ineffective Status = "ineffective" // no candidate helped, so the remedy is only advice
	// The others mean that the remedy has no measured effect.
	Unverified    Status = "unverified" // verification was not requested, or the runs cannot be rebuilt
	NeedsPrograms Status = "needs-programs"
	OverBudget    Status = "over-budget"
)

// An Effect compares sampled runs before and after a remedy.
type Effect struct {
	RunCount int
	// The converged runs exclude those that met their tolerance far from a minimum.
	ConvergedBefore, ConvergedAfter int
	LowerCount, HigherCount         int     // runs whose final f changed significantly
	EvaluationRatio                 float64 // total after over total before
	RateBefore, RateAfter           float64 // pooled rejection rates; NaN if no run has one
}

// executorKeys are limits that stepsweep enforces, so they have no equivalent in a solver's code.
var executorKeys = []string{"max_evals", "timeout"}

// solverNeutralKeys are implemented outside the solver, so a grid can set them for any solver.
var solverNeutralKeys = []string{"initial_points", "noise", "x_scale", "f_scale"}

// buildRemedies adapts candidates to a finding. It omits those that change nothing, and those
// that the solver of setting does not support.
func buildRemedies(candidates []candidate, in *findingInputs, setting *record.Setting, commandPrefix []string) (remedies []Remedy) {
	for _, c := range candidates {
		alternatives := [][]Override{c.overrides}
		if c.compute != nil {
			alternatives = c.compute(in)
		}
		var variants [][]Override
		for _, overrides := range alternatives {
			variants = append(variants, in.listVariants(translateUnitStep(overrides, setting), translateUnitStep(c.defaults, setting))...)
		}
		for _, overrides := range variants {
			r := Remedy{Advice: c.advice, IsFallback: c.isFallback, Status: Unverified, Overrides: overrides}
			if setting.Solver != builtinSolver {
				if overrides[0].Key == "method" {
					if in.ranges["gradient"].Max == nil { // a method without derivatives was chosen for a reason
						continue
					}
					r.IsFallback = true // the options of a program may not suit another method
				}
				changes, isNeutral := map[string]record.Value{}, true
				for _, o := range r.Overrides {
					if !slices.Contains(executorKeys, o.Key) {
						changes[o.Key], isNeutral = sqlvalue.ToRecordValue(o.Value), isNeutral && slices.Contains(solverNeutralKeys, o.Key)
					}
				}
				var isSupported bool
				if r.Code, isSupported = external.FormatChange(setting, changes); !isSupported && (!isNeutral || commandPrefix == nil) {
					continue
				}
			}
			if commandPrefix != nil {
				r.Command = terminal.QuoteCommand(commandPrefix...)
				for _, assignment := range r.FormatOverrides() {
					r.Command += " -set " + terminal.QuoteCommand(assignment)
				}
			}
			remedies = append(remedies, r)
		}
	}
	return remedies
}

// translateUnitStep replaces alpha_init = "unit" by 1 for an external solver, which takes only numbers.
func translateUnitStep(overrides []Override, setting *record.Setting) []Override {
	if i := slices.Index(overrides, Override{"alpha_init", "unit"}); i >= 0 && setting.Solver != builtinSolver {
		return slices.Replace(slices.Clone(overrides), i, i+1, Override{"alpha_init", 1.0})
	}
	return overrides
}

// acceptedRanges holds the values that serve a remedy as well as its default does.
var acceptedRanges = map[string][2]float64{"c1": {0, 0.099}, "c2": {0.5, 0.9}}

// listVariants returns the overrides and the defaults that differ from the value of some run. For
// another method under the same search, a variant that keeps each run's c1, c2 and rho precedes that.
func (in *findingInputs) listVariants(overrides, defaults []Override) [][]Override {
	isCurrent := func(o Override) bool {
		values := in.ranges[o.Key]
		return values.Min != nil && sqlvalue.CompareValues(values.Min, o.Value) == 0 && sqlvalue.CompareValues(values.Max, o.Value) == 0
	}
	overrides = slices.DeleteFunc(slices.Clone(overrides), func(o Override) bool { return isCurrent(o) && !in.ranges[o.Key].HasNull })
	if len(overrides) == 0 {
		return nil
	}
	minimal := slices.Clone(overrides)
	for _, o := range defaults {
		values := in.ranges[o.Key]
		bounds, hasBounds := acceptedRanges[o.Key]
		if values.Min != nil && !isCurrent(o) && !(hasBounds && bounds[0] <= store.ToFloat64(values.Min) && store.ToFloat64(values.Max) <= bounds[1]) {
			if overrides = append(overrides, o); !hasBounds && o.Key != "rho" {
				minimal = append(minimal, o)
			}
		}
	}
	// Another search may conflict with the c1 of a run.
	if len(minimal) == len(overrides) || minimal[0].Key != "method" || slices.ContainsFunc(minimal, func(o Override) bool { return o.Key == "search" }) {
		return [][]Override{overrides}
	}
	return [][]Override{minimal, overrides}
}

// buildCommandPrefix returns the arguments that select exactly the runs of a finding, or nil if its
// sweep has no grid file.
func buildCommandPrefix(f *Finding, databasePath, where string, band health.Band) []string {
	if f.Sweep.GridPath == "" {
		return nil
	}
	arguments := []string{"sweep"}
	if _, err := os.Stat(f.Sweep.GridPath); err == nil { // otherwise -from uses the stored grid
		arguments = append(arguments, "-grid", f.Sweep.GridPath)
	}
	if databasePath != "results.db" {
		arguments = append(arguments, "-db", databasePath)
	}
	arguments = append(arguments, "-from", f.Sweep.Selector, "-cause", f.Name)
	if where != "" && f.Filter != "" {
		where = "(" + store.RemoveSQLComments(where) + ") AND " + f.Filter
	}
	if where = cmp.Or(where, f.Filter); where != "" {
		arguments = append(arguments, "-where", where)
	}
	if band != health.DefaultBand {
		arguments = append(arguments, "-low", fmt.Sprint(band.Low), "-high", fmt.Sprint(band.High))
	}
	return arguments
}
