//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

// gatedProgram hangs at x = 50 while the file "gate" exists, in Slurm only as task 2. It has a
// child then that keeps its stdout open, and writes the ids of both to the file "held".
const gatedProgram = `import json, os, subprocess, sys, time
for line in sys.stdin:
    x, y = json.loads(line)["x"]
    if x == 50 and os.path.exists("gate") and os.environ.get("SLURM_ARRAY_TASK_ID", "2") == "2":
        child = subprocess.Popen(["sleep", "300"], start_new_session=True)
        with open("held.new", "w") as ids:
            print(os.getpid(), child.pid, file=ids)
        os.rename("held.new", "held")
        while os.path.exists("gate"):
            time.sleep(0.02)
    print(json.dumps({"f": (x - 3) ** 2 + 5 * y * y, "g": [2 * (x - 3), 10 * y]}), flush=True)
`

// gatedGrid has three runs before the gate, one at it and one after.
const gatedGrid = `problem = { command = ["python3", "f.py"] }
initial_points = [[1, 1], [2, 1], [4, 1], [50, 1], [60, 1]]`

// newGatedWorkspace returns a workspace whose gate is closed, and the runs of an uninterrupted sweep.
func newGatedWorkspace(u workspace, grid string) (workspace, runDigests) {
	fixture.RequireProgram(u.t, "python3")
	u.writeFile("f.py", gatedProgram)
	u.writeFile("g.toml", grid)
	u.runCommand("sweep", "-grid", "g.toml", "-db", "whole.db")
	u.writeFile("gate", "")
	return u, u.readRunDigests("whole.db")
}

// startUntilBlocked starts a sweep and waits until it hangs, with the runs before the gate on disk.
func (u workspace) startUntilBlocked() *backgroundProcess {
	p := u.startSweep("-grid", "g.toml", "-workers", "1")
	u.waitUntil("the gate", func() bool { return u.hasFile("held") })
	u.waitUntil("the finished runs", func() bool { return u.countCommittedRuns("results.db") == 3 })
	return p
}

func (u workspace) waitUntilNoOrphans() {
	ids := strings.Fields(u.readFiles("held")["held"])
	if len(ids) != 2 {
		u.t.Fatalf("the program wrote the ids %q", ids)
	}
	for _, id := range ids {
		pid, err := strconv.Atoi(id)
		u.requireNoError(err)
		u.waitUntil("the end of process "+id, func() bool { return syscall.Kill(pid, 0) != nil })
	}
}

func TestSignalsKeepFinishedRunsAndLeaveNoOrphans(t *testing.T) {
	t.Parallel()
	for signal, expected := range map[syscall.Signal]struct {
		code            int
		message, status string
	}{
		syscall.SIGINT:  {130, "3 of 5 runs stored", "interrupted"},
		syscall.SIGTERM: {130, "3 of 5 runs stored", "interrupted"},
		syscall.SIGKILL: {-1, "", "interrupted"},
	} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			u, reference := newGatedWorkspace(newWorkspace(t), gatedGrid)
			p := u.startUntilBlocked()
			u.requireNoError(p.cmd.Process.Signal(signal))
			p.expectExit(expected.code, expected.message)
			u.waitUntilNoOrphans()
			if actual := u.queryCSV("results.db", "SELECT runs, status FROM sweeps"); actual != "3,"+expected.status {
				t.Errorf("the sweep has %s", actual)
			}
			u.requireNoError(os.Remove(u.getPath("gate")))
			u.startSweep("-grid", "g.toml").expectExit(0, "2 new")
			u.requireExactRuns("results.db", reference)
			u.auditDatabase("results.db")
		})
	}
}

func TestNohupIgnoresSIGHUP(t *testing.T) {
	t.Parallel()
	u, reference := newGatedWorkspace(newWorkspace(t), gatedGrid)
	p := u.startCommand(u.newCommand("nohup", filepath.Join(binaryDirectory, "sweep"), "-grid", "g.toml"))
	u.waitUntil("the gate", func() bool { return u.hasFile("held") })
	u.requireNoError(p.cmd.Process.Signal(syscall.SIGHUP))
	u.requireNoError(os.Remove(u.getPath("gate")))
	p.expectExit(0, "5 new")
	u.requireExactRuns("results.db", reference)
}

func TestInterruptWhileTheGridIsRead(t *testing.T) {
	t.Parallel()
	u := newWorkspace(t)
	u.writeFile("g.toml", `problem = { logistic = "slow.csv" }`)
	u.requireNoError(syscall.Mkfifo(u.getPath("slow.csv"), 0o666))
	p := u.startSweep("-grid", "g.toml")
	u.waitUntil("the sweep to open its data", func() bool {
		data, err := os.OpenFile(u.getPath("slow.csv"), os.O_WRONLY|syscall.O_NONBLOCK, 0)
		t.Cleanup(func() { data.Close() })
		return err == nil
	})
	u.requireNoError(p.cmd.Process.Signal(syscall.SIGINT))
	if p.expectExit(130, "interrupted"); u.hasFile("results.db") {
		t.Error("a database was created")
	}
}

func TestTimeoutLeavesNoOrphans(t *testing.T) {
	t.Parallel()
	u, _ := newGatedWorkspace(newWorkspace(t), gatedGrid)
	u.startSweep("-grid", "g.toml", "-set", "timeout=2", "-workers", "1").expectExit(0, "4 converged, 1 timeout")
	u.waitUntilNoOrphans()
	if actual := u.queryCSV("results.db", "SELECT initial_point FROM runs WHERE outcome = 'timeout' AND seconds >= 2"); actual != `"[50,1]"` {
		t.Errorf("the runs that timed out are %q", actual)
	}
}

func TestLongReaderDoesNotBlockASweep(t *testing.T) {
	t.Parallel()
	u, reference := newGatedWorkspace(newWorkspace(t), gatedGrid)
	p := u.startUntilBlocked()
	endTransaction := u.startLongRead()
	u.runCommand("inspect")
	u.requireNoError(os.Remove(u.getPath("gate")))
	p.expectExit(0, "5 new", "stays in WAL mode")
	if n, now := endTransaction(), u.countCommittedRuns("results.db"); n != 3 || now != 5 {
		t.Errorf("the long reader saw %d runs, and a new one sees %d", n, now)
	}
	u.startSweep("-grid", "g.toml").expectExit(0, "0 new")
	u.requireExactRuns("results.db", reference)
	u.auditDatabase("results.db")
}

func TestDeletingARunningSweepStopsIt(t *testing.T) {
	t.Parallel()
	u, _ := newGatedWorkspace(newWorkspace(t), gatedGrid)
	p := u.startUntilBlocked()
	u.startSweep("delete", "g").expectExit(0, "3 deleted")
	u.requireNoError(os.Remove(u.getPath("gate")))
	p.expectExit(1, "another process deleted")
	if remaining := u.readRunDigests("results.db"); len(remaining) > 0 {
		t.Errorf("%d runs belong to no sweep", len(remaining))
	}
}
