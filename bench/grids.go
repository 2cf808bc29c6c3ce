package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A descentGrid is a grid of steepest descent with backtracking on Rosenbrock's function. The
// objective has negligible cost, so recording is the whole cost. Its axes are plain lists,
// which the Python peers can read.
type descentGrid struct {
	c1, rho  []float64
	maxIter  []int
	starts   [][2]float64
	maxSteps int
}

func (d descentGrid) String() string {
	list := func(values any) string { return strings.ReplaceAll(fmt.Sprint(values), " ", ", ") }
	return fmt.Sprintf(`problem = "rosenbrock"
method = "steepest"
search = "armijo"
alpha_init = 1
gtol = 1e-6
max_steps = %d
c1 = %s
rho = %s
max_iter = %s
initial_points = %s
`, d.maxSteps, list(d.c1), list(d.rho), list(d.maxIter), list(d.starts))
}

// newThroughputGrid is the main workload. As in most grids, many of its runs have equal traces.
func (b *harness) newThroughputGrid() descentGrid {
	return descentGrid{
		c1: []float64{1e-4, 1e-3, 1e-2, 0.1}, rho: []float64{0.3, 0.5, 0.8}, maxIter: []int{32, 64},
		starts:   [][2]float64{{-1.2, 1}, {-1.5, 2}, {0, 0}, {2, -1}, {-0.7, -1.6}, {1.7, 1.9}, {0.4, -0.9}, {-1.9, 0.3}},
		maxSteps: b.scaleCount(1000),
	}
}

// newDistinctTraceGrid has as many runs as throughput, but each with a trace of its own.
func (b *harness) newDistinctTraceGrid() descentGrid {
	d := b.newThroughputGrid()
	d.c1, d.maxIter, d.starts = d.c1[:1], []int{64}, generateStarts(64)
	return d
}

// newOneStepGrid has about the given number of runs, of 100 settings.
func newOneStepGrid(runs int) descentGrid {
	return descentGrid{
		c1:      []float64{1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05, 0.1},
		rho:     []float64{0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7},
		maxIter: []int{64}, starts: generateStarts(max(1, runs/100)), maxSteps: 1,
	}
}

func generateStarts(n int) [][2]float64 {
	starts, random := make([][2]float64, n), rand.New(rand.NewPCG(1, 2))
	for i := range starts {
		starts[i] = [2]float64{4*random.Float64() - 2, 4*random.Float64() - 2}
	}
	return starts
}

// formatRandomPoints is a value of initial_points that stepsweep samples itself.
func formatRandomPoints(n int) string {
	return fmt.Sprintf("initial_points = { random = %d, low = -2, high = 2, seed = 1 }", max(1, n))
}

// formatStudyGrid is a grid as a user would write it, with about the given number of runs.
func formatStudyGrid(runs int) string {
	return `problem = ["rosenbrock", "beale"]
method = ["steepest", "bfgs", "lbfgs", "newton"]
c1 = { from = 1e-4, to = 0.1, count = 5, log = true }
c2 = [0.3, 0.5, 0.7, 0.8, 0.9]
rho = [0.3, 0.4, 0.5, 0.6, 0.7]
max_steps = 30
` + formatRandomPoints(runs/1000)
}
