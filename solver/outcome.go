package solver

import "github.com/stepsweep/stepsweep/record"

// An Outcome classifies how a run terminated.
type Outcome = record.Outcome

// The outcomes of the first release, for programs that name them through this package.
const (
	Converged    = record.Converged
	Stalled      = record.Stalled
	MaxSteps     = record.MaxSteps
	MaxEvals     = record.MaxEvals
	Timeout      = record.Timeout
	SearchFailed = record.SearchFailed
	Diverged     = record.Diverged
	BadStart     = record.BadStart
	Error        = record.Error
)
