package experiment

import (
	"cmp"
	"context"
	"slices"

	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// A Merge specifies the databases to combine.
type Merge struct {
	Files []string
	DB    string // default DefaultDB
	// KeepStored merges a file even if some of its results conflict with stored ones, which are kept.
	KeepStored bool

	// OnFile receives the result for each file. A file with an error has not changed DB.
	OnFile func(file string, summary store.MergeSummary, err error)
	Note   func(string) // optional
}

// MergeFiles merges each file atomically, and returns the sweeps of the merged files.
// Its error concerns DB only: a file that cannot be merged does not stop the others.
func (m Merge) MergeFiles(ctx context.Context) (sweeps []store.Sweep, err error) {
	db := &database{path: m.DB, note: m.Note}
	for _, file := range m.Files {
		var summary store.MergeSummary
		source, fileErr := store.OpenSource(ctx, file, db.getPath())
		if fileErr == nil {
			if db.writer == nil { // DB is created only if there is something to merge
				if err := db.openWriter(ctx, true); err != nil {
					source.Close()
					return nil, err
				}
				defer func() { err = cmp.Or(err, db.closeWriter()) }()
			}
			summary, fileErr = db.writer.MergeSource(ctx, source, m.KeepStored)
			source.Close()
		}
		if fileErr != nil && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if m.OnFile(file, summary, fileErr); fileErr != nil {
			continue
		}
		for _, sweep := range summary.Sweeps {
			sweeps = append(slices.DeleteFunc(sweeps, func(other store.Sweep) bool { return other.ID == sweep.ID }), sweep)
		}
	}
	// Each of the remaining steps scans DB, so they run once and not for each file.
	for i := range sweeps {
		if sweeps[i].Status == store.Partial {
			if err := db.writer.SetStatus(ctx, &sweeps[i], store.Partial); err != nil {
				return nil, err
			}
		}
	}
	if db.writer != nil {
		db.deleteUnusedTraces(ctx)
	}
	return sweeps, nil
}

// A Coverage counts the completed runs of a sweep. A run that ended in an error is not complete.
type Coverage struct {
	Done int64
	// The shards with no completed run, and those with only some.
	Missing, Unfinished []int
}

// ComputeCoverage returns the coverage of a sweep at a depth, for its most recent number of shards.
func ComputeCoverage(ctx context.Context, db *store.Reader, sweep store.Sweep, depth record.Depth) (c Coverage, err error) {
	shardCount := max(sweep.Shards, 1)
	doneCounts, sizes := make([]int64, shardCount+1), make([]int64, shardCount+1)
	err = db.VisitCompletedCells(ctx, sweep.ID, depth, func(cell int64) {
		doneCounts[ShardOf(cell, sweep.Cells, shardCount)]++
		c.Done++
	})
	if err != nil || c.Done == sweep.Cells || sweep.Shards == 0 {
		return c, err
	}
	for cell := range sweep.Cells {
		sizes[ShardOf(cell, sweep.Cells, shardCount)]++
	}
	for i := range sizes {
		switch doneCounts[i] {
		case sizes[i]:
		case 0:
			c.Missing = append(c.Missing, i)
		default:
			c.Unfinished = append(c.Unfinished, i)
		}
	}
	return c, nil
}
