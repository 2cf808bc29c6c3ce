package subprocess

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stepsweep/stepsweep/backend/protocol"
	"github.com/stepsweep/stepsweep/problems/program"
	"github.com/stepsweep/stepsweep/problems/wire"
	"github.com/stepsweep/stepsweep/python"
)

// importTimeout limits the import of a Python solver's package, which no run's timeout covers.
const importTimeout = 10 * time.Minute

// initialFlushTimeout is how long a command's first reply may take before it is tested for buffering.
var initialFlushTimeout = 3 * time.Second

// nonfiniteReplacer makes a reply valid JSON, which R and JavaScript require. 1e999 overflows to
// infinity, which every line search rejects.
var nonfiniteReplacer = strings.NewReplacer("NaN", "1e999", "Infinity", "1e999")

// A worker is one solver process.
type worker struct {
	process                    *program.Process
	version                    string
	acceptsBinary, acceptsStop bool
	buffer                     []byte
}

// acquireWorker returns an idle worker, or starts one.
func (s *Solver) acquireWorker(ctx context.Context) (*worker, error) {
	s.mutex.Lock()
	if last := len(s.idle) - 1; last >= 0 {
		defer s.mutex.Unlock()
		w := s.idle[last]
		s.idle = s.idle[:last]
		return w, nil
	}
	s.mutex.Unlock()
	pathVariable, err := python.GetPathVariable()
	if err != nil {
		return nil, err
	}
	command := &program.Command{Args: s.command.Args, Dir: s.command.Dir, Env: []string{pathVariable}}
	if s.isCommand {
		process, err := program.StartProcess(command, 0)
		return &worker{process: process}, err
	}
	return s.startPythonWorker(ctx, command)
}

func (s *Solver) startPythonWorker(ctx context.Context, command *program.Command) (*worker, error) {
	command.Env = append(command.Env, "PYTHONSAFEPATH=1", "JAX_PLATFORMS=cpu")
	process, err := program.StartProcess(command, 0)
	if err != nil {
		return nil, fmt.Errorf(`%w; set python = "PATH" to an interpreter that has %s`, err, s.name)
	}
	ctx, cancel := context.WithTimeout(ctx, importTimeout)
	defer cancel()
	w := &worker{process: process}
	reply, err := w.exchange(ctx, wire.Evaluation{}, `"event": "version"`)
	if err == nil {
		w.version = string(reply.Version)
		return w, nil
	}
	err = process.Abort(err)
	if failure, ok := errors.AsType[*program.Failure](err); ok {
		if _, cause, ok := strings.Cut(failure.Stderr, "ModuleNotFoundError: "); ok {
			return nil, fmt.Errorf(`%s reports %q; install that package, or set python = "PATH" to an interpreter that has it`, s.command.Args[0], strings.TrimSpace(cause))
		}
	}
	return nil, err
}

func (s *Solver) releaseWorker(w *worker) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.idle = append(s.idle, w)
}

// exchange sends a message and returns the next event.
func (w *worker) exchange(ctx context.Context, evaluation wire.Evaluation, otherMembers string) (*protocol.Event, error) {
	isBinary := w.acceptsBinary && (evaluation.X != nil || evaluation.G != nil)
	w.buffer = wire.AppendMessage(w.buffer[:0], evaluation, isBinary, otherMembers)
	if !w.acceptsBinary && otherMembers == "" && bytes.ContainsAny(w.buffer, "NI") {
		w.buffer = []byte(nonfiniteReplacer.Replace(string(w.buffer)))
	}
	if err := w.process.Send(ctx, w.buffer); err != nil {
		return nil, err
	}
	return w.receiveEvent(ctx)
}

func (w *worker) receiveEvent(ctx context.Context) (*protocol.Event, error) {
	message, err := w.process.Receive(ctx)
	if err != nil {
		return nil, err
	}
	event, err := protocol.DecodeEvent(message)
	if err != nil {
		return nil, fmt.Errorf("invalid message %.120q: %w", message.Line, err)
	}
	w.acceptsBinary, w.acceptsStop = w.acceptsBinary || event.AcceptsBinary.Value, w.acceptsStop || event.AcceptsStop.Value
	return event, nil
}

// awaitFirstReply calls begin, which starts a run. It returns the same error for all later runs if
// a command cannot start or buffers its output, which without a timeout would block forever.
// A buffering program replies as soon as its stdin closes. A slow one can do so by chance, but not twice.
func (s *Solver) awaitFirstReply(ctx context.Context, begin func(context.Context) error) error {
	isSuspect := false
	for timeout := initialFlushTimeout; ; timeout *= 2 {
		s.mutex.Lock()
		isTrusted, startError := s.hasReplied || !s.isCommand, s.startError
		s.mutex.Unlock()
		if isTrusted {
			return begin(ctx)
		} else if startError != nil {
			return startError
		}
		limited, cancel := ctx, func() {}
		if _, hasDeadline := ctx.Deadline(); !hasDeadline {
			limited, cancel = context.WithTimeout(ctx, timeout)
		}
		err := begin(limited)
		cancel()
		isUnflushed := err != nil && strings.Contains(err.Error(), program.ErrUnflushed.Error())
		s.mutex.Lock()
		s.hasReplied = s.hasReplied || err == nil
		if isUnflushed && isSuspect {
			s.startError = program.ErrUnflushed
		} else if errors.Is(err, program.ErrCannotStart) {
			s.startError = err
		}
		s.mutex.Unlock()
		if isSuspect = isUnflushed; ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
}
