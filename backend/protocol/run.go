package protocol

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/backend/external"
	"github.com/stepsweep/stepsweep/backend/inference"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
)

// A Run turns the events of one solver call into steps and a result.
type Run struct {
	// Start is x0, or else the first point that was evaluated. It is nil until one is known.
	Start []float64
	// Bounded means that the gradient need not vanish at the minimum.
	Bounded bool

	setting     *record.Setting
	tracker     *inference.Tracker
	latestPoint []float64
	isFloat32   bool // the objective receives x rounded to float32
}

// NewRun begins a run of setting from start, which may be nil.
func NewRun(setting *record.Setting, start []float64) *Run {
	isFloat32 := setting.Solver == external.SciPy && external.DecodeOptions(setting)["dtype"] == "float32"
	return &Run{Start: start, setting: setting, tracker: inference.NewTracker(external.GetSearch(setting)), isFloat32: isFloat32}
}

// roundIterate rounds a reported x in place, to the point that the objective received. Given a
// float32 start, L-BFGS-B iterates in float64 and rounds only the points that it evaluates.
func (r *Run) roundIterate(x []float64) []float64 {
	for i := 0; r.isFloat32 && i < len(x); i++ {
		x[i] = float64(float32(x[i]))
	}
	return x
}

// CheckVector returns an error unless the member key is absent or has the run's dimension.
func (r *Run) CheckVector(key string, vector []float64) error {
	switch {
	case vector == nil:
	case len(vector) == 0:
		return fmt.Errorf("%q is empty", key)
	case r.Start != nil && len(vector) != len(r.Start):
		return fmt.Errorf("%q has length %d, but the run's start has length %d", key, len(vector), len(r.Start))
	}
	return nil
}

// AddEvaluation adds an event with f, g or both. Without x, it refers to the latest point.
// probeCount is the number of evaluations of f from which g was approximated, or 0.
func (r *Run) AddEvaluation(event *Event, probeCount int) error {
	if err := r.CheckVector("x", event.X); err != nil {
		return err
	}
	if event.X != nil {
		r.latestPoint = event.X
	}
	if r.Start == nil {
		r.Start = r.latestPoint
	}
	if len(event.G) != len(r.Start) && len(event.G) <= 1 && event.F.IsSet && !numeric.IsFinite(event.F.Value) {
		event.G = nil // outside the domain, the gradient may be a placeholder
	}
	switch err := r.CheckVector("g", event.G); {
	case r.latestPoint == nil:
		return errors.New(`it has no "x"`)
	case err != nil:
		return err
	case !event.F.IsSet && event.G == nil:
		return errors.New(`it has neither "f" nor "g"`)
	}
	r.tracker.AddEvaluation(inference.Evaluation{
		X: r.latestPoint, G: event.G, F: event.F.Value, HasF: event.F.IsSet, Alpha: getAlpha(event), ProbeCount: probeCount,
	})
	return nil
}

// AddStep adds a step event.
func (r *Run) AddStep(event *Event) error {
	if event.AtLatest.Value {
		event.X = r.latestPoint
	}
	err := r.CheckVector("x", event.X)
	if err == nil {
		r.tracker.AddStep(r.roundIterate(event.X), getAlpha(event))
	}
	return err
}

func getAlpha(event *Event) float64 {
	if alpha := event.Alpha.Value; alpha > 0 && numeric.IsFinite(alpha) {
		return alpha
	}
	return 0
}

// Outcomes lists the outcomes that a solver may report.
var Outcomes = []record.Outcome{
	record.Converged, record.Stalled, record.MaxSteps, record.MaxEvals, record.Timeout, record.SearchFailed, record.Diverged,
	record.NotMinimum, record.BadStart, record.Error, record.Unknown,
}

// CheckEnd returns an error if an end event is invalid.
func (r *Run) CheckEnd(end *Event) error {
	if end.Outcome != "" && !slices.Contains(Outcomes, record.Outcome(end.Outcome)) {
		return fmt.Errorf(`"outcome" is %.40q, but must be one of %v`, end.Outcome, Outcomes)
	}
	return r.CheckVector("x", end.X)
}

// Finish ends the run with an event that CheckEnd accepts, and sends the steps to sink, which may be nil.
func (r *Run) Finish(end *Event, sink record.StepSink) inference.Summary {
	outcome := record.Outcome(end.Outcome)
	isInterrupted := outcome == record.Error || outcome == record.Timeout || outcome == record.MaxEvals && end.X == nil
	summary := r.tracker.Finish(r.roundIterate(end.X), isInterrupted, sink)
	result := &summary.Result
	if result.X == nil {
		result.X = r.Start
	}
	if math.IsNaN(result.FFinal) && end.F.IsSet {
		result.FFinal = end.F.Value
	}
	if unreported := int(end.FEvals.Value) - result.FEvals; unreported > 0 && end.FEvals.Value < 1e15 {
		result.FEvals, result.DifferenceEvals = result.FEvals+unreported, result.DifferenceEvals+unreported
	}
	if end.HEvals.Value > 0 && end.HEvals.Value < 1e15 {
		result.HEvals = int(end.HEvals.Value)
	}
	result.Outcome, result.Message = outcome, string(end.Message)
	if !isInterrupted {
		r.classifyResult(&summary, end)
		estimateScaling(&summary)
	}
	return summary
}
