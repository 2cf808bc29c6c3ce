package store

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/stepsweep/stepsweep/internal/input"
)

// WriterOptions configures a Writer.
type WriterOptions struct {
	// Portable selects a rollback journal. It is safe on a network file system, where WAL's shared
	// memory is not, but readers and the writer then block each other. If another
	// process keeps the file in WAL mode, Create fails unless that is a sweep on this host.
	Portable bool
	// OnLockWait is called once if another process holds a lock for more than a few seconds.
	OnLockWait func()
}

// A Writer modifies a database. It is safe for concurrent use, and other processes may write to
// the same file.
type Writer struct {
	path    string
	options WriterOptions

	mutex           sync.Mutex // guards the fields below
	db              *sql.DB
	conn            *sql.Conn
	dataVersion     int64 // changes when another connection commits
	cache           idCache
	hasReplacedRuns bool    // traces may be unreferenced
	runningSweeps   []int64 // those for which this Writer sends heartbeats
	checkpointer    checkpointer
	encoder         *resultEncoder
	stopHeartbeat   func()
}

// Create opens a database for writing, and creates or migrates it as needed.
// A foreign file is refused and left unchanged.
func Create(ctx context.Context, path string, options WriterOptions) (*Writer, error) {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return nil, input.Errorf("%s: its directory does not exist; create it, or choose another file with -db", path)
	}
	if _, _, err := probeFile(ctx, path); err != nil {
		return nil, wrapSQLiteError(path, err)
	}
	w := &Writer{path: path, options: options, encoder: newResultEncoder(), checkpointer: checkpointer{path: path}}
	err := wrapSQLiteError(path, w.connect(ctx))
	if err == nil {
		err = w.runTransaction(ctx, func(ctx context.Context) error { return migrateFile(ctx, w.conn, path) })
	}
	if err != nil {
		w.disconnect()
		return nil, err
	}
	return w, nil
}

func (w *Writer) reconnect(pragmas string) (err error) {
	w.disconnect()
	w.db = openDatabase(w.path, "mode=rwc&_busy_timeout=20", false)
	if w.conn, err = w.db.Conn(context.Background()); err != nil {
		return err
	}
	return w.exec(pragmas)
}

func (w *Writer) disconnect() {
	if w.conn != nil {
		w.conn.Close()
	}
	if w.db != nil {
		w.db.Close()
	}
	w.db, w.conn = nil, nil
}

func (w *Writer) exec(statement string, args ...any) error {
	_, err := w.conn.ExecContext(context.Background(), statement, args...)
	return err
}

// queryInt returns the single value of a query.
func (w *Writer) queryInt(query string, args ...any) (value int64, err error) {
	err = w.conn.QueryRowContext(context.Background(), query, args...).Scan(&value)
	return value, err
}

// sleepWithJitter is random so that processes that collided do not collide again.
func sleepWithJitter() { time.Sleep(rand.N(20 * time.Millisecond)) }

// retryWhileBusy repeats attempt until it no longer fails on another process's lock, or ctx ends.
func (w *Writer) retryWhileBusy(ctx context.Context, attempt func() error) error {
	for startTime, hasChecked := time.Now(), false; ; sleepWithJitter() {
		if err := attempt(); classifyError(err) != busyError {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !hasChecked && time.Since(startTime) > lockCheckDelay {
			if err := checkLockSupport(w.path); err != nil {
				return err
			}
			hasChecked = true
		}
		if w.options.OnLockWait != nil && time.Since(startTime) > 3*time.Second {
			w.options.OnLockWait()
			w.options.OnLockWait = nil
		}
	}
}

// runTransaction commits all that body does, or nothing. ctx cancels only the wait for locks: body
// receives a context that is never canceled, so that a started transaction completes.
func (w *Writer) runTransaction(ctx context.Context, body func(context.Context) error) error {
	return w.runTransactionInMode(ctx, "IMMEDIATE", body)
}

// runExclusiveTransaction is for large changes. Without WAL it first waits for all readers, because
// SQLite would keep every modified page in memory while a reader holds its lock.
func (w *Writer) runExclusiveTransaction(ctx context.Context, body func(context.Context) error) error {
	return w.runTransactionInMode(ctx, "EXCLUSIVE", body)
}

func (w *Writer) runTransactionInMode(ctx context.Context, mode string, body func(context.Context) error) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if err := w.retryWhileBusy(ctx, func() error { return w.exec("BEGIN " + mode) }); err != nil {
		return wrapSQLiteError(w.path, err)
	}
	startTime := time.Now()
	dataVersion, err := w.queryInt("PRAGMA data_version")
	if dataVersion != w.dataVersion { // another connection may have deleted cached rows
		w.dataVersion, w.cache = dataVersion, idCache{}
	}
	if err == nil {
		err = body(context.WithoutCancel(ctx))
	}
	if err == nil {
		err = w.retryWhileBusy(ctx, func() error { return w.exec("COMMIT") })
	}
	if err != nil {
		w.cache = idCache{}
		_ = w.exec("ROLLBACK") // fails if SQLite has already rolled back
	} else if !w.options.Portable {
		w.checkpointer.afterCommit(time.Since(startTime))
	}
	return wrapSQLiteError(w.path, err)
}

// execOutsideTransaction runs a statement that SQLite does not allow inside a transaction.
func (w *Writer) execOutsideTransaction(ctx context.Context, statement string, args ...any) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.retryWhileBusy(ctx, func() error {
		_, err := w.conn.ExecContext(ctx, statement, args...)
		return err
	})
}

// GetDirectory returns the directory of the database, with symbolic links resolved.
func (w *Writer) GetDirectory() string { return filepath.Dir(resolvePath(w.path)) }

// GetSizeBytes returns the size of the database, or 0 if it cannot be read at the moment.
func (w *Writer) GetSizeBytes() int64 {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	size, _ := w.queryInt("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
	return size
}
