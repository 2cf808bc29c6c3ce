package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/experiment/tracking"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
)

// interruptDelay is how long a program has to obey a Ctrl-C that reached it directly, before one
// that reached sweep is forwarded.
const interruptDelay = time.Second

func init() { register(trackCommand) }

var trackCommand = cli.Command{
	Name: "track", Usage: "[flags] -- COMMAND...", MaxArgs: -1,
	Summary: "Record the SciPy and PyTorch solver calls of an unmodified Python program. " +
		"Its stdin, stdout and exit status pass through.",
	Examples: []string{"sweep track -- python3 fit.py", "sweep track -name after -- python3 fit.py --data big.csv"},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		name := flags.String("name", "", "the sweep's `NAME` (default: the script's)")
		listen := flags.Bool("listen", false, "serve the Python package until stdin has a line or ends")
		flags.Lookup("listen").Hidden = true
		return func(ctx context.Context, call *cli.Invocation) error {
			destination := tracking.Destination{DB: call.DB, Name: *name, Note: newNotePrinter(call)}
			switch {
			case *listen:
				return servePythonPackage(ctx, call, destination)
			case len(call.Args) == 0:
				return input.Errorf("no command is given; try `sweep track -- python3 fit.py`")
			}
			return trackProgram(ctx, call, destination)
		}
	},
}

func trackProgram(ctx context.Context, call *cli.Invocation, destination tracking.Destination) error {
	command := exec.Command(call.Args[0], call.Args[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	server, recordingErr := tracking.StartProgramServer(destination, call.Args)
	if recordingErr == nil {
		command.Env = append(command.Environ(), server.Environment...)
	}
	exitCode, startErr := runForwardingSignals(command)
	var summary tracking.Summary
	if recordingErr == nil {
		status := store.Finished
		if ctx.Err() != nil {
			status = store.Interrupted
		}
		summary, recordingErr = server.Close(status)
	}
	switch {
	case startErr != nil:
		return input.Errorf("%v; name the interpreter first, as in `sweep track -- python3 fit.py`", startErr)
	case recordingErr == nil && summary.RunCount == 0:
		call.Notef("the program called no solver, so nothing was recorded. Tracking covers scipy.optimize.minimize, the fmin functions " +
			"and torch.optim.LBFGS, in Python run without -E, -I or -S; for another solver, use stepsweep.start_run or `sweep import`")
	case recordingErr == nil:
		recordingErr = printRecordedRuns(context.WithoutCancel(ctx), call, call.Stderr, summary, "recorded")
	}
	if recordingErr != nil {
		call.Notef("recording failed after %s, and the program was not affected: %v", formatRunCount(summary.RunCount), recordingErr)
	}
	if exitCode != 0 {
		return cli.Exit(exitCode)
	}
	return nil
}

// runForwardingSignals runs a command, and returns its exit code as a shell would report it.
func runForwardingSignals(command *exec.Cmd) (exitCode int, err error) {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	if err := command.Start(); err != nil {
		return 0, err
	}
	exited := make(chan error, 1)
	go func() { exited <- command.Wait() }()
	for {
		select {
		case received := <-signals:
			forward := func() { _ = command.Process.Signal(received) } // the program may have exited
			if received != os.Interrupt {
				forward()
			} else if !hasControllingTerminal() { // a terminal sends Ctrl-C to the program itself
				time.AfterFunc(interruptDelay, forward)
			}
		case err := <-exited:
			if _, ok := errors.AsType[*exec.ExitError](err); err != nil && !ok {
				return 0, err
			}
			if status, ok := command.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return 128 + int(status.Signal()), nil
			}
			return command.ProcessState.ExitCode(), nil
		}
	}
}

func hasControllingTerminal() bool {
	terminal, err := os.Open("/dev/tty")
	return err == nil && terminal.Close() == nil
}

// servePythonPackage prints the environment of a new server as JSON, and serves until stdin has a line.
func servePythonPackage(ctx context.Context, call *cli.Invocation, destination tracking.Destination) error {
	server, err := tracking.StartServer(ctx, destination)
	if err != nil {
		return err
	}
	environment := map[string]string{}
	for _, entry := range server.Environment {
		name, value, _ := strings.Cut(entry, "=")
		environment[name] = value
	}
	line, err := json.Marshal(environment)
	if err == nil {
		fmt.Fprintf(call.Stdout, "%s\n", line)
		ctx, cancel := context.WithCancel(ctx)
		go func() {
			defer cancel()
			_, _ = bufio.NewReader(os.Stdin).ReadString('\n') // an error also means that the client has gone
		}()
		<-ctx.Done()
	}
	_, closeErr := server.Close(store.Finished)
	return cmp.Or(err, closeErr)
}

// printRecordedRuns prints the summary of a tracked or imported sweep to w.
func printRecordedRuns(ctx context.Context, call *cli.Invocation, w io.Writer, summary tracking.Summary, state string) error {
	db, err := store.Open(ctx, call.DB)
	if err != nil {
		return err
	}
	defer db.Close()
	counts, err := db.CountOutcomes(ctx, summary.Sweep.ID)
	if err != nil {
		return err
	}
	printField(w, fmt.Sprint("sweep ", summary.Sweep.ID), fmt.Sprintf("%s, in %s", summary.Sweep.Name, call.DB))
	printField(w, "runs", formatCount(summary.RunCount)+" "+state)
	printOutcomes(w, counts)
	printUnwrappedField(w, "next", formatInspectCommand(call))
	return nil
}
