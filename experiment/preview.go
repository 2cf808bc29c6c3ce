package experiment

import (
	"context"
	"errors"

	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/store"
)

// A Preview reports what Run would do.
type Preview struct {
	Plan *grid.Plan // closed
	// Of RunCount in the shard, StoredCount are in the database, and PendingCount would be executed.
	RunCount, StoredCount, PendingCount int64
	// Cost covers those pending runs whose problems have stored runs.
	Cost CostEstimate
}

// A CostEstimate extrapolates the mean cost of each problem's stored runs.
type CostEstimate struct {
	RunCount, SampleSize int64   // the runs that it covers, and the stored runs that it rests on
	Seconds, Evaluations float64 // summed over the runs that it covers
}

// DryRun validates a sweep, counts its runs and estimates their cost. It writes nothing.
func DryRun(ctx context.Context, s Sweep) (Preview, error) {
	plan, err := s.BuildPlan(ctx)
	if err != nil {
		return Preview{}, err
	}
	plan.Close()
	cells, err := newCellSet(ctx, plan, s.Shard)
	if err != nil {
		return Preview{}, err
	}
	p := Preview{Plan: plan, RunCount: cells.countCells(), PendingCount: cells.countCells()}
	db, err := store.Open(ctx, s.getDatabasePath())
	if errors.Is(err, store.ErrEmpty) {
		return p, nil
	} else if err != nil {
		return p, err
	}
	defer db.Close()
	missing := cellSet{plan, cells.bits.Clone()}
	if err := missing.removeStored(ctx, db, plan.Record, nil); err != nil {
		return p, err
	}
	if p.StoredCount = p.RunCount - missing.countCells(); !s.Rerun {
		cells = missing
	}
	p.PendingCount = cells.countCells()
	p.Cost, err = estimateCost(ctx, db, cells)
	return p, err
}

func estimateCost(ctx context.Context, db *store.Reader, cells cellSet) (cost CostEstimate, err error) {
	for _, problem := range cells.plan.Problems {
		var runCount int64
		for first, end := range problem.IterateCellRanges() {
			runCount += int64(cells.bits.OnesBetween(uint(first), uint(end)))
		}
		if runCount == 0 {
			continue
		}
		sampleSize, seconds, evaluations, err := db.ReadMeanCost(ctx, problem.Row.Key)
		if err != nil {
			return cost, err
		}
		if sampleSize > 0 {
			cost.RunCount += runCount
			cost.SampleSize += sampleSize
			cost.Seconds += seconds * float64(runCount)
			cost.Evaluations += evaluations * float64(runCount)
		}
	}
	return cost, nil
}
