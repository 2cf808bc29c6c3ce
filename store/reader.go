package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/stepsweep/stepsweep/internal/input"
)

// ErrEmpty is wrapped by the error for a database that does not exist or contains no sweep.
var ErrEmpty = errors.New("no sweeps")

// A Reader reads a database of any released format, also while sweeps write to it. It cannot modify
// or create a file.
type Reader struct {
	path string
	db   *sql.DB
}

const readerBusyTimeout = "&_busy_timeout=60000"

// Open opens an existing database for reading.
func Open(ctx context.Context, path string) (*Reader, error) {
	options, format, err := probeFile(ctx, path)
	if err != nil {
		return nil, wrapSQLiteError(path, err)
	}
	if format == 0 {
		return nil, input.Errorf("%w in %s; run `sweep -grid FILE` first, or name a database with -db", ErrEmpty, path)
	}
	return &Reader{path, openDatabase(path, options+readerBusyTimeout, true)}, nil
}

// probeFile returns the URI options with which a file can be read, and its format: 0 if it is
// missing or empty.
func probeFile(ctx context.Context, path string) (options string, format int, err error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return "", 0, nil
	case err != nil:
		return "", 0, errors.Unwrap(err)
	case !info.Mode().IsRegular():
		return "", 0, input.Errorf("%s is not a file; name a database with -db", path)
	case info.Size() == 1: // SQLite would treat it as empty, and overwrite it
		return "", 0, newNotDatabaseError(path)
	}
	options = "mode=ro"
	format, err = probeFormat(ctx, path, options, path)
	switch classifyError(err) {
	case hotJournalError: // a writer was killed, and only a writable connection can roll back
		format, err = probeFormat(ctx, path, "mode=rw", path)
	case readOnlyError: // WAL mode in a read-only directory; without a log, the file is complete
		if !hasLogRecords(path) {
			options = "mode=ro&immutable=1"
			format, err = probeFormat(ctx, path, options, path)
		}
	}
	return options, format, err
}

// probeFormat reads the format through a temporary connection, and refuses a truncated file.
// Errors refer to the file as name.
func probeFormat(ctx context.Context, path, options, name string) (format int, err error) {
	probe := func(busyTimeout string) error {
		db := openDatabase(path, options+busyTimeout, false)
		defer db.Close()
		tx, err := db.BeginTx(ctx, nil) // its lock keeps each page in the file or in the log
		if err != nil {
			return err
		}
		defer tx.Rollback()
		if format, err = readFormat(ctx, tx, name); err != nil || format == 0 {
			return err
		}
		// SQLite pads an incomplete last page with zeros, and in WAL mode also each missing page.
		var pageCount, pageSize int64
		err = tx.QueryRowContext(ctx, "SELECT * FROM pragma_page_count, pragma_page_size").Scan(&pageCount, &pageSize)
		if info, statErr := os.Stat(path); err == nil && statErr == nil && !hasLoggedPages(path, info.Size()/pageSize+1, pageCount, pageSize) {
			return newCorruptError(name, fmt.Errorf("it has %d of %d bytes", info.Size(), pageCount*pageSize))
		}
		return err
	}
	if err = probe(fmt.Sprint("&_busy_timeout=", lockCheckDelay.Milliseconds())); classifyError(err) == busyError {
		if err = checkLockSupport(path); err == nil {
			err = probe(readerBusyTimeout)
		}
	}
	return format, err
}

// Path returns the path with which the database was opened.
func (r *Reader) Path() string { return r.path }

// Close releases the database.
func (r *Reader) Close() error { return r.db.Close() }
