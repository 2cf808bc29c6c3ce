package check

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/problems/program"
)

// The checks stop after this many failures, as each costs a new process or a timeout.
const (
	maxFailures = 12
	maxTimeouts = 3
)

// An objectiveChecker sends requests to an objective that may fail in any way, and counts them.
type objectiveChecker struct {
	Findings
	ctx       context.Context
	timeout   time.Duration
	random    *rand.Rand
	objective *problems.Objective

	answered, gaveGradient, lacksGradient bool
	failureCount, timeoutCount            int
	firstFailure                          error
	budgetExhausted                       bool // a gradient test exhausted its budget
}

func newObjectiveChecker(ctx context.Context, timeout time.Duration) *objectiveChecker {
	return &objectiveChecker{ctx: ctx, timeout: timeout, random: rand.New(rand.NewPCG(1, 2))}
}

func (c *objectiveChecker) openObjective(p *problems.Problem) (err error) {
	if c.objective, err = p.Open(); err == nil && c.objective.Gradient == nil {
		c.lacksGradient = true
	}
	return err
}

func (c *objectiveChecker) closeObjective() {
	if c.objective != nil && c.objective.Close != nil {
		c.objective.Close()
	}
	c.objective = nil
}

// evaluateValue returns f(x), and whether there was a finite reply.
func (c *objectiveChecker) evaluateValue(x []float64) (f float64, ok bool) {
	ok = c.sendRequest(func() { f = c.objective.Value(x) })
	return f, ok && numeric.IsFinite(f)
}

// evaluateGradient returns g(x), and whether there was a reply.
func (c *objectiveChecker) evaluateGradient(x []float64) ([]float64, bool) {
	g := make([]float64, len(x))
	ok := c.objective.Gradient != nil && c.sendRequest(func() { c.objective.Gradient(g, x) })
	c.gaveGradient = c.gaveGradient || ok
	return g, ok
}

// sendRequest sends one request, unless a failure limit was reached, and reports whether it
// succeeded.
func (c *objectiveChecker) sendRequest(request func()) (ok bool) {
	if c.ctx.Err() != nil || c.failureCount >= maxFailures || c.timeoutCount >= maxTimeouts {
		return false
	}
	ctx := c.ctx
	if limit := c.timeout; limit > 0 {
		if c.timeoutCount > 0 {
			limit /= 6 // so that all timeouts together cost little more than the first
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	defer func() {
		if recovered := recover(); recovered != nil {
			c.recordFailure(recovered)
		}
	}()
	if c.objective.BeginRun != nil {
		c.objective.BeginRun(ctx)
	}
	c.EvaluationCount++
	request()
	c.answered = true
	return true
}

func (c *objectiveChecker) recordFailure(recovered any) {
	err, ok := recovered.(error)
	if !ok {
		err = fmt.Errorf("%v", recovered)
	}
	switch {
	case errors.Is(err, program.ErrNoGradient):
		c.lacksGradient = true
		return
	case errors.Is(err, program.ErrUnflushed):
		c.failureCount, c.answered, c.firstFailure = maxFailures, false, err // earlier replies arrived only when its input was closed
	case errors.Is(err, program.ErrCannotStart):
		c.failureCount = maxFailures
	case errors.Is(err, context.DeadlineExceeded):
		c.timeoutCount++
	default:
		c.failureCount++
	}
	if c.firstFailure == nil {
		c.firstFailure = err
	}
}
