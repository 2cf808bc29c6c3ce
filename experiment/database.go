package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/stepsweep/stepsweep/store"
)

// A database is the destination of a command that writes, with the callback for its notes.
type database struct {
	path   string       // default DefaultDB
	note   func(string) // optional
	writer *store.Writer

	callbackMutex sync.Mutex // serializes the calls of note
}

func (d *database) getPath() string { return cmp.Or(d.path, DefaultDB) }

func (d *database) notef(format string, args ...any) {
	d.callbackMutex.Lock()
	defer d.callbackMutex.Unlock()
	if d.note != nil {
		d.note(fmt.Sprintf(format, args...))
	}
}

// openWriter creates or opens the database. A portable one uses a rollback journal instead of WAL.
func (d *database) openWriter(ctx context.Context, portable bool) (err error) {
	d.writer, err = store.Create(ctx, d.getPath(), store.WriterOptions{
		Portable:   portable,
		OnLockWait: func() { d.notef("waiting for another process to release its lock on %s", d.getPath()) },
	})
	return err
}

func (d *database) closeWriter() error {
	err := d.writer.Close()
	if errors.Is(err, store.ErrInUse) {
		d.notef("another process has %s open, so it stays in WAL mode: copy it only together with %[1]s-wal, "+
			"or repeat this command later to make it one file", d.getPath())
		return nil
	}
	return err
}

// deleteUnusedTraces affects no result, so a failure is only a note.
func (d *database) deleteUnusedTraces(ctx context.Context) {
	if err := d.writer.DeleteUnusedTraces(ctx); err != nil && ctx.Err() == nil {
		d.notef("the traces of replaced runs still take up space: %v", err)
	}
}
