package solver

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver/linesearch"
)

// A run is the state of Minimize. Its buffers are pooled across runs.
type run struct {
	problem     *problems.Problem
	config      Config
	sink        record.StepSink
	result      record.Result
	accumulator record.Accumulator

	arena     arena
	evaluator evaluator
	searcher  linesearch.Searcher
	line
	direction       direction
	initialStepRule func(*run) float64 // nil if alpha_init is a number
	progress        progressMonitor

	start    []float64
	schedule verificationSchedule
	// gradientUnit is the unit of the absolute constants in a method: 1, or ‖g‖ at the start.
	gradientUnit float64

	step           record.Step // the step in progress, if searching
	searching      bool
	fEvals, gEvals int // the counts before that step

	moveCount int     // successful searches
	lastAlpha float64 // of the latest step that was not a fallback

	unscaled      bool // d is −g in a method whose directions normally carry curvature
	contradicted  bool // f has contradicted a slope, and has barely decreased since
	hasFailedHere bool // a search from this point has failed, and overwritten the previous point
}

var runPool = sync.Pool{New: func() any { return new(run) }}

// Minimize minimizes p from start, and sends each step to sink, which may be nil. A panic in the
// objective or the search becomes an outcome. If ctx ends, it returns promptly with an invalid result.
func Minimize(ctx context.Context, p *problems.Problem, objective *problems.Objective, start []float64, c *Config, sink record.StepSink) record.Result {
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(c.Timeout*float64(time.Second)))
		defer cancel()
	}
	r := runPool.Get().(*run)
	defer runPool.Put(r)
	r.problem, r.config, r.sink = p, *c, sink
	r.reset(ctx, objective, start)
	r.executeRun(ctx)
	if r.searching {
		r.recordStep()
	}
	r.result.FFinal, r.result.GradNorm, r.result.X = r.current.f, r.current.gradNorm, slices.Clone(r.current.x)
	return r.result
}

func (r *run) reset(ctx context.Context, objective *problems.Objective, start []float64) {
	nan := math.NaN()
	r.result = record.Result{FStart: nan, ExactFStart: nan, HasDecreaseTest: !r.config.Search.Untested}
	r.searching, r.contradicted, r.moveCount, r.lastAlpha = false, false, 0, 0
	r.start, r.schedule, r.gradientUnit = start, verificationSchedule{maxF: math.Inf(1), stepDelay: 1}, 1
	r.arena.reset()
	r.evaluator.reset(ctx, r, objective, start)
	r.accumulator = record.NewAccumulator(&r.result)
	r.accumulator.Rho, r.accumulator.Differenced = r.config.Rho, r.evaluator.formula != GradientExact
	r.accumulator.Precision = r.config.Precision
	r.line = line{
		eval: &r.evaluator, d: r.allocateVector(), savedGradient: r.allocateVector(),
		current: point{x: r.allocateVector(), g: r.allocateVector(), f: nan, gradNorm: nan},
		trial:   point{x: r.allocateVector(), g: r.allocateVector()},
	}
	if objective.BeginLine != nil && r.config.Noise == 0 && r.evaluator.formula == GradientExact {
		r.valueOnLine = objective.ValueOnLine
	}
	copy(r.current.x, start)
	r.searcher.Reset(r.config.Search, r.config.Options, &r.line)
	r.searcher.SetNumerics(r.config.Precision, r.config.NoSafeguards)
	r.initialStepRule = findInitialStepRule(r.config.AlphaInit)
}

// allocateVector returns one zero for each variable.
func (r *run) allocateVector() []float64 { return r.arena.allocateVector(r.problem.Dim) }

func (r *run) executeRun(ctx context.Context) {
	defer func() { r.handlePanic(ctx, recover()) }()
	if begin := r.evaluator.objective.BeginRun; begin != nil {
		begin(ctx)
	}
	if !r.evaluateStart() {
		return
	}
	reason := r.findStopReason()
	for r.direction = nil; reason == "" && r.result.Steps < r.config.MaxSteps; {
		if r.direction == nil {
			r.direction = r.config.Method.newDirection(r)
		}
		reason = r.executeIteration()
	}
	if r.result.Outcome = record.MaxSteps; reason != "" {
		r.terminate(reason)
	}
}

// handlePanic converts a recovered value into an outcome.
func (r *run) handlePanic(ctx context.Context, cause any) {
	if outcome, ok := cause.(haltSignal); ok {
		r.result.Outcome = record.Outcome(outcome)
	} else if cause != nil {
		r.result.Outcome, r.result.Message = record.Error, fmt.Sprint(cause)
		if err := ctx.Err(); err != nil {
			if r.result.Outcome = record.Timeout; r.result.Message == err.Error() {
				r.result.Message = "" // it would only repeat the outcome
			}
		}
	}
}

// evaluateStart reports whether f and g are finite at the start, and sets the outcome if not.
func (r *run) evaluateStart() bool {
	e, current, result := &r.evaluator, &r.current, &r.result
	e.countValue()
	result.ExactFStart = e.objective.Value(current.x)
	current.f = e.addNoise(result.ExactFStart)
	result.FStart = current.f
	if !numeric.IsFinite(current.f) {
		result.Outcome, result.StopReason, result.Message = record.BadStart, record.StopNonfiniteValue, "f is not finite at the start"
		return false
	}
	e.evaluateGradient(current.g, current.x, current.f)
	if current.gradNorm = norm(current.g); !numeric.IsFinite(current.gradNorm) {
		result.Outcome, result.StopReason, result.Message = record.BadStart, record.StopNonfiniteGradient, "the gradient is not finite at the start"
		return false
	}
	r.fEvals, r.gEvals = result.FEvals, result.GEvals
	if r.config.Verify != nil && !r.config.NoSafeguards && current.gradNorm > 0 {
		r.gradientUnit = current.gradNorm
	}
	r.progress.reset(current, &r.config)
	return true
}

// executeIteration steps along the method's direction, or along −g if that fails. It returns why the run
// must stop, or "".
func (r *run) executeIteration() record.StopReason {
	kind := r.direction.next(r.d, &r.current)
	r.unscaled, r.hasFailedHere = kind == unscaledGradient, false
	failure := r.executeSearch(false)
	// With one equation in one unknown, every descent direction is a multiple of −g.
	alongGradient := kind != ownDirection || r.problem.IsRootFinding && r.problem.Dim == 1 && failure != record.StopZeroSlope
	if r.config.NoSafeguards && failure == record.StopZeroSlope && kind == ownDirection && r.current.gradNorm > 0 {
		return record.StopNotDescent
	}
	if failure != "" && !alongGradient && !r.config.NoSafeguards {
		if r.result.Steps >= r.config.MaxSteps {
			return ""
		}
		r.direction.restart(&r.current)
		negate(r.d, r.current.g)
		r.unscaled, r.hasFailedHere = true, failure != record.StopZeroSlope
		failure = r.executeSearch(true)
	}
	if failure != "" {
		return failure
	}
	if !numeric.IsFinite(r.current.gradNorm) {
		return record.StopNonfiniteGradient
	}
	r.direction.update(&r.trial, &r.current)
	return r.findStopReason()
}

// executeSearch executes and records one line search, if d is a descent direction. It returns why x did
// not move, or "".
func (r *run) executeSearch(fallback bool) record.StopReason {
	s, f, slope := &r.step, r.current.f, dot(r.current.g, r.d)
	if math.IsInf(slope, -1) {
		if r.initialStepRule == nil || r.config.NoSafeguards { // normalizing d would change the meaning of a numeric alpha_init
			return record.StopSlopeOverflow
		}
		floats.Scale(1/norm(r.d), r.d)
		slope = dot(r.current.g, r.d)
	}
	// A published method with a fixed step does not test its direction.
	mayAscend := r.config.NoSafeguards && r.config.Search.Constant && slope > 0
	if !(slope < 0 || mayAscend) || !numeric.IsFinite(slope) {
		return record.StopZeroSlope
	}
	s.Alpha, s.Slope, s.Fallback, s.OriginNorm, s.DirectionNorm = math.NaN(), slope, fallback, 0, 0
	s.HitMaxIter, s.HitRounding, s.Interrupted = false, false, true
	first := r.computeInitialStep()
	r.beginSearch()
	r.searching = true
	taken, end := r.searcher.Search(f, slope, first)
	s.HitMaxIter, s.HitRounding, s.Interrupted = end == linesearch.Capped, end == linesearch.Rounded, false
	if s.HitMaxIter && r.config.NoSafeguards && !r.config.Search.Untested {
		taken = -1
	}
	if s.Trials = r.searcher.Trials(); taken >= 0 {
		s.Alpha = s.Trials[taken].Alpha
	}
	if len(s.Trials) > 0 && s.IsSuspect() {
		s.OriginNorm, s.DirectionNorm = norm(r.current.x), norm(r.d)
	}
	if taken >= 0 {
		if r.moveCount++; !fallback {
			r.lastAlpha = s.Alpha
		}
		r.acceptTrial(s.Alpha, s.Trials[taken].Value)
	}
	contradicted := r.recordStep()
	r.contradicted = contradicted || r.contradicted && (s.HitRounding || taken < 0 || f-r.current.f < 100*record.SignificantChange*math.Abs(f))
	if taken < 0 {
		return r.classifyFailure(contradicted)
	}
	return ""
}

// recordStep counts the step in progress and sends it to the sink, unless it has no trial.
// It reports whether f contradicted the slope.
func (r *run) recordStep() (contradicted bool) {
	s, result := &r.step, &r.result
	r.searching = false
	if s.Trials = r.searcher.Trials(); len(s.Trials) == 0 {
		return false
	}
	s.F, s.GradNorm, s.X = r.current.f, r.current.gradNorm, r.current.x
	s.FEvals, s.GEvals = result.FEvals-r.fEvals, result.GEvals-r.gEvals
	r.fEvals, r.gEvals = result.FEvals, result.GEvals
	contradicted = r.accumulator.AddStep(s)
	if r.sink != nil {
		r.sink.RecordStep(s)
	}
	return contradicted
}
