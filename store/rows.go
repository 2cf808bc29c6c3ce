package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"iter"
)

// Rows streams the rows of a read-only query. A cell is nil, int64, float64, string or []byte.
// The slice is reused for the next row, and an error ends the sequence.
func (r *Reader) Rows(ctx context.Context, query string, args ...any) iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		if err := r.visitRows(ctx, query, args, func(cells []any) bool { return yield(cells, nil) }); err != nil {
			yield(nil, wrapSQLiteError(r.path, err))
		}
	}
}

func (r *Reader) visitRows(ctx context.Context, query string, args []any, visit func([]any) bool) error {
	values := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		value, err := driver.DefaultParameterConverter.ConvertValue(arg)
		if err != nil {
			return err
		}
		values[i] = driver.NamedValue{Ordinal: i + 1, Value: value}
	}
	conn, err := r.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(raw any) error { return visitDriverRows(ctx, raw.(driver.QueryerContext), query, values, visit) })
}

// visitDriverRows passes rows to visit until it returns false. It bypasses sql.Rows.Scan, whose locks
// and conversions cost as much as SQLite's own work on a row.
func visitDriverRows(ctx context.Context, conn driver.QueryerContext, query string, args []driver.NamedValue, visit func([]any) bool) error {
	rows, err := conn.QueryContext(ctx, query, args)
	if err != nil {
		return err
	}
	defer rows.Close()
	values := make([]driver.Value, len(rows.Columns()))
	cells := make([]any, len(values))
	for {
		if err := rows.Next(values); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i, value := range values {
			cells[i] = value
		}
		if !visit(cells) {
			return nil
		}
	}
}

// newCells returns a row, and the pointers through which Scan fills it.
func newCells(count int) (cells, dest []any) {
	cells, dest = make([]any, count), make([]any, count)
	for i := range cells {
		dest[i] = &cells[i]
	}
	return cells, dest
}

// RunUserQuery runs one statement that a user typed, and reports its errors as input errors. It
// returns the column names, and rows as Rows does.
func (r *Reader) RunUserQuery(ctx context.Context, text string) ([]string, iter.Seq2[[]any, error], error) {
	query, err := onlyStatement(text)
	if err == nil {
		err = r.compile(ctx, query, publicViews...)
	}
	if err != nil {
		return nil, nil, r.blameSQL(err)
	}
	rows, err := r.db.QueryContext(ctx, query) // executes nothing before the first Next
	if err != nil {
		return nil, nil, r.blameSQL(err)
	}
	names, err := rows.Columns()
	return names, func(yield func([]any, error) bool) {
		if err := r.visitRows(ctx, query, nil, func(cells []any) bool { return yield(cells, nil) }); err != nil {
			yield(nil, r.blameSQL(err))
		}
	}, errors.Join(err, rows.Close())
}
