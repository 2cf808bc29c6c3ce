// Package linesearch picks a step length along one direction. Each search sees only
// φ(α) = f(x + αd), through a Probe that counts and records every trial.
package linesearch

import "github.com/stepsweep/stepsweep/record"

// A Trial is one α that a search tried.
type Trial = record.Trial

// A Verdict classifies a Trial.
type Verdict = record.Verdict

// The verdicts, under their released names.
const (
	Accepted  = record.Accepted
	TooLong   = record.ArmijoFailed
	Curvature = record.CurvatureFailed
	Nonfinite = record.Nonfinite
	Probed    = record.Probed
)
