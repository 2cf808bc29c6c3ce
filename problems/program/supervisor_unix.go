//go:build unix

package program

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// A supervisor is a second copy of this executable, which starts one program and kills its
// descendants afterwards. Only a separate process can do that when the sweep receives SIGKILL.
const (
	supervisorName = "stepsweep-supervisor"
	shutdownFD     = 3
	statusFD       = 4
)

// init runs the supervisor before main, so that importing executables need no code for it.
func init() {
	if len(os.Args) < 3 || os.Args[0] != supervisorName {
		return
	}
	syscall.CloseOnExec(shutdownFD)
	syscall.CloseOnExec(statusFD)
	syscall.Write(statusFD, []byte(superviseProgram(os.Args[1], os.Args[2:])))
	syscall.Exit(0)
}

// superviseProgram runs a program until it exits or the shutdown pipe closes, and returns its exit
// status.
func superviseProgram(path string, args []string) string {
	adoptOrphans()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)
	pid, err := syscall.ForkExec(path, args, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		return fmt.Sprintf("%v; a script needs a #! line that names an installed interpreter", err)
	}
	os.Stdout.Close() // so that the sweep notices if the program closes it
	go func() {
		io.Copy(io.Discard, os.NewFile(shutdownFD, "shutdown"))
		syscall.Kill(pid, syscall.SIGKILL)
	}()
	defer killDescendants(pid)
	exited := make(chan string, 1)
	go func() { exited <- waitForChild(pid) }()
	select {
	case status := <-exited:
		return status
	case received := <-signals:
		syscall.Kill(pid, syscall.SIGKILL)
		<-exited
		return "signal: " + received.String()
	}
}

// waitForChild reaps children, adopted ones too, until pid is among them.
func waitForChild(pid int) string {
	for {
		var status syscall.WaitStatus
		switch reaped, err := syscall.Wait4(-1, &status, 0, nil); {
		case reaped == pid && status.Signaled():
			return "signal: " + status.Signal().String()
		case reaped == pid:
			return fmt.Sprint("exit status ", status.ExitStatus())
		case err != nil && !errors.Is(err, syscall.EINTR):
			return err.Error()
		}
	}
}

// killDescendants kills the process group, and then each orphan that this process adopts. It gives up
// on a process that cannot be killed, such as another user's.
func killDescendants(group int) {
	syscall.Kill(-group, syscall.SIGKILL)
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); {
		reaped, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.ECHILD) {
			return
		}
		if reaped == 0 {
			for _, pid := range listChildren() {
				syscall.Kill(pid, syscall.SIGKILL)
			}
			time.Sleep(time.Millisecond)
		}
	}
}
