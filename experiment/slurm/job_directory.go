// Package slurm runs a sweep as a Slurm job array, followed by a job that merges its shards.
//
// The scripts call the sweep command, so this package serves that command alone.
package slurm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/internal/disk"
	"github.com/stepsweep/stepsweep/store"
)

// A JobDirectory is beside the database and holds the inputs and outputs of the jobs of one sweep.
// The inputs do not change while they are queued.
type JobDirectory string

func getJobDirectory(db string, fingerprint []byte) (JobDirectory, error) {
	path, err := filepath.Abs(filepath.Join(db+".slurm", fmt.Sprintf("%.6x", fingerprint)))
	return JobDirectory(path), err
}

// The files of a JobDirectory, besides shards and logs.
const (
	gridFile    = "grid.toml"
	pendingFile = "todo.gz"
	programFile = "sweep" // a copy, because `go run` deletes its executable and an upgrade replaces it
	jobsFile    = "jobs"
	lockFile    = "lock"
)

func (d JobDirectory) getPath(name string) string { return filepath.Join(string(d), name) }

// GetLogDirectory returns the directory of the jobs' output.
func (d JobDirectory) GetLogDirectory() string { return d.getPath("logs") }

// saveInputs writes the files that the tasks read.
func (d JobDirectory) saveInputs(grid string, pending *experiment.PendingCells) error {
	var cells bytes.Buffer
	executable, err := os.Executable()
	os.Remove(d.getPath(programFile)) // a running executable cannot be overwritten
	return cmp.Or(err, pending.Save(&cells),
		os.MkdirAll(d.GetLogDirectory(), 0o777),
		os.WriteFile(d.getPath(gridFile), []byte(grid), 0o666),
		os.WriteFile(d.getPath(pendingFile), cells.Bytes(), 0o666),
		disk.CopyFile(executable, d.getPath(programFile), 0o777))
}

// LoadTask returns the sweep that one task runs: its shard of the grid as it was submitted.
func (d JobDirectory) LoadTask(sweep experiment.Sweep) (experiment.Sweep, error) {
	grid, err := os.ReadFile(d.getPath(gridFile))
	if err != nil {
		return sweep, err
	}
	pending, err := os.Open(d.getPath(pendingFile))
	if err != nil {
		return sweep, err
	}
	defer pending.Close()
	if sweep.Only, err = experiment.LoadPendingCells(pending); err != nil {
		return sweep, fmt.Errorf("%s: %w; submit the sweep again", pending.Name(), err)
	}
	sweep.Grid = cmp.Or(string(grid), "\n") // an empty text would mean reading the user's file
	sweep.DB = d.getPath(fmt.Sprintf("shard-%d-of-%d.db", sweep.Shard.Index, sweep.Shard.Count))
	return sweep, nil
}

// MergeShards merges the shard files and removes them. One that can never be merged is renamed,
// so that the next submission recomputes its runs. No task may be running.
func (d JobDirectory) MergeShards(ctx context.Context, merge experiment.Merge) ([]store.Sweep, error) {
	entries, err := os.ReadDir(string(d))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "shard-") && strings.HasSuffix(name, ".db") {
			merge.Files = append(merge.Files, d.getPath(name))
		}
	}
	report := merge.OnFile
	merge.OnFile = func(file string, merged store.MergeSummary, err error) {
		switch {
		case err == nil:
			report(file, merged, nil)
			removeShard(file)
		case errors.Is(err, store.ErrEmpty): // its task was killed at startup
			removeShard(file)
		case errors.Is(err, store.ErrMergeConflict), errors.Is(err, store.ErrCorrupt), errors.Is(err, store.ErrForeignDatabase):
			newPath := quarantineShard(file)
			report(newPath, merged, fmt.Errorf("%w; it is kept as %s", err, filepath.Base(newPath)))
		default:
			report(file, merged, err)
		}
	}
	sweeps, err := merge.MergeFiles(ctx)
	if err == nil { // otherwise the job may be requeued
		os.Remove(d.getPath(programFile))
	}
	return sweeps, err
}

// removeShard removes the journal last: a file without its journal may be silently inconsistent.
func removeShard(file string) {
	if os.Remove(file) == nil {
		os.Remove(file + "-journal")
	}
}

// quarantineShard renames a shard so that it is not merged again, and returns its new path.
func quarantineShard(file string) string {
	newPath := filepath.Join(filepath.Dir(file), "unmerged-"+filepath.Base(file))
	os.Remove(newPath + "-journal")
	if os.Rename(file, newPath) != nil {
		return file
	}
	_ = os.Rename(file+"-journal", newPath+"-journal") // there is usually none
	return newPath
}
