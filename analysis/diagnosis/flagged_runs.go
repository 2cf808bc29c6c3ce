package diagnosis

import (
	"context"
	"iter"

	"github.com/stepsweep/stepsweep/store"
)

// A FlaggedRun is one run of a finding.
type FlaggedRun struct {
	Run      store.Run
	Health   string // for the band of the diagnosis
	Finding  *Finding
	Evidence string
}

// StreamFlaggedRuns streams the runs of all findings, in the order of their ids.
func (d *Diagnosis) StreamFlaggedRuns(ctx context.Context, db *store.Reader) iter.Seq2[FlaggedRun, error] {
	runs := d.runs.And(buildRuleIndexSQL(d.Band) + " >= 0")
	return func(yield func(FlaggedRun, error) bool) {
		findings := map[int64]*Finding{}
		err := db.ScanRuns(ctx, runs, newRunScanner(runs, d.Band, nil, func(r *runRecord) { findings[r.id] = d.getFinding(r.findingKey) }))
		if err != nil {
			yield(FlaggedRun{}, err)
			return
		}
		for run, err := range db.Runs(ctx, runs) {
			if err != nil {
				yield(FlaggedRun{}, err)
				return
			}
			f := findings[run.ID] // nil for a run that was stored after the diagnosis
			if f != nil && !yield(FlaggedRun{run, d.Band.ClassifyRate(run.RejectionRate), f, rules[f.key.ruleIndex].formatEvidence(d.newDiagnosedRun(run))}, nil) {
				return
			}
		}
	}
}
