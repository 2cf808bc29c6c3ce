//go:build unix

package program

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// A processTree is a program and all its descendants, under a supervisor process.
type processTree struct {
	supervisor   *exec.Cmd
	shutdownPipe *os.File // the supervisor kills the tree when this closes, including on our exit
	statusPipe   *os.File // carries the program's exit status
}

// startProcessTree runs cmd under a supervisor.
func startProcessTree(cmd *exec.Cmd) (*processTree, error) {
	self, err := getOwnExecutable()
	if err != nil {
		return nil, err
	}
	childShutdown, shutdownPipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childShutdown.Close()
	statusPipe, childStatus, err := os.Pipe()
	if err == nil {
		defer childStatus.Close()
		cmd.Path, cmd.Args = self, append([]string{supervisorName, cmd.Path}, cmd.Args...)
		cmd.ExtraFiles = []*os.File{childShutdown, childStatus}
		// Ctrl-C must reach the sweep alone, or it would pass for a crash of the program.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		err = cmd.Start()
	}
	if err != nil {
		shutdownPipe.Close()
		statusPipe.Close()
		return nil, err
	}
	return &processTree{cmd, shutdownPipe, statusPipe}, nil
}

// kill ends the tree without waiting. Any goroutine may call it, at any time.
func (t *processTree) kill() { t.shutdownPipe.Close() }

// waitForExit returns the program's exit status, after its descendants have exited too.
func (t *processTree) waitForExit() string {
	defer t.statusPipe.Close()
	status, _ := io.ReadAll(t.statusPipe)
	t.supervisor.Wait()
	return cmp.Or(string(status), t.supervisor.ProcessState.String())
}
