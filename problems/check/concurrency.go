package check

import (
	"context"
	"sync"
	"time"

	"github.com/stepsweep/stepsweep/problems"
)

// CheckConcurrency runs two copies of a program at once, and sets findings.NotConcurrent if they
// interfere, as through a file with a fixed name. It takes the findings of CheckObjective, and its
// arguments. The caller should skip it if only one copy will run.
func CheckConcurrency(ctx context.Context, p *problems.Problem, x []float64, timeout time.Duration, findings *Findings) {
	// A fast program needs many rounds to collide, and a slow one collides in each.
	const minRoundCount, maxRoundCount, maxDuration, minTimeout = 2, 30, 3 * time.Second, 2 * time.Second
	var copies [2]*objectiveChecker
	var points [2][]float64
	var expected [2]float64
	for i := range copies {
		c := newObjectiveChecker(ctx, timeout)
		if copies[i] = c; c.openObjective(p) != nil {
			return
		}
		defer func() {
			c.closeObjective()
			findings.EvaluationCount += c.EvaluationCount
		}()
	}
	// The first copy computes both reference values before the second starts.
	first, ok, serialStart := copies[0], false, time.Now()
	if points[0], expected[0], ok = first.findFinitePoint(x, p.Start); !ok {
		return
	}
	for _, radius := range []float64{0.5, 0.1, 1e-3} {
		points[1] = first.sampleNearbyPoint(points[0], estimateScales(points[0], 0), radius)
		if expected[1], ok = first.evaluateValue(points[1]); ok {
			break
		}
	}
	// A copy may never reply after interference, so the rounds have a timeout even if runs do not.
	if limit := minTimeout + 10*time.Since(serialStart); timeout == 0 || limit < timeout {
		copies[0].timeout, copies[1].timeout = limit, limit
	}
	mismatchCount, roundCount := 0, 0
	for startTime := time.Now(); ok && roundCount < maxRoundCount && (roundCount < minRoundCount || time.Since(startTime) < maxDuration); roundCount++ {
		var actual [2]float64
		var succeeded [2]bool
		var group sync.WaitGroup
		for i, c := range copies {
			// Alternating the points defeats a cache of the last result.
			k := (i + roundCount) % 2
			group.Go(func() { actual[k], succeeded[k] = c.evaluateValue(points[k]) })
		}
		if group.Wait(); ctx.Err() != nil {
			return
		}
		for k := range actual {
			if !succeeded[k] || actual[k] != expected[k] && actual[k] == expected[1-k] && !findings.Nondeterministic {
				findings.NotConcurrent = true
				return
			}
		}
		if actual != expected {
			mismatchCount++
		}
	}
	// Frequent mismatches that the serial checks did not see come from interference, rare ones from noise.
	if !findings.Nondeterministic && mismatchCount > 0 {
		findings.NotConcurrent = mismatchCount > 1 && 4*mismatchCount > roundCount
		for k, point := range points { // a noisy reference value mismatches in every round
			if f, _ := first.evaluateValue(point); f != expected[k] {
				findings.NotConcurrent = false
			}
		}
		findings.Nondeterministic = !findings.NotConcurrent
	}
}
