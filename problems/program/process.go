// Package program runs users' programs as supervised subprocesses, and evaluates objectives through them.
package program

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/stepsweep/stepsweep/problems/wire"
)

const (
	exitTimeout = 500 * time.Millisecond // for a program to exit after its stdin closes
	pipeTimeout = time.Second            // for a descendant that survived to close a pipe
)

// A scheduler signals all processes of a job, so a program may exit before the sweep is canceled.
// Such an exit is an error only if the run's context outlives it by terminationTimeout.
const terminationTimeout = 3 * time.Second

var terminationStatus = regexp.MustCompile(`^(signal: (terminated|interrupt|hangup)|exit status (129|130|143))$`)

// ErrCannotStart marks a failure that is independent of x: the program never read its stdin.
var ErrCannotStart = errors.New("cannot start")

// A Process is one running instance of a Command. It serves one goroutine. After any error, the
// caller must end it with Abort.
type Process struct {
	command      *Command
	tree         *processTree
	stdin        *os.File
	messages     chan wire.Message // closed at the end of stdout
	exited       chan struct{}
	stdinDrained chan struct{}
	sentBytes    int64
	hasReplied   bool

	// The remaining fields may be read after stopProcess returns.
	exitStatus  string
	unreadBytes int64 // of stdin
	stderr      tailBuffer
	reader      *wire.Reader
	readErr     error
}

// StartProcess starts c, which may send vectors of up to maxDim elements. An error is a *Failure
// that wraps ErrCannotStart.
func StartProcess(c *Command, maxDim int) (*Process, error) {
	p := &Process{command: c, messages: make(chan wire.Message, 1), exited: make(chan struct{}), stdinDrained: make(chan struct{})}
	if err := p.startChild(maxDim); err != nil {
		return nil, c.newFailure(fmt.Errorf("%w: %w", ErrCannotStart, err), "")
	}
	return p, nil
}

func (p *Process) startChild(maxDim int) error {
	path, err := p.command.findExecutable()
	if err != nil {
		return err
	}
	childStdin, stdin, err := os.Pipe()
	if err != nil {
		return err
	}
	stdout, childStdout, err := os.Pipe()
	if err == nil {
		cmd := &exec.Cmd{Path: path, Args: p.command.Args, Dir: p.command.Dir, Stdin: childStdin, Stdout: childStdout, Stderr: &p.stderr, WaitDelay: pipeTimeout}
		cmd.Env = slices.Concat(cmd.Environ(), []string{"PYTHONUNBUFFERED=1"}, p.command.Env)
		p.tree, err = startProcessTree(cmd)
	}
	childStdout.Close()
	if err != nil {
		childStdin.Close()
		stdin.Close()
		stdout.Close()
		return err
	}
	p.stdin, p.reader = stdin, wire.NewReader(stdout, maxDim)
	go p.readMessages(stdout)
	go p.waitForExit(childStdin, stdout)
	return nil
}

// readMessages runs continuously, so that other output never fills the pipe.
func (p *Process) readMessages(stdout *os.File) {
	defer close(p.messages)
	defer stdout.Close()
	for p.readErr == nil {
		var message wire.Message
		if message, p.readErr = p.reader.ReadMessage(); p.readErr == nil {
			p.messages <- message
		}
	}
}

// waitForExit waits for the program to exit, and then unblocks any read or write on its pipes.
func (p *Process) waitForExit(childStdin, stdout *os.File) {
	defer close(p.stdinDrained)
	defer childStdin.Close()
	p.exitStatus = p.tree.waitForExit()
	close(p.exited)
	time.AfterFunc(pipeTimeout, func() { stdout.Close() })
	p.unreadBytes, _ = io.Copy(io.Discard, childStdin)
}

// Send writes data to the program's stdin. It fails only if ctx ends; Receive reports an exit.
func (p *Process) Send(ctx context.Context, data []byte) error {
	// The write blocks if the program has stopped reading, and only its exit unblocks it.
	cancelKill := context.AfterFunc(ctx, p.tree.kill)
	n, _ := p.stdin.Write(data)
	if p.sentBytes += int64(n); !cancelKill() {
		return p.newTimeoutError(ctx)
	}
	return nil
}

// Receive returns the next message. An error describes the exit, or wraps ctx.Err().
func (p *Process) Receive(ctx context.Context) (wire.Message, error) {
	select {
	case message, ok := <-p.messages:
		if ok {
			p.hasReplied = true
			return message, nil
		}
		if ctx.Err() == nil {
			return message, p.newExitError(ctx)
		}
	case <-ctx.Done():
	}
	return wire.Message{}, p.newTimeoutError(ctx)
}

// newExitError stops a process whose stdout has ended, and describes the cause.
func (p *Process) newExitError(ctx context.Context) error {
	p.stopProcess(exitTimeout)
	if terminationStatus.MatchString(p.exitStatus) {
		select {
		case <-ctx.Done():
		case <-time.After(terminationTimeout):
		}
	}
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("exited without a reply (%s): %w", p.exitStatus, ctx.Err())
	case p.readErr != io.EOF && !errors.Is(p.readErr, os.ErrClosed):
		return fmt.Errorf("invalid output: %w", p.readErr)
	case p.unreadBytes == p.sentBytes:
		return fmt.Errorf("%w: it exited before reading a request (%s)%s", ErrCannotStart, p.exitStatus, p.formatLastOutput())
	case p.exitStatus == "exit status 0":
		return fmt.Errorf("exited without a reply (%s); it must reply to every line until stdin ends%s", p.exitStatus, p.formatLastOutput())
	}
	return fmt.Errorf("exited without a reply (%s)%s", p.exitStatus, p.formatLastOutput())
}

// newTimeoutError describes the state of a process that had not replied when ctx ended.
func (p *Process) newTimeoutError(ctx context.Context) error {
	cause := "did not reply before the timeout"
	switch {
	case p.hasReplied:
	case p.stopProcess(bufferedReplyTimeout): // a program that does not flush does so when it exits
		cause = ErrUnflushed.Error()
	case p.unreadBytes == p.sentBytes:
		cause = "had not yet read its first request; startup time counts towards the timeout"
	default:
		cause += "; a reply is one line that starts with {, and stdout must be flushed after it" + p.formatLastOutput()
	}
	return fmt.Errorf("%s (%w)", cause, ctx.Err())
}

func (p *Process) formatLastOutput() string {
	if p.hasReplied || p.reader.LastSkippedLine == nil {
		return ""
	}
	return "; it last printed " + p.command.formatExcerpt(string(p.reader.LastSkippedLine))
}

// Close closes the program's stdin, allows it exitTimeout to exit, and kills it and its descendants.
func (p *Process) Close() { p.stopProcess(exitTimeout) }

// Abort kills the program and its descendants, and returns a *Failure with cause and the end of stderr.
func (p *Process) Abort(cause error) error {
	p.stopProcess(0)
	return p.command.newFailure(cause, string(p.stderr))
}

// stopProcess closes stdin, kills the process tree after timeout, and reports whether it
// discarded a message. It is idempotent.
func (p *Process) stopProcess(timeout time.Duration) (hadMessage bool) {
	var discarding sync.WaitGroup
	discarding.Go(func() {
		for range p.messages {
			hadMessage = true
		}
	})
	p.stdin.Close()
	select {
	case <-p.exited:
	case <-time.After(timeout):
	}
	p.tree.kill()
	<-p.stdinDrained
	discarding.Wait()
	return hadMessage
}
