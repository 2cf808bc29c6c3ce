// Package cli implements what sweep and inspect share: subcommands, flags, help and exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/terminal"
	"github.com/stepsweep/stepsweep/internal/version"
)

// The exit codes other than 0.
const (
	Failure     = 1
	BadInput    = 2
	OutsideBand = 3
	Interrupted = 130
)

// An Exit is an error that only sets the exit code, because its message was already printed.
type Exit int

func (e Exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// An Invocation holds the arguments and streams of one execution of a command.
type Invocation struct {
	Args           []string // the positional arguments
	DB             string
	Flags          *pflag.FlagSet
	Stdout, Stderr io.Writer
}

// Notef prints a note to stderr, with control characters replaced.
func (c *Invocation) Notef(format string, args ...any) {
	fmt.Fprintln(c.Stderr, WrapText(terminal.SanitizeText("note: "+fmt.Sprintf(format, args...)), "      "))
}

// An Action executes a command.
type Action func(context.Context, *Invocation) error

// A Command is a subcommand of a Program.
type Command struct {
	Name     string // empty for the default command
	Usage    string // the syntax after the name
	Summary  string
	Examples []string
	// MinArgs and MaxArgs bound the positional arguments; a negative MaxArgs allows any number.
	MinArgs, MaxArgs int
	// Setup declares the command's flags and returns the action that reads them.
	Setup func(*pflag.FlagSet) Action
}

// A Program is a set of commands, the default command first.
type Program struct {
	Name     string
	Commands []Command
}

// Main runs the program on the process's arguments and exits.
func (p Program) Main() {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop) // so that a second Ctrl-C ends the process at once
	// SIGPIPE must produce a write error instead of terminating a running sweep.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	os.Exit(p.Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// Run executes one command line and returns its exit code.
func (p Program) Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	p.Commands = append(slices.Clip(p.Commands), p.newCompletionCommand())
	out := &stickyErrorWriter{Writer: stdout}
	err := p.dispatch(ctx, args, &Invocation{Stdout: out, Stderr: stderr})
	if err == nil {
		err = out.err
	}
	if code, ok := errors.AsType[Exit](err); ok {
		return int(code)
	}
	switch {
	case err == nil, errors.Is(out.err, syscall.EPIPE) && errors.Is(err, syscall.EPIPE):
		return 0
	case ctx.Err() != nil:
		fmt.Fprintf(stderr, "%s: interrupted\n", p.Name)
		return Interrupted
	}
	fmt.Fprintf(stderr, "%s: %s\n", p.Name, terminal.SanitizeText(err.Error()))
	if input.IsInputError(err) {
		return BadInput
	}
	return Failure
}

func (p Program) dispatch(ctx context.Context, args []string, invocation *Invocation) error {
	command, args, err := p.findCommand(args)
	if err != nil {
		return err
	}
	flags, action := command.declareFlags()
	if err := parseFlags(flags, args); err != nil {
		return p.wrapUsageError(command, err)
	}
	invocation.Flags, invocation.Args = flags, flags.Args()
	invocation.DB, _ = flags.GetString("db")
	switch {
	case flags.Changed("h") || flags.Changed("help"):
		p.printHelp(invocation.Stdout, command, flags)
		return nil
	case flags.Changed("version"):
		fmt.Fprintf(invocation.Stdout, "stepsweep %s %s, %s %s/%s\n",
			p.Name, version.String(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		return nil
	case invocation.DB == "":
		return p.wrapUsageError(command, errors.New("-db is empty; name a file"))
	case len(invocation.Args) < command.MinArgs:
		return p.wrapUsageError(command, errors.New("an argument is missing"))
	case command.MaxArgs >= 0 && len(invocation.Args) > command.MaxArgs:
		return p.wrapUsageError(command, fmt.Errorf("unexpected argument %q", invocation.Args[command.MaxArgs]))
	}
	return action(ctx, invocation)
}

// A stickyErrorWriter keeps the first error, so that printing need not be checked line by line.
type stickyErrorWriter struct {
	io.Writer
	err error
}

func (w *stickyErrorWriter) Write(b []byte) (n int, err error) {
	if w.err == nil {
		n, w.err = w.Writer.Write(b)
	}
	return n, w.err
}

// IsTerminal reports whether an Invocation's Stdout or Stderr is a terminal.
func IsTerminal(w io.Writer) bool {
	if sticky, ok := w.(*stickyErrorWriter); ok {
		w = sticky.Writer
	}
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
