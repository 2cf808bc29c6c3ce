package record

// MaxTrialCount is the largest value of max_iter.
const MaxTrialCount = 100_000

// A Step is one line search along one direction.
type Step struct {
	Alpha       float64 // the accepted step size; NaN if the search failed
	Slope       float64 // g·d before the step
	F           float64 // f after the step
	GradNorm    float64 // ‖g‖₂ after the step
	Length      float64 // ‖Δx‖₂; set only if Result.AlphaRelative
	FEvals      int
	GEvals      int
	HitMaxIter  bool
	HitRounding bool // the search ended because no further α could change x or f
	Interrupted bool // the run ended during the search
	Fallback    bool // the direction was −g instead of the method's own
	Trials      []Trial
	X           []float64 // x after the step

	// OriginNorm is ‖x‖₂ before the step, and DirectionNorm is ‖d‖₂. They are read only if
	// IsSuspect, to test for a contradiction. A DirectionNorm of 0 skips that test.
	OriginNorm, DirectionNorm float64
}

// IsSuspect reports whether the search failed, or shortened its first trial by over 1e5.
func (s *Step) IsSuspect() bool { return !(s.Alpha >= 1e-5*s.Trials[0].Alpha) }

// A StepSink receives each step of a run when the step ends.
type StepSink interface {
	// RecordStep must not retain the step or its slices, which the caller reuses.
	RecordStep(*Step)
}

// A Trial is one α that a line search evaluated.
type Trial struct {
	Alpha    float64
	Value    float64 // φ(α) = f(x + αd)
	Slope    float64 // φ′(α), if HasSlope
	HasSlope bool
	Verdict  Verdict
}

// Passed reports whether the trial is finite and did not fail the sufficient decrease test.
func (t Trial) Passed() bool { return !t.Verdict.Rejected() }

// A Verdict classifies a trial.
type Verdict uint8

// The verdicts.
const (
	Accepted        Verdict = iota
	ArmijoFailed            // failed the sufficient decrease test
	CurvatureFailed         // passed the sufficient decrease test, but was not accepted
	Nonfinite               // φ(α) or φ′(α) is NaN or infinite
	Probed                  // evaluated by a search that has no decrease test
)

// String returns the verdict as the trials view spells it.
func (v Verdict) String() string {
	return [...]string{"accepted", "armijo", "curvature", "nonfinite", "probe"}[v]
}

// Rejected reports whether the verdict counts towards the rejection rate.
func (v Verdict) Rejected() bool { return v == ArmijoFailed || v == Nonfinite }
