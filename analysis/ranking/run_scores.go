package ranking

import (
	"cmp"
	"context"
	"math"

	"github.com/stepsweep/stepsweep/analysis/scoring"
	"github.com/stepsweep/stepsweep/store"
)

// A RunScore is what a ranking uses of one run.
type RunScore struct {
	RunID          int64
	Solved, Capped bool
	Cost           int64   // weighted evaluations
	CostRatio      float64 // Cost over the lowest of the runs that solved the instance; NaN unless Solved
}

// ScoreRuns scores the selected runs against each other, in ascending order of run_id.
// A tolerance of 0 is scoring.DefaultTolerance.
func ScoreRuns(ctx context.Context, db *store.Reader, selection store.Selection, tolerance float64) ([]RunScore, error) {
	runs, err := scoring.NewRunSet(ctx, db)
	if err != nil {
		return nil, err
	}
	var runIDs []int64
	if err := db.ScanRuns(ctx, selection, runs.NewScanner(), store.NewRunIDScanner(&runIDs)); err != nil {
		return nil, err
	}
	s, err := scoreRunSet(ctx, db, runs, cmp.Or(tolerance, scoring.DefaultTolerance), Complete)
	if err != nil {
		return nil, err
	}
	scores := make([]RunScore, len(runIDs))
	for i, run := range s.Runs {
		if scores[i] = (RunScore{runIDs[i], run.Solved, run.Capped, run.Cost, math.NaN()}); run.Solved {
			scores[i].CostRatio = float64(run.Cost) / float64(s.instances[run.Instance].lowestCost)
		}
	}
	return scores, nil
}
