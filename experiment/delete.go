package experiment

import (
	"cmp"
	"context"
	"errors"

	"github.com/stepsweep/stepsweep/store"
)

// A Deletion is the result of DeleteSweep.
type Deletion struct {
	Sweep                     store.Sweep
	DeletedCount, SharedCount int64 // its runs that were deleted, and those that other sweeps contain
	BytesBefore, BytesAfter   int64 // the size of the database
}

// DeleteSweep deletes a sweep and all data that only it uses, and shrinks the database.
// note, if not nil, receives warnings.
func DeleteSweep(ctx context.Context, path, selector string, note func(string)) (d Deletion, err error) {
	db := &database{path: path, note: note}
	reader, err := store.Open(ctx, db.getPath())
	if err != nil {
		return d, err
	}
	d.Sweep, err = reader.FindUniqueSweep(ctx, selector)
	if reader.Close(); err != nil {
		return d, err
	}
	if err := db.openWriter(ctx, true); err != nil {
		return d, err
	}
	d.BytesBefore = db.writer.GetSizeBytes()
	if d.DeletedCount, d.SharedCount, err = db.writer.DeleteSweep(ctx, &d.Sweep); err != nil {
		return d, cmp.Or(err, db.closeWriter())
	}
	// The deletion is committed, so no later error makes it fail.
	d.BytesAfter = d.BytesBefore
	if err = db.writer.Vacuum(ctx); err == nil {
		d.BytesAfter = db.writer.GetSizeBytes()
	}
	if err = cmp.Or(err, db.closeWriter()); err != nil {
		db.notef("the sweep is deleted and later ones will reuse its space, but the file could not shrink (%v)", cmp.Or(errors.Unwrap(err), err))
	}
	return d, nil
}
