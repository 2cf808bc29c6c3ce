// Package health classifies rejection rates against a band and pools the counts of runs.
package health

import (
	"context"
	"fmt"
	"math"

	"github.com/stepsweep/stepsweep/analysis/internal/collection"
	"github.com/stepsweep/stepsweep/store"

	"github.com/stepsweep/stepsweep/internal/input"
)

// The values of the health column.
const (
	Low     = "low"
	Healthy = "healthy"
	High    = "high"
)

// A Band is the range of rejection rates that is not flagged, bounds included.
type Band struct{ Low, High float64 }

// DefaultBand is the band of the health column.
var DefaultBand = Band{0.10, 0.30}

// Validate returns an input error unless 0 ≤ Low ≤ High ≤ 1.
func (b Band) Validate() error {
	if 0 <= b.Low && b.Low <= b.High && b.High <= 1 {
		return nil
	}
	return input.Errorf("the band from %v to %v is not a range of rates; -low and -high need "+
		"0 ≤ low ≤ high ≤ 1, as in -low 0.1 -high 0.3", b.Low, b.High)
}

// ClassifyRate returns Low, Healthy or High, or "" for NaN.
func (b Band) ClassifyRate(rate float64) string {
	switch {
	case math.IsNaN(rate):
		return ""
	case rate < b.Low:
		return Low
	case rate > b.High:
		return High
	}
	return Healthy
}

func (b Band) String() string { return fmt.Sprintf("%.4g–%.4g%%", 100*b.Low, 100*b.High) }

// A RunCounts pools the counts of some runs.
type RunCounts struct {
	Runs, Converged    int64
	Unknown            int64 // runs whose solver reported no outcome
	Low, Healthy, High int64 // runs by health; one with no rate is in none of them
	Trials, Rejected   int64 // of the runs that have a rate
}

// GetRejectionRate is the pooled rejection rate, NaN if no run has one.
func (t RunCounts) GetRejectionRate() float64 { return float64(t.Rejected) / float64(t.Trials) }

// CountOutsideBand counts the runs outside the band.
func (t RunCounts) CountOutsideBand() int64 { return t.Low + t.High }

// CountFailed counts the runs that are known not to have converged.
func (t RunCounts) CountFailed() int64 { return t.Runs - t.Converged - t.Unknown }

// AddCounts adds other to t.
func (t *RunCounts) AddCounts(other RunCounts) {
	t.Runs += other.Runs
	t.Converged += other.Converged
	t.Unknown += other.Unknown
	t.Low += other.Low
	t.Healthy += other.Healthy
	t.High += other.High
	t.Trials += other.Trials
	t.Rejected += other.Rejected
}

// CountRun returns the counts of one run. trials is 0 if it has no rate.
func (b Band) CountRun(trials, rejected int64, converged bool) RunCounts {
	t := RunCounts{Runs: 1, Converged: collection.BoolToInt(converged)}
	if trials > 0 {
		t.Trials, t.Rejected = trials, rejected
		rate := t.GetRejectionRate()
		t.Low, t.High = collection.BoolToInt(rate < b.Low), collection.BoolToInt(rate > b.High)
		t.Healthy = 1 - t.Low - t.High
	}
	return t
}

// ApplyTo returns runs with the column health computed for the band.
func (b Band) ApplyTo(ctx context.Context, db *store.Reader, runs store.Selection) (store.Selection, error) {
	if err := b.Validate(); err != nil || b == DefaultBand {
		return runs, err
	}
	return db.SetHealthBand(ctx, runs, b.Low, b.High)
}
