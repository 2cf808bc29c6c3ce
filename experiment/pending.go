package experiment

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/gob"
	"io"

	"github.com/bits-and-blooms/bitset"

	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
)

// PendingCells holds the cells of a grid that a database lacks, for other machines to execute.
type PendingCells struct {
	Fingerprint []byte // of the plan
	Cells       *bitset.BitSet
}

// FindPendingCells finds the cells of a plan that a database lacks. It starts no program and writes nothing.
func FindPendingCells(ctx context.Context, db string, plan *grid.Plan) (*PendingCells, error) {
	cells, err := newCellSet(ctx, plan, Shard{})
	if err != nil {
		return nil, err
	}
	return &PendingCells{plan.ComputeFingerprint(), cells.bits}, cells.removeStoredInFile(ctx, db)
}

// ReserveSweep is like FindPendingCells, but also registers the sweep in its database, with the
// stored runs that it reuses.
func ReserveSweep(ctx context.Context, sweep Sweep, plan *grid.Plan) (_ *PendingCells, err error) {
	s := newSweepState(sweep, plan)
	s.isRemote = true
	cells, err := newCellSet(ctx, plan, Shard{})
	if err == nil {
		err = s.openWriter(ctx, true)
	}
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, s.closeWriter()) }()
	if _, err = s.beginGrid(ctx, cells); err == nil && cells.bits.None() {
		err = s.writer.SetStatus(ctx, &s.summary.Sweep, store.Finished)
	}
	return &PendingCells{plan.ComputeFingerprint(), cells.bits}, err
}

// CountRuns returns the number of pending cells.
func (p *PendingCells) CountRuns() int64 { return int64(p.Cells.Count()) }

// ListShards returns the indexes of the shards, out of shardCount, that have a pending cell.
func (p *PendingCells) ListShards(shardCount int) (indexes []int) {
	shards := bitset.New(uint(shardCount))
	for cell := range p.Cells.EachSet() {
		shards.Set(uint(ShardOf(int64(cell), int64(p.Cells.Len()), shardCount)))
	}
	for index := range shards.EachSet() {
		indexes = append(indexes, int(index))
	}
	return indexes
}

// Save writes what LoadPendingCells reads.
func (p *PendingCells) Save(w io.Writer) error {
	compressor := gzip.NewWriter(w)
	return cmp.Or(gob.NewEncoder(compressor).Encode(p), compressor.Close())
}

// LoadPendingCells reads what Save wrote.
func LoadPendingCells(r io.Reader) (*PendingCells, error) {
	decompressor, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	var pending PendingCells
	return &pending, gob.NewDecoder(decompressor).Decode(&pending)
}

// restrictCells removes from cells those that are not pending. A nil p removes none.
func (p *PendingCells) restrictCells(cells cellSet) error {
	if p == nil {
		return nil
	}
	if !bytes.Equal(p.Fingerprint, cells.plan.ComputeFingerprint()) {
		return input.Errorf("the grid's data, starts or scripts, or the solver's version, have changed since this sweep was submitted; " +
			"restore them and submit it again to finish it, or submit it as it is now for a new sweep")
	}
	cells.bits.InPlaceIntersection(p.Cells)
	return nil
}
