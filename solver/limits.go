package solver

import (
	"fmt"

	"github.com/stepsweep/stepsweep/problems"
)

const (
	// maxRunBytes is fixed, so that a grid means the same on every machine.
	maxRunBytes = 4 << 30
)

// CheckProblem returns an error, with the remedy, if the method cannot run on the problem.
// Of the numbers, only a higher memory or max_steps can make it fail.
func (c *Config) CheckProblem(p *problems.Problem) error {
	name := c.Method.Name
	if p.Lower != nil || p.Upper != nil {
		return fmt.Errorf(`%s has bounds, which the built-in solver does not support; use solver = "scipy"`, p.Name)
	}
	if c.Method.needsResiduals && p.ResidualCount == 0 {
		return fmt.Errorf(`method %q needs residuals, and %s has none; use "newton" or "lbfgs", or give the problem as a fit or as equations`, name, p.Name)
	}
	if bytes := c.estimateMatrixBytes(p); bytes > maxRunBytes {
		return fmt.Errorf(`method %q needs %.1f GiB of matrices for the %d variables of %s, and the limit is %d GiB; use "lbfgs", "newton-cg" or "cg"`,
			name, bytes/(1<<30), p.Dim, p.Name, maxRunBytes>>30)
	}
	return c.checkMemory(p)
}

func (c *Config) checkMemory(p *problems.Problem) error {
	const pairBytes = 16 // for each variable
	if maxMemory := int(maxRunBytes/pairBytes)/max(1, p.Dim) - 1; min(c.Memory, c.MaxSteps) > max(0, maxMemory) {
		return fmt.Errorf("memory = %d needs more than %d GiB for the %d variables of %s; use %d or less",
			c.Memory, maxRunBytes>>30, p.Dim, p.Name, maxMemory)
	}
	return nil
}

// EstimateBytes estimates the memory of one run, leaving out its record.
func (c *Config) EstimateBytes(p *problems.Problem) int64 {
	const workVectors = 12
	vectors := workVectors + 2*min(c.Memory, c.MaxSteps)
	return int64(c.estimateMatrixBytes(p)) + 8*int64(vectors)*int64(p.Dim)
}

func (c *Config) estimateMatrixBytes(p *problems.Problem) float64 {
	if c.Method.countMatrixEntries == nil {
		return 0
	}
	return 8 * c.Method.countMatrixEntries(p)
}

func countSquareEntries(p *problems.Problem) float64 { return float64(p.Dim) * float64(p.Dim) }
