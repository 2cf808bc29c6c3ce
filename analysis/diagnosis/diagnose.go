// Package diagnosis assigns a cause to each flagged run and proposes remedies for each cause.
package diagnosis

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// A Diagnosis describes a selection of runs. A run is flagged if it is outside the band, did not
// converge to a minimum, or often fell back to −g. Each flagged run is in exactly one finding.
type Diagnosis struct {
	Band health.Band
	health.RunCounts
	CappedCount    int64          // runs that a tuner stopped, which are in no other count
	Example        int64          // the lowest run id
	Outcomes       []OutcomeCount // most frequent first
	Findings       []Finding      // worst first
	GradientFaults []store.GradientFinding

	runs     store.Selection
	problems map[int64]store.ProblemTraits
}

// An OutcomeCount is the number of runs with one outcome.
type OutcomeCount struct {
	Outcome  record.Outcome
	RunCount int64
}

// Diagnose finds the cause of every flagged run. It reads neither steps nor trials, and executes nothing.
func Diagnose(ctx context.Context, db *store.Reader, runs store.Selection, band health.Band) (*Diagnosis, error) {
	a := NewAccumulator(runs, band)
	if err := db.ScanRuns(ctx, runs, a.NewScanner()); err != nil {
		return nil, err
	}
	return a.BuildDiagnosis(ctx, db)
}

// DiagnoseRun returns the finding for one run, or nil if it is not flagged.
func DiagnoseRun(ctx context.Context, db *store.Reader, runID int64, band health.Band) (*Finding, error) {
	d, err := Diagnose(ctx, db, store.Selection{Where: fmt.Sprint("run_id = ", runID)}, band)
	if err != nil || len(d.Findings) == 0 {
		return nil, err
	}
	return &d.Findings[0], nil
}

// An Accumulator builds a Diagnosis from a scan that it may share with other scanners.
type Accumulator struct {
	runs     store.Selection
	band     health.Band
	totals   Diagnosis
	outcomes map[record.Outcome]int64
	findings map[findingKey]*findingStats
}

// NewAccumulator returns an Accumulator for a scan of runs.
func NewAccumulator(runs store.Selection, band health.Band) *Accumulator {
	return &Accumulator{runs: runs, band: band, outcomes: map[record.Outcome]int64{}, findings: map[findingKey]*findingStats{}}
}

// NewScanner returns the scanner to pass to ScanRuns.
func (a *Accumulator) NewScanner() store.RunScanner {
	return newRunScanner(a.runs, a.band, nil, a.addRun)
}

func (a *Accumulator) addRun(r *runRecord) {
	if r.ruleIndex == capped {
		a.totals.CappedCount++
		return
	}
	counts := r.getCounts(a.band)
	a.totals.AddCounts(counts)
	a.totals.Example = cmp.Or(a.totals.Example, r.id)
	a.outcomes[r.outcome]++
	if r.ruleIndex == unflagged {
		return
	}
	stats := a.findings[r.findingKey]
	if stats == nil {
		stats = &findingStats{settingIDs: map[int64]bool{}}
		a.findings[r.findingKey] = stats
	}
	stats.addRun(r, counts)
}

// BuildDiagnosis returns the result, after the scan.
func (a *Accumulator) BuildDiagnosis(ctx context.Context, db *store.Reader) (*Diagnosis, error) {
	d := &a.totals
	d.Band, d.runs = a.band, a.runs
	for _, outcome := range slices.Sorted(maps.Keys(a.outcomes)) {
		d.Outcomes = append(d.Outcomes, OutcomeCount{outcome, a.outcomes[outcome]})
	}
	slices.SortStableFunc(d.Outcomes, func(x, y OutcomeCount) int { return cmp.Compare(y.RunCount, x.RunCount) })
	sweeps, err := db.Sweeps(ctx)
	if err != nil {
		return nil, err
	}
	if d.problems, err = db.ReadProblemTraits(ctx); err != nil {
		return nil, err
	}
	for key := range a.findings {
		finding, err := a.buildFinding(ctx, db, d, key, sweeps)
		if err != nil {
			return nil, err
		}
		d.Findings = append(d.Findings, finding)
	}
	slices.SortFunc(d.Findings, compareFindings)
	d.GradientFaults, err = db.ListGradientFaults(ctx, a.runs.Sweep)
	return d, err
}

// getFinding returns the finding with a key, or nil.
func (d *Diagnosis) getFinding(key findingKey) *Finding {
	if i := slices.IndexFunc(d.Findings, func(f Finding) bool { return f.key == key }); i >= 0 {
		return &d.Findings[i]
	}
	return nil
}
