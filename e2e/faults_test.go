//go:build unix

package e2e

import (
	"database/sql"
	"fmt"
	"iter"
	"maps"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/store"
)

func TestFaults(t *testing.T) {
	t.Parallel()
	template, expected := sweepWriteHeavyGrid(t, `"beale"`)
	merge := template.runShards(4)
	sweep := []string{"-grid", "g.toml"}
	for name, test := range map[string]func(workspace, runDigests){
		"sixteen workers":      func(u workspace, _ runDigests) { u.startSweep("-grid", "g.toml", "-workers", "16").expectExit(0) },
		"eight sweeps":         func(u workspace, _ runDigests) { runEightConcurrently(u, sweep) },
		"eight merges":         func(u workspace, _ runDigests) { runEightConcurrently(u, merge) },
		"full disk in a sweep": func(u workspace, expected runDigests) { testFullDisk(u, expected, sweep) },
		"full disk in a merge": func(u workspace, expected runDigests) { testFullDisk(u, expected, merge) },
		"closed pipe":          func(u workspace, _ runDigests) { testClosedPipe(u, sweep) },
		"closed pipe in merge": func(u workspace, _ runDigests) { testClosedPipe(u, merge) },
		"bad files in a merge": func(u workspace, _ runDigests) { testInvalidFiles(u, merge) },
		"read-only directory":  func(u workspace, _ runDigests) { testReadOnlyDirectory(u, merge) },
		"existing reader":      testExistingReader,
		"concurrent delete":    testConcurrentDelete,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := workspace{t, template.directory}.cloneFiles("*")
			test(u, expected)
			u.requireExactRuns("results.db", expected)
			u.auditDatabase("results.db")
		})
	}
}

func runEightConcurrently(u workspace, args []string) {
	var processes []*backgroundProcess
	for range 8 {
		processes = append(processes, u.startSweep(args...))
	}
	for _, p := range processes {
		p.expectExit(0)
	}
	u.runCommand("sweep", args...) // leaves WAL mode, which the last two may have prevented each other from doing
}

// testFullDisk limits the size of a file, with a higher limit each time.
func testFullDisk(u workspace, expected runDigests, args []string) {
	var stored runDigests
	for _, kB := range []int{1, 100, 500, 1000} {
		limited := fmt.Sprintf(`ulimit -f %d; exec sweep "$@"`, 2*kB)
		u.startCommand(u.newCommand("sh", append([]string{"-c", limited, "sh"}, args...)...)).expectExit(1, "results.db", "If the disk is full")
		remaining := u.cloneFiles("results.db*").readRunDigests("results.db")
		remaining.requireSubset(u.t, expected, "a run is partial or wrong")
		stored.requireSubset(u.t, remaining, "a stored run is lost")
		stored = remaining
	}
	u.runCommand("sweep", args...)
}

func testClosedPipe(u workspace, args []string) {
	r, w, err := os.Pipe()
	u.requireNoError(err)
	r.Close()
	defer w.Close()
	for _, args := range [][]string{append([]string{"sweep"}, args...), {"inspect", "export", "runs"}} {
		cmd := u.newCommand(args[0], args[1:]...)
		cmd.Stdout = w
		u.startCommand(cmd).expectExit(0)
	}
}

// testInvalidFiles checks that each command refuses each file without changing it, and that a merge continues.
func testInvalidFiles(u workspace, merge []string) {
	content := u.readFiles("whole.db")["whole.db"]
	const formatOffset, applicationIDOffset, pageSize = 60, 68, 16384
	replaceBytes := func(offset int, text string) string { return content[:offset] + text + content[offset+len(text):] }
	for name, invalid := range map[string]struct {
		text                  string
		code                  int
		message, mergeMessage string
	}{
		"text.db":    {strings.Repeat("x,y\n", 500), 2, "not a database", "not a stepsweep database"},
		"foreign.db": {replaceBytes(applicationIDOffset, "Othr"), 2, "another program's", "not a stepsweep database"},
		"newer.db":   {replaceBytes(formatOffset, "\x00\x00\x01\x00"), 2, "upgrade stepsweep", "upgrade stepsweep"},
		"half.db":    {content[:len(content)/2], 1, "truncated", "truncated"},
		"byte.db":    {content[:len(content)-1], 1, "truncated", "truncated"},
		"page.db":    {content[:len(content)-12288], 1, "truncated", "truncated"},
		"stub.db":    {content[:100], 1, "truncated", "truncated"},
	} {
		u.writeFile(name, invalid.text)
		u.startSweep("-grid", "g.toml", "-db", name).expectExit(invalid.code, name, invalid.message)
		u.startSweep("delete", "g", "-db", name).expectExit(invalid.code, name, invalid.message)
		u.startSweep("merge", "whole.db", "-db", name).expectExit(invalid.code, name, invalid.message)
		u.startSweep("slurm", "-grid", "g.toml", "-shards", "2", "-db", name).expectExit(invalid.code, name, invalid.message)
		u.startCommand(u.newCommand("inspect", "-db", name)).expectExit(invalid.code, name, invalid.message)
		u.startSweep("merge", name).expectExit(invalid.code, name, invalid.mergeMessage)
		if !maps.Equal(u.readFiles(name+"*"), map[string]string{name: invalid.text}) || u.hasFile("results.db") {
			u.t.Fatalf("%s was changed, or a file was created", name)
		}
	}
	u.startCommand(u.newCommand("inspect")).expectExit(2, "no sweeps")
	u.writeFile("zeroed.db", replaceBytes(len(content)/2/pageSize*pageSize, strings.Repeat("\x00", 8*pageSize)))
	u.startSweep("merge", "zeroed.db").expectExit(1, "zeroed.db is corrupt")
	if n := u.countCommittedRuns("results.db"); n > 0 {
		u.t.Fatalf("%d runs of a corrupt file were merged", n)
	}
	u.startSweep(append([]string{"merge", "text.db", "zeroed.db", "half.db"}, merge[1:]...)...).expectExit(1, "4,000 of 4,000")
}

// startUnprivileged starts a command to which file permissions apply.
func (u workspace) startUnprivileged(name string, args ...string) *backgroundProcess {
	const nobody = 65534
	cmd := u.newCommand(name, args...)
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return u.startCommand(cmd)
}

func TestLogBehindALinkIsNeverIgnored(t *testing.T) {
	t.Parallel()
	u, _ := newGatedWorkspace(newWorkspace(t), gatedGrid)
	u.startUntilBlocked().killProcess()
	u.requireNoError(os.Symlink("results.db", u.getPath("link.db")))
	u.requireNoError(os.Chmod(u.getPath(".."), 0o755))
	t.Cleanup(func() { _ = os.Chmod(u.directory, 0o755) })
	u.requireNoError(os.Remove(u.getPath("results.db-shm")))
	u.requireNoError(os.Chmod(u.directory, 0o555))
	u.startUnprivileged("inspect", "sweeps", "-db", "link.db").expectExit(1, "are writable")
}

func testReadOnlyDirectory(u workspace, merge []string) {
	startUnprivileged := u.startUnprivileged
	u.requireNoError(os.Mkdir(u.getPath("open"), 0o777))
	for name, mode := range map[string]os.FileMode{"..": 0o755, "open": 0o777, "whole.db": 0o444, merge[1]: 0o444, ".": 0o555} {
		u.requireNoError(os.Chmod(u.getPath(name), mode))
	}
	u.t.Cleanup(func() { _ = os.Chmod(u.directory, 0o755) })
	before := u.readFiles("*.db*")
	const remedy = "are writable"
	startUnprivileged("sweep", "-grid", "g.toml").expectExit(1, "results.db", remedy)
	startUnprivileged("sweep", "-grid", "g.toml", "-set", "c1=0.1", "-db", "whole.db").expectExit(1, "whole.db", remedy)
	startUnprivileged("sweep", "delete", "g", "-db", "whole.db").expectExit(1, "whole.db", remedy)
	startUnprivileged("sweep", merge...).expectExit(1, "results.db", remedy)
	startUnprivileged("inspect", "sweeps", "-db", "whole.db").expectExit(0, "finished")
	startUnprivileged("sweep", append([]string{"-db", "open/results.db"}, merge...)...).expectExit(0)
	if !maps.Equal(before, u.readFiles("*.db*")) {
		u.t.Fatal("a database changed")
	}
	u.requireNoError(os.Chmod(u.directory, 0o755))
	u.requireNoError(os.Rename(u.getPath("open/results.db"), u.getPath("results.db")))
}

// startLongRead starts to read the runs of results.db. The returned function counts them and closes the file.
func (u workspace) startLongRead() (countRemaining func() int) {
	reader, err := store.Open(u.t.Context(), u.getPath("results.db"))
	u.requireNoError(err)
	next, stop := iter.Pull2(reader.Rows(u.t.Context(), "SELECT run_id FROM runs"))
	_, err, hasRow := next()
	return func() (rowCount int) {
		defer reader.Close()
		defer stop()
		for ; hasRow; _, err, hasRow = next() {
			u.requireNoError(err)
			rowCount++
		}
		return rowCount
	}
}

// A reader of a finished file locks it, so the sweep says that it waits.
func testExistingReader(u workspace, _ runDigests) {
	u.runCommand("sweep", "merge", "results-1-of-4.db")
	countRemaining := u.startLongRead()
	p := u.startSweep("-grid", "g.toml")
	u.waitUntil("the note", func() bool { return strings.Contains(p.readOutput(), "waiting for another process") })
	u.runCommand("inspect", "sweeps")
	if n := countRemaining(); n != writeHeavyRunCount/4 {
		u.t.Fatalf("the reader saw %d runs", n)
	}
	p.expectExit(0, "3,000 new")
}

func testConcurrentDelete(u workspace, _ runDigests) {
	const otherSweepCount = 3
	for i := range otherSweepCount { // their traces equal those of the sweep
		u.runCommand("sweep", "-grid", "g.toml", "-set", fmt.Sprint("name=other", i), "-set", fmt.Sprint("max_iter=", 40+i))
	}
	processes := []*backgroundProcess{u.startSweep("-grid", "g.toml", "-workers", "1")}
	for i := range otherSweepCount {
		processes = append(processes, u.startSweep("delete", fmt.Sprint("other", i)))
	}
	for _, p := range processes {
		p.expectExit(0)
	}
	u.startSweep("-grid", "g.toml").expectExit(0, "0 new")
}

func TestPortableCommandsNeverWriteInWALMode(t *testing.T) {
	t.Parallel()
	u := newWorkspace(t)
	u.writeFile("g.toml", "problem = 'wood'\nrho = [0.3, 0.5]")
	merge := u.runShards(2)
	u.runCommand("sweep", merge[:2]...)
	other, err := sql.Open("sqlite3", u.getPath("results.db")+"?_journal_mode=WAL")
	u.requireNoError(err)
	_, err = other.Exec("SELECT * FROM runs")
	u.requireNoError(err)
	u.startSweep(merge...).expectExit(1, "in WAL mode", "close that program")
	u.requireNoError(other.Close())
	if runCount := u.countCommittedRuns("results.db"); runCount != 1 {
		t.Errorf("a refused merge left %d runs", runCount)
	}
	u.startSweep(merge...).expectExit(0, "2 of 2 done")
}

// failingLocks makes fcntl fail on every lock with the errno in LOCK_ERRNO.
const failingLocks = `#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
int fcntl64(int fd, int command, ...) {
	va_list args;
	va_start(args, command);
	long argument = va_arg(args, long);
	va_end(args);
	if (command != F_SETLK && command != F_SETLKW && command != F_GETLK) return syscall(SYS_fcntl, fd, command, argument);
	errno = atoi(getenv("LOCK_ERRNO"));
	return -1;
}
int fcntl(int fd, int command, ...) __attribute__((alias("fcntl64")));`

func TestFileSystemWithoutLocksIsNamed(t *testing.T) {
	if runtime.GOOS != "linux" || testing.Short() {
		t.Skip("slow, and needs LD_PRELOAD")
	}
	t.Parallel()
	u := newWorkspace(t)
	u.writeFile("locks.c", failingLocks)
	u.runCommand(fixture.RequireProgram(t, "cc"), "-shared", "-fPIC", "-o", "locks.so", "locks.c")
	u.writeFile("g.toml", "problem = 'wood'")
	u.runCommand("sweep", "-grid", "g.toml")
	for _, errno := range []syscall.Errno{syscall.ENOSYS, syscall.ENOLCK} {
		for _, args := range [][]string{
			{"sweep", "-grid", "g.toml"}, {"sweep", "-grid", "g.toml", "-db", fmt.Sprint(int(errno), ".db")},
			{"sweep", "merge", "results.db", "-db", "merged.db"}, {"inspect"},
		} {
			cmd := u.newCommand(args[0], args[1:]...)
			cmd.Env = append(cmd.Env, "LD_PRELOAD="+u.getPath("locks.so"), fmt.Sprint("LOCK_ERRNO=", int(errno)))
			u.startCommand(cmd).expectExit(1, "does not support file locks")
		}
	}
}

func TestDeleteOnFullDiskReportsWhatHappened(t *testing.T) {
	t.Parallel()
	template, _ := sweepWriteHeavyGrid(t, `"beale"`)
	template.runCommand("sweep", "-grid", "g.toml", "-db", "whole.db", "-set", "name=small", "-set", "c1=0.1", "-set", "initial_points=[[2, 2]]")
	size := len(template.readFiles("whole.db")["whole.db"])
	for _, limit := range []int{size / 8, size / 2, size - 16384, size, size + 16384} {
		u := template.cloneFiles("whole.db")
		_, stderr, code := u.runWithStatus("sh", "-c", fmt.Sprintf("ulimit -f %d; exec sweep delete small -db whole.db", limit/512))
		if isDeleted := u.queryCSV("whole.db", "SELECT count(*) FROM sweeps") == "1"; isDeleted != (code == 0) {
			t.Errorf("with files limited to %d bytes: deleted = %v, exit %d: %s", limit, isDeleted, code, stderr)
		}
	}
}
