//go:build unix

package program

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stepsweep/stepsweep/problems/wire"
)

func openClient(t testing.TB, role string) *Client {
	client := newRoleClient(role)
	t.Cleanup(client.Close)
	return client
}

// cancelWhenBlocked returns a context that ends once the program of c has called signalBlocked.
// It must precede the start of the program.
func cancelWhenBlocked(t *testing.T, c *Client) context.Context {
	path := filepath.Join(t.TempDir(), "blocked")
	c.Command.Env = []string{"BLOCKED_FILE=" + path}
	c.Command.isFlushTested.Store(true)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for ctx.Err() == nil && !isRegularFile(path) {
			time.Sleep(time.Millisecond)
		}
	}()
	return ctx
}

func mustEvaluate(t testing.TB, c *Client, g []float64, x float64) float64 {
	t.Helper()
	f, err := c.Evaluate(t.Context(), g, []float64{x})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func assertErrorContains(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, expected one with %q", err, part)
		}
	}
}

func TestLogOutputIsIgnored(t *testing.T) {
	c, g := openClient(t, "valid"), []float64{0}
	pid := mustEvaluate(t, c, nil, returnPID)
	for _, x := range []float64{3, logOutput, -0.1} {
		if f := mustEvaluate(t, c, g, x); f != x*x || g[0] != 2*x {
			t.Errorf("at %v: f = %v, g = %v", x, f, g)
		}
	}
	if mustEvaluate(t, c, nil, returnPID) != pid {
		t.Error("the process was replaced")
	}
}

func TestNonFinitePointsAreNotSent(t *testing.T) {
	c, g := openClient(t, "no-import"), []float64{0}
	if f := mustEvaluate(t, c, g, math.Inf(1)); !math.IsNaN(f) || !math.IsNaN(g[0]) {
		t.Errorf("f = %v, g = %v", f, g)
	}
}

func TestFailureRestartsProcess(t *testing.T) {
	for x, expected := range map[float64]string{
		crash: "exit status 3", hang: "did not reply", invalidJSON: `{"f": oops}`, overlongLine: "a line of more than",
		dropGradient: "earlier replies had", exitCleanly: "must reply to every line",
	} {
		t.Run(expected, func(t *testing.T) {
			t.Parallel()
			c, g := openClient(t, "valid"), []float64{0}
			ctx := cancelWhenBlocked(t, c)
			mustEvaluate(t, c, g, 1)
			pid := mustEvaluate(t, c, nil, returnPID)
			_, err := c.Evaluate(ctx, g, []float64{x})
			assertErrorContains(t, err, expected, "stderr ends:\nearlier output\n", "last output")
			if errors.Is(err, context.Canceled) != (x == hang) || errors.Is(err, ErrCannotStart) || len(err.Error()) > 2500 {
				t.Errorf("wrong kind or size of error: %v", err)
			}
			if mustEvaluate(t, c, nil, returnPID) == pid {
				t.Error("the process was kept")
			}
		})
	}
}

func TestDuplicateReplyIsError(t *testing.T) {
	c := openClient(t, "valid")
	mustEvaluate(t, c, nil, duplicateReply)
	for len(c.process.messages) == 0 {
		time.Sleep(time.Millisecond)
	}
	_, err := c.Evaluate(t.Context(), nil, []float64{2})
	assertErrorContains(t, err, "second reply")
}

func TestTerminationBeforeCancellationIsNoCrash(t *testing.T) {
	c := openClient(t, "valid")
	mustEvaluate(t, c, nil, 1)
	ctx, cancel := context.WithCancel(t.Context())
	go func(exited chan struct{}) { <-exited; cancel() }(c.process.exited)
	if _, err := c.Evaluate(ctx, nil, []float64{terminate}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestFailureMasksSecrets(t *testing.T) {
	t.Setenv("API_TOKEN", "environment-secret")
	c := &Client{Command: &Command{Args: []string{"sh", "-c", `echo "$API_TOKEN $1" >&2`, "--password", "argument-secret"}, Dir: t.TempDir()}}
	_, err := c.Evaluate(t.Context(), nil, []float64{1})
	assertErrorContains(t, err, "--password ***`", "stderr ends:\n*** ***")
}

func TestMissingGradientKeepsProcess(t *testing.T) {
	c := openClient(t, "no-gradient")
	if _, err := c.Evaluate(t.Context(), []float64{0}, []float64{1}); !errors.Is(err, ErrNoGradient) || c.process == nil {
		t.Errorf("got %v, process %v", err, c.process)
	}
}

func TestCannotStart(t *testing.T) {
	dir := t.TempDir()
	os.WriteFile(filepath.Join(dir, "plain"), []byte("text"), 0o644)
	os.WriteFile(filepath.Join(dir, "no-shebang"), []byte("text"), 0o755)
	for expected, args := range map[string][]string{
		"not on PATH": {"no-shebang"}, "no such file": {"./absent"}, "chmod +x": {"./plain"}, "#! line": {"./no-shebang"},
		"no module named numpy": newRoleClient("no-import").Command.Args,
	} {
		c := &Client{Command: &Command{Args: args, Dir: dir}}
		_, err := c.Evaluate(t.Context(), nil, make([]float64, 100_000)) // more than a pipe holds
		assertErrorContains(t, err, expected)
		if !errors.Is(err, ErrCannotStart) {
			t.Errorf("%v is not ErrCannotStart", err)
		}
	}
}

func TestTimeoutErrorNamesCause(t *testing.T) {
	defer func(original time.Duration) { bufferedReplyTimeout = original }(bufferedReplyTimeout)
	for _, c := range []struct {
		role, expected string
		dim            int
	}{
		{"unflushed", "flush", 1},
		{"bare-number", "last printed `3.25`", 1},
		{"never-reads", "not yet read", 1},
		{"never-reads", "not yet read", 100_000},
	} {
		t.Run(c.role, func(t *testing.T) {
			if bufferedReplyTimeout = time.Minute; c.role == "never-reads" { // the others exit when stdin closes
				bufferedReplyTimeout = 0
			}
			client := openClient(t, c.role)
			_, err := client.Evaluate(cancelWhenBlocked(t, client), nil, make([]float64, c.dim))
			assertErrorContains(t, err, c.expected)
			if !errors.Is(err, context.Canceled) {
				t.Errorf("%v is no timeout", err)
			}
		})
	}
}

func TestFlushProbeDistinguishesUnflushedFromSlow(t *testing.T) {
	original := initialFlushTimeout
	initialFlushTimeout = shortFlushTimeout
	t.Cleanup(func() { initialFlushTimeout = original })
	for role, expected := range map[string]error{"unflushed": ErrUnflushed, "slow": nil, "drops-work": nil} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			c := openClient(t, role)
			var err error
			for x := 1.0; (x <= 2 || expected != nil && x <= 5) && err == nil; x++ {
				var f float64
				if f, err = c.Evaluate(t.Context(), nil, []float64{x}); err == nil && f != x*x {
					t.Errorf("f(%v) = %v", x, f)
				}
			}
			if !errors.Is(err, expected) {
				t.Errorf("got %v, expected %v", err, expected)
			}
		})
	}
}

func waitUntilExited(t *testing.T, pid int) {
	t.Helper()
	for startTime := time.Now(); syscall.Kill(pid, 0) == nil; time.Sleep(5 * time.Millisecond) {
		if time.Since(startTime) > 30*time.Second {
			t.Fatalf("process %d is still running", pid)
		}
	}
}

func TestNoDescendantSurvives(t *testing.T) {
	for name, end := range map[string]func(context.Context, *Client){
		"close":   func(_ context.Context, c *Client) { c.Close() },
		"crash":   func(ctx context.Context, c *Client) { c.Evaluate(ctx, nil, []float64{crash}) },
		"timeout": func(ctx context.Context, c *Client) { c.Evaluate(ctx, nil, []float64{hang}) },
	} {
		t.Run(name, func(t *testing.T) {
			c, child := openClient(t, "parent"), []float64{0}
			ctx := cancelWhenBlocked(t, c)
			mustEvaluate(t, c, child, 0)
			end(ctx, c)
			waitUntilExited(t, int(child[0]))
		})
	}
}

func TestNoDescendantSurvivesAKilledSweep(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		sweep := exec.Command(os.Args[0], "role", "sweep")
		sweep.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		output, _ := sweep.StdoutPipe()
		if err := sweep.Start(); err != nil {
			t.Fatal(err)
		}
		var child int
		if _, err := fmt.Fscan(output, &child); err != nil || child == 0 {
			t.Fatalf("no child: %v", err)
		}
		syscall.Kill(-sweep.Process.Pid, signal)
		sweep.Wait()
		waitUntilExited(t, child)
	}
}

func TestParseReplyErrors(t *testing.T) {
	for line, expected := range map[string]string{
		`{"g": [1, 2]}`:       `no "f"`,
		`{"f": 1, "g": [1]}`:  "length 1, and x has length 2",
		`{"f": 1, "g": []}`:   "length 0",
		`{"f": 1, "g": null}`: ErrNoGradient.Error(),
		`{"f": true}`:         "not JSON",
	} {
		_, err := parseReply(wire.Message{Line: []byte(line)}, make([]float64, 2))
		assertErrorContains(t, err, expected)
	}
}

func TestGradientIsOptionalOutsideDomain(t *testing.T) {
	for _, line := range []string{`{"f": null}`, `{"f": Infinity, "g": []}`, `{"f": "NA", "g": "NA"}`} {
		g := make([]float64, 2)
		if _, err := parseReply(wire.Message{Line: []byte(line)}, g); err != nil || !math.IsNaN(g[1]) {
			t.Errorf("%s: g = %v, error %v", line, g, err)
		}
	}
}

func BenchmarkRequest(b *testing.B) {
	c, g := openClient(b, "valid"), []float64{0}
	for b.Loop() {
		mustEvaluate(b, c, g, 0.1)
	}
}

func BenchmarkStart(b *testing.B) {
	c := openClient(b, "valid")
	for b.Loop() {
		mustEvaluate(b, c, nil, 0.1)
		c.Close()
	}
}
