//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/stepsweep/stepsweep/store"
)

// A backgroundProcess is a command that runs in the background.
type backgroundProcess struct {
	workspace workspace
	cmd       *exec.Cmd
	logPath   string
	done      chan struct{}
}

func (u workspace) startSweep(args ...string) *backgroundProcess {
	return u.startCommand(u.newCommand("sweep", args...))
}

// startCommand collects stderr, and stdout unless that is set.
func (u workspace) startCommand(cmd *exec.Cmd) *backgroundProcess {
	u.t.Helper()
	log, err := os.CreateTemp(u.t.TempDir(), "log")
	u.requireNoError(err)
	defer log.Close()
	if cmd.Stderr = log; cmd.Stdout == nil {
		cmd.Stdout = log
	}
	u.requireNoError(cmd.Start())
	p := &backgroundProcess{u, cmd, log.Name(), make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ProcessState tells how it ended
		close(p.done)
	}()
	u.t.Cleanup(func() { p.killProcess() })
	return p
}

func (p *backgroundProcess) readOutput() string {
	text, _ := os.ReadFile(p.logPath)
	return collapseSpaces(string(text))
}

func collapseSpaces(text string) string { return strings.Join(strings.Fields(text), " ") }

// killProcess reports whether the signal ended the process.
func (p *backgroundProcess) killProcess() bool {
	_ = p.cmd.Process.Signal(syscall.SIGKILL) // fails if it has ended
	<-p.done
	return !p.cmd.ProcessState.Exited()
}

// expectExit requires an exit code, and phrases in the output.
func (p *backgroundProcess) expectExit(code int, phrases ...string) {
	t := p.workspace.t
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(waitTimeout):
		t.Fatalf("%q does not end: %s", p.cmd.Args, p.readOutput())
	}
	out := p.readOutput()
	if actual := p.cmd.ProcessState.ExitCode(); actual != code || slices.ContainsFunc(phrases, func(s string) bool { return !strings.Contains(out, s) }) {
		t.Fatalf("%q: exit %d, expected %d and %q: %s", p.cmd.Args, actual, code, phrases, out)
	}
}

const waitTimeout = 2 * time.Minute

func (u workspace) waitUntil(description string, isTrue func() bool) {
	u.t.Helper()
	for startTime := time.Now(); !isTrue(); time.Sleep(min(time.Since(startTime)/50, 100*time.Millisecond)) {
		if time.Since(startTime) > waitTimeout {
			u.t.Fatalf("timed out waiting for %s", description)
		}
	}
}

func (u workspace) requireNoError(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u workspace) hasFile(name string) bool {
	_, err := os.Stat(u.getPath(name))
	return err == nil
}

// readFiles returns the content of the files that match a pattern, by name.
func (u workspace) readFiles(pattern string) map[string]string {
	found := map[string]string{}
	entries, err := os.ReadDir(u.getPath(filepath.Dir(pattern)))
	u.requireNoError(err)
	for _, entry := range entries {
		name := filepath.Join(filepath.Dir(pattern), entry.Name())
		if matches, _ := filepath.Match(filepath.Base(pattern), entry.Name()); matches && !strings.HasSuffix(name, "-shm") {
			text, err := os.ReadFile(u.getPath(name))
			u.requireNoError(err)
			found[name] = string(text)
		}
	}
	return found
}

// cloneFiles returns a workspace with copies of some files.
func (u workspace) cloneFiles(patterns ...string) workspace {
	other := newWorkspace(u.t)
	for _, pattern := range patterns {
		for name, text := range u.readFiles(pattern) {
			other.writeFile(name, text)
		}
	}
	return other
}

// countCommittedRuns counts the runs that a reader sees now.
func (u workspace) countCommittedRuns(db string) int {
	u.t.Helper()
	reader, err := store.Open(u.t.Context(), u.getPath(db))
	if errors.Is(err, store.ErrEmpty) {
		return 0
	}
	u.requireNoError(err)
	defer reader.Close()
	n, err := reader.CountRuns(u.t.Context(), store.Selection{})
	u.requireNoError(err)
	return int(n)
}

// A runDigests has a digest of each run with its steps and trials, apart from ids and times.
type runDigests map[uint64]bool

// readRunDigests also checks the file's integrity.
func (u workspace) readRunDigests(db string) runDigests {
	u.t.Helper()
	ctx := u.t.Context()
	reader, err := store.Open(ctx, u.getPath(db))
	if errors.Is(err, store.ErrEmpty) {
		return nil
	}
	u.requireNoError(err)
	defer reader.Close()
	for row, err := range reader.Rows(ctx, "PRAGMA integrity_check") {
		if err != nil || row[0] != "ok" {
			u.t.Fatalf("integrity of %s: %v %v", db, row, err)
		}
	}
	digests := map[any]uint64{}
	var text []byte
	for _, view := range []string{"runs", "steps", "trials"} {
		columns, err := reader.ListColumns(ctx, view)
		u.requireNoError(err)
		columns = slices.DeleteFunc(columns, func(c string) bool { return c == "seconds" || strings.HasSuffix(c, "_id") })
		for row, err := range reader.Rows(ctx, "SELECT run_id, "+strings.Join(columns, ", ")+" FROM "+view) {
			u.requireNoError(err)
			text = fmt.Appendln(text[:0], row[1:]...)
			digests[row[0]] += xxh3.Hash(text)
		}
	}
	for row, err := range reader.Rows(ctx, "SELECT (SELECT count(*) FROM sweep_runs LEFT JOIN runs USING (run_id) WHERE outcome IS NULL), count(DISTINCT run_id) FROM sweep_runs") {
		if err != nil || row[0] != int64(0) || row[1] != int64(len(digests)) {
			u.t.Fatalf("%s has %d runs, but its sweeps lack and have %v (%v)", db, len(digests), row, err)
		}
	}
	record := runDigests{}
	for _, digest := range digests {
		record[digest] = true
	}
	if len(record) != len(digests) {
		u.t.Fatalf("%s has a run twice", db)
	}
	return record
}

func (r runDigests) requireSubset(t testing.TB, other runDigests, message string) {
	t.Helper()
	for digest := range r {
		if !other[digest] {
			t.Fatalf("%s (%d runs against %d)", message, len(r), len(other))
		}
	}
}

// requireExactRuns requires the record of a finished sweep, in a single file.
func (u workspace) requireExactRuns(db string, expected runDigests) {
	u.t.Helper()
	if actual := u.readRunDigests(db); len(expected) == 0 || !maps.Equal(actual, expected) {
		u.t.Fatalf("the %d runs of %s are not the %d of an uninterrupted sweep", len(actual), db, len(expected))
	}
	if status := u.queryCSV(db, "SELECT DISTINCT status FROM sweeps"); status != "finished" || u.hasFile(db+"-wal") {
		u.t.Fatalf("%s is %q, and has a log: %v", db, status, u.hasFile(db+"-wal"))
	}
}

// writeHeavyGrid keeps the writer busy, and has runs with equal traces.
const writeHeavyGrid = `problem = ["rosenbrock", %s]
method = ["steepest", "lbfgs"]
search = ["armijo", "wolfe"]
rho = [0.1, 0.3]
max_iter = [32, 64]
max_steps = 2
initial_points = { random = 125, low = -2, high = 2 }`

const writeHeavyRunCount = 4000

// sweepWriteHeavyGrid sweeps writeHeavyGrid, as g.toml, into whole.db, and returns the digests.
func sweepWriteHeavyGrid(t *testing.T, secondProblem string) (workspace, runDigests) {
	u := newWorkspace(t)
	u.writeFile("g.toml", fmt.Sprintf(writeHeavyGrid, secondProblem))
	u.runCommand("sweep", "-grid", "g.toml", "-db", "whole.db", "-workers", "1")
	record := u.readRunDigests("whole.db")
	if len(record) != writeHeavyRunCount {
		t.Fatalf("%d runs, expected %d", len(record), writeHeavyRunCount)
	}
	return u, record
}

// runShards sweeps g.toml in shards, and returns the arguments that merge them, last first.
func (u workspace) runShards(count int) []string {
	args := []string{"merge"}
	for i := count; i >= 1; i-- {
		u.runCommand("sweep", "-grid", "g.toml", "-shard", fmt.Sprintf("%d/%d", i, count))
		args = append(args, fmt.Sprintf("results-%d-of-%d.db", i, count))
	}
	return args
}

func (p *backgroundProcess) hasExited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}
