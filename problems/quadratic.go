package problems

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/internal/numeric"
)

func init() { registerKind(Kind{Key: "quadratic", Build: buildQuadratic}) }

func buildQuadratic(_ *Loader, spec Spec) (*Problem, error) {
	lambda := slices.Clone(spec.Quadratic)
	if len(lambda) == 0 {
		return nil, errors.New("quadratic is empty: list the eigenvalues, as in quadratic = [100, 2]")
	}
	for i, l := range lambda {
		if !numeric.IsFinite(l) {
			return nil, fmt.Errorf("eigenvalue %d of quadratic is %v: use a finite number", i+1, l)
		}
	}
	digest := sha256.Sum256(fmt.Append(nil, lambda))
	p := &Problem{
		Name:     formatQuadraticName(lambda, digest[:]),
		Identity: fmt.Sprintf("quadratic %x", digest),
		Dim:      len(lambda),
		Start:    slices.Repeat([]float64{1}, len(lambda)),
		Open:     func() (*Objective, error) { return newDiagonalQuadratic(lambda), nil },
	}
	if slices.Min(lambda) >= 0 {
		p.Minimum = new(0.0)
	} else {
		p.Notes = []string{"the quadratic has a negative eigenvalue, so it has no minimum"}
	}
	return p, nil
}

// formatQuadraticName lists the eigenvalues. A long list is abbreviated to its ends and a hash.
func formatQuadraticName(lambda []float64, digest []byte) string {
	const maxLength = 30
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(lambda), "[]"), " ", ", ")
	if len(list) > maxLength {
		list = fmt.Sprintf("%.3g ... %.3g #%x", lambda[0], lambda[len(lambda)-1], digest[:3])
	}
	return "quadratic(" + list + ")"
}

// newDiagonalQuadratic is ½ Σ λᵢ xᵢ².
func newDiagonalQuadratic(lambda []float64) *Objective {
	return &Objective{
		Value: func(x []float64) (f float64) {
			for i, l := range lambda {
				f += l * x[i] * x[i]
			}
			return f / 2
		},
		Gradient: func(g, x []float64) { floats.MulTo(g, lambda, x) },
		Hessian: func(h, _ []float64) {
			clear(h)
			for i, l := range lambda {
				h[i*len(lambda)+i] = l
			}
		},
		HessianProduct: func(dst, _, v []float64) { floats.MulTo(dst, lambda, v) },
	}
}

// setConditionedQuadratic spaces the eigenvalues geometrically from 1 to the condition number.
func setConditionedQuadratic(o *Objective, spec Spec) {
	lambda := make([]float64, spec.Dim)
	for i := range lambda {
		lambda[i] = math.Pow(spec.Condition, float64(i)/float64(spec.Dim-1))
	}
	*o = *newDiagonalQuadratic(lambda)
}
