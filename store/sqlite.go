//go:build cgo

package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"os"
	"slices"

	"github.com/mattn/go-sqlite3"
)

func (c connector) Open(uri string) (driver.Conn, error) {
	conn, err := (&sqlite3.SQLiteDriver{}).Open(uri)
	if err != nil || !c.isReader {
		return conn, err
	}
	reader := &readerConn{SQLiteConn: conn.(*sqlite3.SQLiteConn), walPath: resolvePath(c.path) + "-wal"}
	if reader.format, err = reader.readUserVersion(); err == nil {
		err = registerFunctions(reader.SQLiteConn)
	}
	if err == nil {
		_, err = reader.Exec(buildReaderViews(reader.format), nil)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	// mode=ro alone would still let ATTACH and VACUUM INTO write files.
	reader.SetLimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
	reader.RegisterAuthorizer(authorizeRead)
	return reader, nil
}

// A readerConn is a pooled connection of a Reader.
type readerConn struct {
	*sqlite3.SQLiteConn
	walPath string
	format  int // for which its TEMP views were created
}

func (c *readerConn) readUserVersion() (version int, err error) {
	err = visitDriverRows(context.Background(), c, "PRAGMA user_version", nil, func(row []any) bool {
		version = toInt(row[0])
		return false
	})
	return version, err
}

// IsValid keeps the connection out of the pool while the file is in WAL mode, because an idle
// connection would prevent a Writer from leaving that mode.
func (c *readerConn) IsValid() bool {
	_, err := os.Stat(c.walPath)
	return err != nil
}

// ResetSession discards the connection if the file has been migrated.
func (c *readerConn) ResetSession(context.Context) error {
	if c.format == 1 {
		if format, err := c.readUserVersion(); err != nil || format != 1 {
			return driver.ErrBadConn
		}
	}
	return nil
}

func authorizeRead(action int, name, argument, _ string) int {
	const recursive = 33 // SQLITE_RECURSIVE, which the driver does not export
	switch action {
	case sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_TRANSACTION, recursive:
		return sqlite3.SQLITE_OK
	case sqlite3.SQLITE_PRAGMA:
		if name == "table_info" || name == "integrity_check" || name == "quick_check" || name == "user_version" && argument == "" {
			return sqlite3.SQLITE_OK
		}
	}
	return sqlite3.SQLITE_DENY
}

func classifyError(err error) errorKind {
	e, ok := errors.AsType[sqlite3.Error](err)
	if !ok {
		return otherError
	}
	if e.ExtendedCode == sqlite3.ErrReadonly.Extend(3) { // SQLITE_READONLY_ROLLBACK
		return hotJournalError
	}
	if slices.Contains([]sqlite3.ErrNoExtended{
		sqlite3.ErrIoErrLock, sqlite3.ErrIoErrRDlock, sqlite3.ErrIoErrUnlock, sqlite3.ErrIoErrCheckReservedLock}, e.ExtendedCode) {
		return lockError
	}
	return map[sqlite3.ErrNo]errorKind{
		sqlite3.ErrBusy: busyError, sqlite3.ErrProtocol: busyError,
		sqlite3.ErrNotADB: notDatabaseError, sqlite3.ErrCorrupt: corruptError,
		sqlite3.ErrFull: diskError, sqlite3.ErrIoErr: diskError,
		sqlite3.ErrAuth: unauthorizedError, sqlite3.ErrError: invalidSQLError,
		sqlite3.ErrReadonly: readOnlyError, sqlite3.ErrCantOpen: readOnlyError, sqlite3.ErrPerm: readOnlyError,
	}[e.Code]
}
