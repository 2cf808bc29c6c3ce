package record

// A Result is the summary of a run.
type Result struct {
	Outcome    Outcome
	StopReason StopReason
	Message    string // details of the outcome for people to read; may be empty

	HasDecreaseTest bool // the search rejects trials, so the run has a rejection rate
	AlphaRelative   bool // each α is relative to the first trial of its step

	FStart, FFinal, GradNorm float64 // NaN where never computed
	ExactFStart              float64 // FStart without added noise
	X                        []float64

	FEvals, GEvals, HEvals int
	DifferenceEvals        int // those of FEvals and GEvals that finite differences requested

	SkippedUpdates, Restarts, HessianShifts int

	Steps, Trials, Rejected int
	BacktrackedSteps        int // steps whose first trial was rejected
	MaxIterHits, Fallbacks  int
	Counters
	Evidence
}

// Counters summarizes the trials of a run, so that a diagnosis never has to read them.
type Counters struct {
	NonfiniteTrials int
	FailedSearches  int
	FirstAccepted   int // steps that accepted their first trial
	// ShortSteps counts first trials that were far too short: the search accepted over twice
	// that α, or accepted it with over 90% of the predicted decrease.
	ShortSteps int
	TinySteps  int // steps with α < 0.01
	// Contradictions counts searches whose shortest trials show that f does not follow the slope,
	// by more than curvature or rounding error can explain.
	Contradictions int
	// RoundedSearches counts searches that ended because no further α could change x or f.
	RoundedSearches int

	MeanAlpha float64 // over the successful searches; NaN if there is none
	// ReachedAlpha is the shortest α of the worst search that failed at max_iter, and NeededIter
	// an estimate of the max_iter that it needed. They are NaN and 0 if no search failed there.
	ReachedAlpha float64
	NeededIter   int
}
