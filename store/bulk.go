package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"math"
	"math/bits"
	"slices"
	"strings"
	"unsafe"
)

// A bulkStatement executes one statement over many rows of values, dozens of rows per execution.
// It calls the driver's Query directly, which binds all values in one cgo call.
type bulkStatement struct {
	conn           *sql.Conn
	prefix, suffix string      // the SQL before and after the rows
	row            string      // the SQL of one row
	columnCount    int         // of the parameters in row
	onRow          func([]any) // receives each row that the statement returns

	args         []driver.NamedValue
	numbers      []uint64   // the storage of those args that addInts and addFloats set
	pendingCount int        // of args
	queries      [11]string // the SQL for 1, 2, 4, ... rows
	err          error      // the first error, which flush returns
}

func newBulkStatement(conn *sql.Conn, prefix string, columnCount int, suffix string) *bulkStatement {
	return &bulkStatement{conn: conn, prefix: prefix, row: "(?" + strings.Repeat(",?", columnCount-1) + ")", columnCount: columnCount, suffix: suffix}
}

// newBulkInsert uses OR FAIL, which avoids a statement journal. An error rolls back the whole
// transaction in any case.
func newBulkInsert(conn *sql.Conn, table string, columns ...string) *bulkStatement {
	return newBulkStatement(conn, "INSERT OR FAIL INTO "+table+" ("+strings.Join(columns, ", ")+") VALUES ", len(columns), "")
}

// setRow replaces the SQL of a row, whose terms are "?" or literals.
func (b *bulkStatement) setRow(terms ...string) {
	b.row = "(" + strings.Join(terms, ",") + ")"
	b.columnCount = strings.Count(b.row, "?")
}

func (b *bulkStatement) addValues(values ...any) {
	for _, value := range values {
		if b.pendingCount == len(b.args) {
			b.growOrFlush()
		}
		b.args[b.pendingCount].Value = value
		b.pendingCount++
	}
}

func (b *bulkStatement) addInts(values ...int64) {
	for _, value := range values {
		b.addNumber(int64(0), uint64(value))
	}
}

func (b *bulkStatement) addFloats(values ...float64) {
	for _, value := range values {
		b.addNumber(float64(0), math.Float64bits(value))
	}
}

// addNumber adds a number with the dynamic type of zero. Converting it to an interface would
// allocate, which takes a sixth of the Writer's time, so the interface points into b.numbers instead.
// That is valid because the driver copies each value and retains none.
func (b *bulkStatement) addNumber(zero any, bits uint64) {
	if b.pendingCount == len(b.args) {
		b.growOrFlush()
	}
	b.numbers[b.pendingCount] = bits
	(*[2]unsafe.Pointer)(unsafe.Pointer(&zero))[1] = unsafe.Pointer(&b.numbers[b.pendingCount])
	b.args[b.pendingCount].Value = zero
	b.pendingCount++
}

// growOrFlush doubles the buffer, or flushes it if it would then exceed the CPU cache.
func (b *bulkStatement) growOrFlush() {
	const maxValues = 1500
	size := max(b.columnCount, 2*len(b.args))
	if size > max(b.columnCount, maxValues) {
		_ = b.flush() // kept in b.err
		return
	}
	b.numbers = make([]uint64, size) // pending values keep the previous array
	b.args = slices.Grow(b.args, size-len(b.args))
	for len(b.args) < size {
		b.args = append(b.args, driver.NamedValue{Ordinal: len(b.args) + 1})
	}
}

// flush executes the pending rows in groups of a power of two, so that few statements are prepared.
func (b *bulkStatement) flush() error {
	for b.pendingCount > 0 && b.err == nil {
		exponent := bits.Len(uint(b.pendingCount/b.columnCount)) - 1
		args := b.args[:b.columnCount<<exponent]
		b.err = b.conn.Raw(func(conn any) error {
			return visitDriverRows(context.Background(), conn.(driver.QueryerContext), b.getQuery(exponent), args,
				func(row []any) bool { b.onRow(row); return true })
		})
		b.pendingCount -= len(args)
		for i := range b.pendingCount {
			b.args[i].Value = b.args[len(args)+i].Value
		}
	}
	b.pendingCount = 0
	return b.err
}

func (b *bulkStatement) getQuery(exponent int) string {
	if b.queries[exponent] == "" {
		b.queries[exponent] = b.prefix + b.row + strings.Repeat(","+b.row, 1<<exponent-1) + b.suffix
	}
	return b.queries[exponent]
}
