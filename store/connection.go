// Package store is the SQLite database of sweeps: a batching Writer, and Readers that stream.
//
// A program that reads results needs only Open and the methods of Reader.
package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"net/url"
	"path/filepath"
	"strings"
)

// buildURI returns the SQLite URI of a file, with special characters in path escaped.
func buildURI(path, options string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	path = "/" + strings.TrimPrefix(filepath.ToSlash(path), "/") // a drive letter also needs the slash
	return (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String()
}

// resolvePath follows symbolic links, as SQLite does to locate a file's journal.
func resolvePath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// A connector opens connections to one file. Those of a Reader present the current format and
// refuse every statement that writes.
type connector struct {
	path, uri string
	isReader  bool
}

func openDatabase(path, options string, isReader bool) *sql.DB {
	// database/sql never uses a connection concurrently, so SQLite needs no mutex.
	return sql.OpenDB(connector{path, buildURI(path, options+"&_mutex=no&_stmt_cache_size=64"), isReader})
}

func (c connector) Connect(context.Context) (driver.Conn, error) { return c.Open(c.uri) }
func (c connector) Driver() driver.Driver                        { return c }

// A querier is a database, a connection or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// scanRows scans each row of a query into dest and then calls visit.
func scanRows(ctx context.Context, q querier, query string, args, dest []any, visit func() error) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}
