package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/stepsweep/stepsweep/internal/disk"
	"github.com/stepsweep/stepsweep/internal/input"
)

// Errors for a database that no retry can read.
var (
	ErrForeignDatabase = errors.New("not a stepsweep database")
	ErrCorrupt         = errors.New("corrupt or truncated")
)

// A Source is a database to merge from. It is never modified, not even by crash recovery.
type Source struct {
	name          string // as the user gave it
	path, options string // of the file that is read
	format        int
	copyDirectory string // holds the recovered copy, if one was needed
}

// OpenSource checks that the file at path can be merged into the database at destination.
func OpenSource(ctx context.Context, path, destination string) (*Source, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, input.Errorf("%s does not exist", path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, input.Errorf("%s is not a file; name the databases in it, as in %s", path, filepath.Join(path, "*.db"))
	}
	if target, err := os.Stat(destination); err == nil && os.SameFile(info, target) {
		return nil, input.Errorf("%s cannot be merged into itself; omit it, or name another destination with -db", path)
	}
	s := &Source{name: path, path: path, options: "mode=ro"}
	s.format, err = probeFormat(ctx, s.path, s.options, path)
	if kind := classifyError(err); kind == hotJournalError || kind == readOnlyError {
		if err = s.copyForRecovery(filepath.Dir(destination)); err == nil {
			s.format, err = probeFormat(ctx, s.path, s.options, path)
		}
	}
	switch {
	case err == nil && s.format > 0:
		return s, nil
	case err == nil:
		err = input.Errorf("%w in %s", ErrEmpty, path)
	case classifyError(err) == notDatabaseError, errors.Is(err, errForeignApplication):
		err = input.Errorf("%s is %w", path, ErrForeignDatabase)
	}
	s.Close()
	return nil, wrapSQLiteError(path, err)
}

// copyForRecovery copies the file with its journal or log, so that SQLite can recover the copy.
func (s *Source) copyForRecovery(directory string) (err error) {
	original := resolvePath(s.path)
	if s.copyDirectory, err = os.MkdirTemp(directory, ".stepsweep-merge-*"); err != nil {
		return err
	}
	s.path, s.options = filepath.Join(s.copyDirectory, "copy.db"), "mode=rw"
	suffixes := []string{"-journal", "-wal", ""}
	describeFiles := func() (text string) {
		for _, suffix := range suffixes {
			if info, err := os.Stat(original + suffix); err == nil {
				text += fmt.Sprintln(suffix, info.Size(), info.ModTime())
			}
		}
		return text
	}
	before := describeFiles()
	for _, suffix := range suffixes {
		if err := disk.CopyFile(original+suffix, s.path+suffix, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if describeFiles() != before {
		return errors.New("it changed while it was read; merge it again when its sweep has ended")
	}
	return nil
}

// Close deletes the source's temporary files.
func (s *Source) Close() {
	if s.copyDirectory != "" {
		os.RemoveAll(s.copyDirectory)
	}
}
