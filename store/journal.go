package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const (
	leaveWAL       = "PRAGMA journal_mode = DELETE"
	lockCheckDelay = time.Second // of waiting for a lock, before checkLockSupport
)

// ErrInUse reports that the database cannot leave WAL mode. From Close, all data is committed.
var ErrInUse = errors.New("another program has the database open")

// ErrNoLocks reports a file system on which concurrent access cannot be made safe.
var ErrNoLocks = errors.New("the file system does not support file locks; use a local directory with -db, " +
	"or have locks enabled (the mount option flock on Lustre, the lock service on NFS)")

// connect opens the Writer's connection in the journal mode of its options.
func (w *Writer) connect(ctx context.Context) error {
	const pragmas, inUseTimeout = "PRAGMA page_size = 16384; PRAGMA cache_size = -4096; ", 5 * time.Second
	if !w.options.Portable {
		return w.retryWhileBusy(ctx, func() error {
			return w.reconnect(pragmas + "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0")
		})
	}
	startTime := time.Now()
	return w.retryWhileBusy(ctx, func() error {
		err := w.reconnect(pragmas + "PRAGMA synchronous = FULL")
		if err == nil {
			err = w.exec(leaveWAL)
		}
		switch {
		case classifyError(err) != busyError || !hasWALFile(w.path):
			return err
		case w.conn != nil && w.hasLocalSweep(): // WAL is safe between the processes of one host
			return nil
		case time.Since(startTime) > inUseTimeout:
			return fmt.Errorf("%w in WAL mode, which is unsafe across machines; close that program and repeat the command", ErrInUse)
		}
		w.disconnect() // or two waiting processes would block each other
		return err
	})
}

func hasWALFile(path string) bool {
	_, err := os.Stat(resolvePath(path) + "-wal")
	return err == nil
}

// hasLogRecords reports whether the database's write-ahead log exists and is not empty.
func hasLogRecords(path string) bool {
	info, err := os.Stat(resolvePath(path) + "-wal")
	return err == nil && info.Size() > 0
}

// hasLoggedPages reports whether the database's write-ahead log has a frame for each page from first
// to last. The layout is that of https://sqlite.org/fileformat2.html#walformat.
func hasLoggedPages(path string, first, last, pageSize int64) bool {
	const logHeaderBytes, frameHeaderBytes, lockByteOffset = 32, 24, 1 << 30
	isPresent := map[int64]bool{lockByteOffset/pageSize + 1: true} // SQLite never writes that page
	if log, err := os.Open(resolvePath(path) + "-wal"); err == nil {
		defer log.Close()
		var pageNumber [4]byte
		for offset := int64(logHeaderBytes); first <= last; offset += frameHeaderBytes + pageSize {
			if _, err := log.ReadAt(pageNumber[:], offset); err != nil {
				break
			}
			isPresent[int64(binary.BigEndian.Uint32(pageNumber[:]))] = true
		}
	}
	for first <= last && isPresent[first] {
		first++
	}
	return first > last
}

// checkLockSupport returns ErrNoLocks if SQLite cannot lock a private file beside the database.
// SQLite reports ENOLCK as if another process held the lock.
func checkLockSupport(path string) error {
	file, err := os.CreateTemp(filepath.Dir(resolvePath(path)), ".stepsweep-lock-*.db")
	if err != nil {
		return nil // unknown
	}
	file.Close()
	defer os.Remove(file.Name())
	db := openDatabase(file.Name(), "mode=ro&_busy_timeout=0", false)
	defer db.Close()
	if _, err := db.Exec("PRAGMA user_version"); classifyError(err) == busyError {
		return ErrNoLocks
	}
	return nil
}

// Close leaves the database as a single file that can be opened in a read-only directory. If
// another connection is open, it returns ErrInUse and the next Writer leaves WAL mode instead.
func (w *Writer) Close() error {
	const maxAttempts = 20
	w.releaseSweeps()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	defer w.disconnect()
	w.checkpointer.close()
	err := w.exec(leaveWAL)
	for attempt := 0; classifyError(err) == busyError && attempt < maxAttempts; attempt++ {
		w.disconnect()
		sleepWithJitter()
		err = w.reconnect(leaveWAL)
	}
	if classifyError(err) != busyError {
		return wrapSQLiteError(w.path, err)
	}
	_ = w.reconnect("PRAGMA wal_checkpoint(TRUNCATE)") // as far as the other connections allow
	return ErrInUse
}
