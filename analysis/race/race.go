// Package race defines the record of a tune: its incumbents, its winner, and the winner's
// validation. The tuner stores it as JSON with its sweep.
package race

import (
	"context"
	"encoding/json"
	"fmt"
	"math"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
)

// A Race is the state of a tune. A setting is a map from parameter to value, as in the runs view.
type Race struct {
	Winner      map[string]any `json:"winner"`      // the default if no run converged
	Evaluations int64          `json:"evaluations"` // f_evals + g_evals of the search and the validation
	Verdict     Verdict        `json:"verdict"`
	Default     map[string]any `json:"default"`
	Grid        string         `json:"grid"`           // the winner as lines of a grid
	Code        string         `json:"code,omitempty"` // the winner in an external solver's own terms
	Validation  *Validation    `json:"validation,omitempty"`

	StopReason        StopReason `json:"stop_reason"`
	SearchEvaluations int64      `json:"search_evaluations"`
	// RepeatedEvaluations is the part of Evaluations in capped runs that a run with a higher limit replaced.
	RepeatedEvaluations int64    `json:"repeated_evaluations"`
	BudgetFraction      float64  `json:"budget_fraction,omitempty"` // the part of the budget used so far
	RunCount            int      `json:"runs"`
	CappedCount         int      `json:"capped_runs"`
	SettingCount        int      `json:"settings_tried"`
	InstanceCount       int      `json:"instances"` // on which the search has a run
	Keys                []string `json:"keys"`      // the axes of the search

	Incumbents []Entry `json:"incumbents"` // in order of time; the last is the winner
	Contenders []Entry `json:"contenders"` // the winner, then the best of the other settings
}

// An Entry is a setting with what the search now knows of it.
type Entry struct {
	Label   string         `json:"label"`
	Setting map[string]any `json:"setting"`
	// Evaluations is the search's total when the setting became the incumbent.
	Evaluations int64 `json:"since_evaluations,omitempty"`
	// Cost estimates the geometric mean of its evaluations over all instances, with a penalty for failures.
	Cost        float64 `json:"cost"`
	RunCount    int     `json:"runs"`
	FailedCount int     `json:"failed_runs"`
	CappedCount int     `json:"capped_runs"`
}

// A StopReason says why a search ended.
type StopReason string

// The stop reasons.
const (
	Unfinished    StopReason = ""
	Budget        StopReason = "budget"
	NoGain        StopReason = "no_gain" // further search is unlikely to find a better setting
	NoConvergence StopReason = "no_convergence"
)

// A Verdict is the recommendation of a tune.
type Verdict string

// The verdicts.
const (
	UseWinner   Verdict = "use_winner"
	KeepDefault Verdict = "keep_default"
	Unvalidated Verdict = "unvalidated" // the validation was skipped, or had too few starts
	NoWinner    Verdict = "no_winner"   // no run converged
)

// A Validation compares the winner with the default on starts that the search did not use.
type Validation struct {
	StartCount int   `json:"starts"`
	Winner     Tally `json:"winner"`
	Default    Tally `json:"default"`
	// CostRatio is the winner's cost over the default's, where both converged; nil if on no start.
	CostRatio *Ratio `json:"cost_ratio"`
}

// A Tally counts the validation runs of one setting.
type Tally struct {
	ConvergedCount int `json:"converged"`
	HigherCount    int `json:"higher_f"` // starts on which both converged, and this one at a higher f
}

// A Ratio is a geometric mean with its 95% interval. Low and High are 0 if the sample is too small.
type Ratio struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low,omitempty"`
	High  float64 `json:"high,omitempty"`
}

// ReadRace returns the race of a sweep, or an input error if it has none.
func ReadRace(ctx context.Context, db *store.Reader, sweepID int64) (*Race, error) {
	text, err := db.ReadRace(ctx, sweepID)
	if err != nil {
		return nil, err
	}
	if text == "" {
		return nil, input.Errorf("the selected sweep has no race; select one that `sweep tune` recorded, with -sweep")
	}
	var race Race
	if err := json.Unmarshal([]byte(text), &race); err != nil {
		return nil, fmt.Errorf("the race of sweep %d is corrupt: %w", sweepID, err)
	}
	return &race, nil
}

// EndsHigher reports whether the winner ended at a higher f than the default significantly more
// often than the reverse, by a one-sided sign test at about 5%.
func (v *Validation) EndsHigher() bool {
	excess := float64(v.Winner.HigherCount - v.Default.HigherCount)
	return excess > 1.645*math.Sqrt(float64(v.Winner.HigherCount+v.Default.HigherCount))
}
