package store

import (
	"errors"
	"fmt"

	"github.com/stepsweep/stepsweep/internal/input"
)

// An errorKind is a class of SQLite errors that has its own handling or remedy.
type errorKind int

const (
	otherError errorKind = iota
	busyError
	lockError
	hotJournalError
	notDatabaseError
	corruptError
	diskError
	readOnlyError
	unauthorizedError
	invalidSQLError
)

// wrapSQLiteError adds the path and a remedy to an error from SQLite. It returns nil for nil.
func wrapSQLiteError(path string, err error) error {
	if err == nil {
		return nil
	}
	switch classifyError(err) {
	case notDatabaseError:
		return newNotDatabaseError(path)
	case unauthorizedError:
		return input.Errorf("only statements that read are allowed (%w)", err)
	case corruptError:
		return newCorruptError(path, err)
	case lockError:
		return fmt.Errorf("%s: %w", path, ErrNoLocks)
	case diskError:
		return fmt.Errorf("%s: %w; the runs stored so far are safe. If the disk is full, free some space "+
			"and repeat the command; record = \"steps\" or \"runs\" needs less", path, err)
	case readOnlyError, hotJournalError:
		return fmt.Errorf("%s: %w; check that the file and its directory are writable, or use -db", path, err)
	case busyError:
		return fmt.Errorf("%s: %w; another process holds a lock on it, or its file system does not support locks", path, err)
	}
	if input.IsInputError(err) || errors.Is(err, ErrCorrupt) {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}

func newNotDatabaseError(path string) error {
	return input.Errorf("%s is not a database; choose another file with -db", path)
}

func newCorruptError(path string, cause error) error {
	return fmt.Errorf("%s is %w (%w); copy it again, or repeat its sweeps into a new file", path, ErrCorrupt, cause)
}
