package main

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/url"
	"os"
	"path/filepath"

	_ "github.com/mattn/go-sqlite3"
)

func (b *harness) getPath(name string) string { return filepath.Join(b.workDirectory, name) }

// writeFile saves a file, and returns its name.
func (b *harness) writeFile(name, text string) string {
	b.checkError(os.WriteFile(b.getPath(name), []byte(text), 0o644))
	return name
}

// removePath deletes a file or directory, with what SQLite may have left beside it.
func (b *harness) removePath(name string) {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		b.checkError(os.RemoveAll(b.getPath(name + suffix)))
	}
}

// copyFile syncs the copy, so that its writeback does not affect the next measurement.
func copyFile(to, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Sync(), copied.Close())
}

// getDiskUsage measures a file, or all the files of a directory.
func (b *harness) getDiskUsage(name string) (total byteCount) {
	err := filepath.Walk(b.getPath(name), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += byteCount(info.Size())
		}
		return err
	})
	if !b.checkError(err) {
		return byteCount(math.NaN())
	}
	return total
}

// queryNumber returns the number that a query gives.
func (b *harness) queryNumber(db, query string) float64 {
	n, err := b.executeScalarQuery(db, query)
	if err != nil {
		b.checkError(fmt.Errorf("%s: %s: %w", db, query, err))
		return math.NaN()
	}
	return n
}

func (b *harness) executeScalarQuery(name, query string) (n float64, err error) {
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(b.getPath(name)), OmitHost: true, RawQuery: "mode=ro"}
	db, err := sql.Open("sqlite3", address.String())
	if err != nil {
		return 0, err
	}
	defer db.Close()
	err = db.QueryRowContext(b.ctx, query).Scan(&n)
	return n, err
}

const (
	countRuns     = "SELECT count(*) FROM runs"
	countSteps    = "SELECT sum(steps) FROM runs"
	countTrials   = "SELECT sum(trials) FROM runs"
	countRecorded = "SELECT count(*) FROM trials"
)
