//go:build unix

package program

import (
	"bufio"
	"context"
	"encoding/json/v2"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

const shortFlushTimeout = 300 * time.Millisecond

// roles holds the programs that the test binary acts as, when its arguments are: role NAME.
var roles = map[string]func(){
	"valid":       func() { serveRequests(replyOrMisbehave) },
	"no-gradient": func() { serveRequests(func(float64) string { return `{"f": 1}` }) },
	"no-import":   func() { fmt.Fprintln(os.Stderr, "no module named numpy"); os.Exit(1) },
	"never-reads": func() { signalBlocked(); time.Sleep(time.Minute) },
	"idle":        func() { time.Sleep(time.Minute) },
	"bare-number": func() { serveRequests(func(float64) string { signalBlocked(); return "3.25" }) },
	"slow": func() {
		serveRequests(func(x float64) string { time.Sleep(2 * shortFlushTimeout); return formatSquareReply(x) })
	},
	"drops-work": func() {
		serveRequests(func(x float64) string {
			time.AfterFunc(2*shortFlushTimeout, func() { fmt.Println(formatSquareReply(x)) })
			return ""
		})
	},
	"unflushed": func() {
		var buffered strings.Builder
		serveRequests(func(x float64) string { fmt.Fprintln(&buffered, formatSquareReply(x)); signalBlocked(); return "" })
		fmt.Print(buffered.String())
	},
	"parent": func() {
		child := exec.Command(os.Args[0], "role", "idle")
		child.Stdout, child.Stderr = os.Stdout, os.Stderr
		child.SysProcAttr = &syscall.SysProcAttr{Setsid: runtime.GOOS == "linux"} // even out of the process group
		child.Start()
		serveRequests(func(x float64) string {
			if x == 0 {
				return fmt.Sprintf(`{"f": 0, "g": [%d]}`, child.Process.Pid)
			}
			return replyOrMisbehave(x)
		})
	},
	"sweep": func() {
		client, child := newRoleClient("parent"), []float64{0}
		client.Evaluate(context.Background(), child, []float64{0})
		fmt.Println(int(child[0]))
		client.Evaluate(context.Background(), nil, []float64{hang})
	},
}

// The points at which the "valid" program deviates from the protocol.
const (
	crash = iota + 101
	hang
	invalidJSON
	overlongLine
	dropGradient
	exitCleanly
	returnPID
	logOutput
	duplicateReply
	terminate
)

func replyOrMisbehave(x float64) string {
	if x >= crash {
		fmt.Fprintf(os.Stderr, "%s\nlast output\n", strings.Repeat("earlier output\n", 1000))
	}
	switch x {
	case crash:
		os.Exit(3)
	case terminate:
		syscall.Kill(os.Getppid(), syscall.SIGTERM)
		time.Sleep(time.Minute)
	case hang:
		signalBlocked()
		time.Sleep(time.Minute)
	case invalidJSON:
		return `{"f": oops}`
	case overlongLine:
		return "{" + strings.Repeat(" ", 2*1<<20)
	case dropGradient:
		return `{"f": 1}`
	case exitCleanly:
		syscall.Exit(0)
	case returnPID:
		return fmt.Sprintf(`{"f": %d}`, os.Getpid())
	case logOutput:
		return strings.Repeat("working {hard}\n", 20000) + formatSquareReply(x) + "\r\ndone"
	case duplicateReply:
		return formatSquareReply(x) + "\n" + formatSquareReply(x)
	}
	return formatSquareReply(x)
}

// signalBlocked tells cancelWhenBlocked that no reply will follow.
func signalBlocked() { os.WriteFile(os.Getenv("BLOCKED_FILE"), nil, 0o600) }

func formatSquareReply(x float64) string { return fmt.Sprintf(`{"f": %v, "g": [%v]}`, x*x, 2*x) }

func serveRequests(formatReply func(x float64) string) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var request struct {
			X []float64 `json:"x"`
		}
		if err := json.Unmarshal(lines.Bytes(), &request); err != nil {
			panic(err)
		}
		fmt.Println(formatReply(request.X[0]))
	}
}

func newRoleClient(role string) *Client {
	self, _ := os.Executable()
	return &Client{Command: &Command{Args: []string{self, "role", role}, Dir: os.TempDir()}}
}

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "role" {
		roles[os.Args[2]]()
		syscall.Exit(0) // os.Exit would sleep for a second under the race detector
	}
	os.Exit(m.Run())
}
