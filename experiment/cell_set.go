package experiment

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// A cellSet is a subset of the cells of a plan.
type cellSet struct {
	plan *grid.Plan
	bits *bitset.BitSet
}

// newCellSet returns the cells of one shard of a plan.
func newCellSet(ctx context.Context, plan *grid.Plan, shard Shard) (cellSet, error) {
	c := cellSet{plan, bitset.New(uint(plan.RunCount))}
	if shard != (Shard{}) && !shard.isValid() {
		return c, newShardError(shard.String())
	}
	for cell := range plan.RunCount {
		if cell%(1<<20) == 0 && ctx.Err() != nil {
			return c, ctx.Err()
		}
		if shard.Count <= 1 || ShardOf(cell, plan.RunCount, shard.Count) == shard.Index {
			c.bits.Set(uint(cell))
		}
	}
	return c, nil
}

func (c cellSet) removeCell(cell int64) { c.bits.Clear(uint(cell)) }
func (c cellSet) countCells() int64     { return int64(c.bits.Count()) }

func (c cellSet) iterateCells(yield func(int64) bool) {
	for cell, ok := c.bits.NextSet(0); ok && yield(int64(cell)); cell, ok = c.bits.NextSet(cell + 1) {
	}
}

func (c cellSet) iterateBalanced(yield func(int64) bool) {
	c.plan.IterateBalanced(func(cell int64) bool { return !c.bits.Test(uint(cell)) || yield(cell) })
}

// iterateShuffled shuffles the cells within windows, which are short enough for their shared
// evaluations to stay in the cache.
func (c cellSet) iterateShuffled(yield func(int64) bool) {
	random, window := rand.New(rand.NewPCG(1, 1)), make([]uint, 512)
	for last, cells := c.bits.NextSetMany(0, window); len(cells) > 0; last, cells = c.bits.NextSetMany(last+1, window) {
		for _, i := range random.Perm(len(cells)) {
			if !yield(int64(cells[i])) {
				return
			}
		}
	}
}

// removeStored removes the cells whose runs are stored to at least depth. It passes the runs that
// only other sweeps have to addMembers, if that is not nil.
func (c cellSet) removeStored(ctx context.Context, db *store.Reader, depth record.Depth, addMembers func([]store.Member) error) error {
	const lookupBatchSize = 1 << 15
	sweeps, err := db.Sweeps(ctx)
	if err != nil {
		return err
	}
	fingerprint := c.plan.ComputeFingerprint()
	if i := slices.IndexFunc(sweeps, func(s store.Sweep) bool { return bytes.Equal(s.Fingerprint, fingerprint) }); i >= 0 {
		if err := db.VisitCompletedCells(ctx, sweeps[i].ID, depth, c.removeCell); err != nil {
			return err
		}
		sweeps = slices.Delete(sweeps, i, i+1)
	}
	if len(sweeps) == 0 {
		return nil
	}
	var lookups []store.RunLookup
	flushLookups := func() error {
		members, err := db.FindStoredRuns(ctx, lookups, depth)
		for _, member := range members {
			c.removeCell(member.Cell)
		}
		if lookups = lookups[:0]; err != nil || len(members) == 0 || addMembers == nil {
			return err
		}
		return addMembers(members)
	}
	for job := range c.plan.ExpandCells(c.iterateCells) {
		lookups = append(lookups, store.RunLookup{Cell: job.Index, Start: job.Start.Key, Setting: job.Setting.Key})
		if len(lookups) == lookupBatchSize {
			if err := flushLookups(); err != nil {
				return err
			}
		}
	}
	return flushLookups()
}

// removeStoredInFile is removeStored at the plan's depth, for a database that need not exist.
func (c cellSet) removeStoredInFile(ctx context.Context, path string) error {
	db, err := store.Open(ctx, path)
	if errors.Is(err, store.ErrEmpty) {
		return nil
	} else if err != nil {
		return err
	}
	defer db.Close()
	return c.removeStored(ctx, db, c.plan.Record, nil)
}

// findStoredDepths returns a function that gives the depth at which to rerun a cell: that of the
// plan, or that of the stored run if it is greater.
func (c cellSet) findStoredDepths(ctx context.Context, db *store.Reader) (getDepth func(cell int64) record.Depth, err error) {
	var shallower []cellSet // for each depth above the plan's, the cells that are not stored so deeply
	for depth := c.plan.Record + 1; depth <= record.DepthTrials && err == nil; depth++ {
		shallower = append(shallower, cellSet{c.plan, c.bits.Clone()})
		err = shallower[len(shallower)-1].removeStored(ctx, db, depth, nil)
	}
	return func(cell int64) record.Depth {
		depth := c.plan.Record
		for _, cells := range shallower {
			if !cells.bits.Test(uint(cell)) {
				depth++
			}
		}
		return depth
	}, err
}
