package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/analysis/scoring"
	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/terminal"
)

// safeStdout returns stdout, with control characters removed if it is a terminal.
func (s *scope) safeStdout() io.Writer {
	if !cli.IsTerminal(s.Stdout) {
		return s.Stdout
	}
	return transform.NewWriter(s.Stdout, runes.Remove(runes.Predicate(func(r rune) bool { return r != '\n' && terminal.IsControlCharacter(r) })))
}

// writeFile implements -o. It writes a temporary file and renames it, so that a failure or Ctrl-C
// leaves an existing file unchanged.
func (s *scope) writeFile(path string, write func(io.Writer) error) error {
	info, err := os.Stat(path)
	switch {
	case path == "-":
		return write(s.safeStdout())
	case err == nil && info.IsDir():
		return input.Errorf("-o %s is a directory; name a file in it", path)
	case err == nil && (!info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/std")):
		return writeDevice(path, write)
	case s.isDatabaseFile(path):
		return input.Errorf("-o %s would overwrite a database; choose another name", path)
	}
	target := path
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		target = linked
	}
	temporary, err := os.OpenFile(filepath.Join(filepath.Dir(target), ".inspect-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		return input.Errorf("-o %s: its directory does not exist; create it, or choose another name", path)
	} else if err != nil {
		return fmt.Errorf("-o %s: %w; choose a writable directory", path, errors.Unwrap(err))
	}
	defer os.Remove(temporary.Name())
	if info != nil {
		_ = temporary.Chmod(info.Mode().Perm()) // not every file system has permissions
	}
	if err = cmp.Or(write(temporary), temporary.Close()); err == nil {
		err = os.Rename(temporary.Name(), target)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == temporary.Name() {
		return fmt.Errorf("-o %s: %w; nothing was changed", path, failed.Err)
	}
	return err
}

// writeDevice writes to a pipe or device, which cannot be replaced by renaming.
func writeDevice(path string, write func(io.Writer) error) error {
	device, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return cmp.Or(write(device), device.Close())
}

// isDatabaseFile reports whether path is an SQLite database, or the journal of one.
func (s *scope) isDatabaseFile(path string) bool {
	for _, suffix := range []string{"-wal", "-shm", "-journal"} {
		path = strings.TrimSuffix(path, suffix)
	}
	// The open database is not opened again: closing it would release SQLite's locks on it.
	info, _ := os.Stat(path)
	if database, err := os.Stat(s.DB); err == nil && os.SameFile(info, database) {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const magic = "SQLite format 3\x00"
	header, _ := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	return string(header) == magic
}

// addToleranceFlag declares -tolerance, which leaves 0 in tolerance unless it is given.
func addToleranceFlag(flags *pflag.FlagSet, tolerance *float64) {
	usage := fmt.Sprintf("the `FRACTION` of the decrease in f that a solved run may miss (default %g)", scoring.DefaultTolerance)
	flags.Func("tolerance", usage, func(text string) (err error) {
		if *tolerance, err = strconv.ParseFloat(text, 64); err != nil || !(0 < *tolerance && *tolerance < 1) {
			return errors.New("expected a fraction above 0 and below 1, such as 1e-3")
		}
		return nil
	})
}
