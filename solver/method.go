// Package solver runs one method with one line search on one problem, and counts every evaluation.
package solver

import (
	"github.com/stepsweep/stepsweep/problems"
)

// Version is part of every run's identity. Raise it with any change that alters a recorded number.
const Version = 2

// A Method is a named way to choose directions.
type Method struct {
	Name        string
	Doc         string
	Uses        []string // grid keys; the others are ignored, and NULL in its runs
	Search      string   // its default search, if not the first of linesearch.Rules
	C2          float64  // its default c2, if not 0.9
	InitialStep string   // its default alpha_init

	newDirection       func(*run) direction
	countMatrixEntries func(*problems.Problem) float64 // nil if it holds no matrix
	needsResiduals     bool
}

// Methods lists the methods, the default first.
var Methods = []Method{
	{Name: "lbfgs", Doc: "quasi-Newton from the last few steps",
		Uses: []string{"memory"}, InitialStep: InitialStepUnit, newDirection: newLBFGS},
	{Name: "bfgs", Doc: "quasi-Newton with a full matrix", InitialStep: InitialStepUnit, newDirection: newBFGS, countMatrixEntries: countSquareEntries},
	{Name: "steepest", Doc: "along −g", InitialStep: InitialStepPrevious, newDirection: newSteepest},
	{Name: "newton", Doc: "Newton's method, with the Hessian shifted where it is not positive definite",
		InitialStep: InitialStepUnit, newDirection: newNewton, countMatrixEntries: countNewtonEntries},
	{Name: "newton-cg", Doc: "inexact Newton from Hessian-vector products", InitialStep: InitialStepUnit, newDirection: newNewtonCG},
	{Name: "cg", Doc: "nonlinear conjugate gradients",
		Uses: []string{"cg_formula", "restart"}, Search: "strong-wolfe", C2: 0.1, InitialStep: InitialStepInterpolated, newDirection: newCG},
	{Name: "momentum", Doc: "against a moving average of gradients",
		Uses: []string{"beta"}, InitialStep: InitialStepPrevious, newDirection: newMomentum},
	{Name: "adam", Doc: "momentum, with each variable scaled by the size of its gradients",
		Uses: []string{"beta", "beta2"}, InitialStep: InitialStepPrevious, newDirection: newAdam},
	{Name: "gauss-newton", Doc: "linear least squares on the Jacobian of the residuals",
		InitialStep: InitialStepUnit, newDirection: newGaussNewton, countMatrixEntries: countLeastSquaresEntries, needsResiduals: true},
}

// A direction computes the search directions of one run. It allocates only when constructed.
type direction interface {
	// next writes the direction from at into d.
	next(d []float64, at *point) directionKind
	// update incorporates a completed step.
	update(from, to *point)
	// restart discards the history, because the next step goes along −g from at.
	restart(at *point)
}

// A directionKind classifies the direction that next wrote.
type directionKind uint8

const (
	ownDirection     directionKind = iota // not parallel to −g
	negativeGradient                      // −g, so no fallback exists
	unscaledGradient                      // −g, because no curvature is known; α = 1 has no meaning
)

// memoryless completes a direction that depends on the current point alone.
type memoryless struct{}

func (memoryless) update(_, _ *point) {}
func (memoryless) restart(*point)     {}

type steepest struct{ memoryless }

func newSteepest(*run) direction { return steepest{} }

func (steepest) next(d []float64, at *point) directionKind {
	negate(d, at.g)
	return negativeGradient
}
