// Package builtin exposes package solver as a backend.Solver.
package builtin

import (
	"context"
	"slices"
	"strconv"

	"github.com/stepsweep/stepsweep/backend/stationary"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver"
	"github.com/stepsweep/stepsweep/solver/linesearch"
)

// Name is the value of the solver column for the built-in solver.
const Name = "builtin"

// A Solver is the built-in solver with a fixed set of line searches. It implements backend.Solver.
type Solver struct {
	rules      []linesearch.Rule
	parameters []record.Parameter
}

// NewSolver returns the built-in solver, extended with searches. Each of those uses max_iter.
func NewSolver(searches ...linesearch.Rule) *Solver {
	s := &Solver{rules: slices.Clone(linesearch.Rules)}
	for _, rule := range searches {
		rule.Uses = append(slices.Clip(rule.Uses), record.ParameterMaxIter.String())
		s.rules = append(s.rules, rule)
	}
	s.parameters = s.declareParameters()
	return s
}

// GetName returns Name.
func (s *Solver) GetName() string { return Name }

// GetVersion returns solver.Version, and never fails.
func (s *Solver) GetVersion(context.Context) (string, error) {
	return strconv.Itoa(solver.Version), nil
}

// ListParameters returns the parameter table, which the caller must not modify.
func (s *Solver) ListParameters() []record.Parameter { return s.parameters }

// FindConflict returns why c1 and c2 are invalid for the setting's search, or "".
func (s *Solver) FindConflict(setting *record.Setting) string {
	c1, c2 := setting.GetNumber(record.ParameterC1), setting.GetNumber(record.ParameterC2)
	if c1 >= 0.5 && setting.GetWord(record.ParameterSearch) == solver.HagerZhang {
		return "c1 ≥ 0.5 with hager-zhang"
	}
	if c2 > 0 && (c1 > c2 || c1 == c2 && !s.getRule(setting).EqualC) {
		return "c1 ≥ c2"
	}
	return ""
}

// CheckProblem implements backend.Solver. Of the numbers, only a larger memory or max_steps can
// make it fail.
func (s *Solver) CheckProblem(setting *record.Setting, problem *problems.Problem) (int64, error) {
	config := s.NewConfig(setting)
	return config.EstimateBytes(problem), config.CheckProblem(problem)
}

// RunSolver implements backend.Solver. Without gtol, package stationary is the convergence test.
func (s *Solver) RunSolver(ctx context.Context, spec record.RunSpec, problem *problems.Problem, objective *problems.Objective, sink record.StepSink) record.Result {
	config := s.NewConfig(spec.Setting)
	if spec.Start.Problem != nil {
		config.Precision = spec.Start.Problem.Precision
	}
	if gtol, isSet := spec.Setting.GetValue(record.ParameterGtol); isSet && gtol.Word == "" {
		return solver.Minimize(ctx, problem, objective, spec.Start.Point, &config, sink)
	}
	checks := stationary.NewRun(spec, problem, objective)
	config.Verify = checks.VerifyCandidate
	result := solver.Minimize(ctx, problem, objective, spec.Start.Point, &config, sink)
	checks.CheckResult(ctx, &result, true)
	return result
}

// Close does nothing, because the solver starts no process.
func (s *Solver) Close() {}

// getRule returns the setting's search. It panics if the search is unknown.
func (s *Solver) getRule(setting *record.Setting) *linesearch.Rule {
	name := setting.GetWord(record.ParameterSearch)
	for i := range s.rules {
		if s.rules[i].Name == name {
			return &s.rules[i]
		}
	}
	panic("builtin: unknown search " + strconv.Quote(name))
}

// getMethod returns the setting's method. It panics if the method is unknown.
func getMethod(setting *record.Setting) *solver.Method {
	name := setting.GetWord(record.ParameterMethod)
	for i := range solver.Methods {
		if solver.Methods[i].Name == name {
			return &solver.Methods[i]
		}
	}
	panic("builtin: unknown method " + strconv.Quote(name))
}
