package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/internal/terminal"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/store"
)

// A scope is the input of a command: the open database and the runs that its flags select.
type scope struct {
	*cli.Invocation
	Reader    *store.Reader
	Selection store.Selection
	Sweep     *store.Sweep // nil with -sweep all, or without sweepFlag
	Format    table.Format
}

// A sharedFlags is a set of the flags that commands have in common.
type sharedFlags int

const (
	sweepFlag sharedFlags = 1 << iota
	whereFlag
	formatFlag
	allFlags = sweepFlag | whereFlag | formatFlag
)

// newScopedAction declares the shared flags that a command takes, and runs it on the open database.
func newScopedAction(flags *pflag.FlagSet, shared sharedFlags, run func(context.Context, *scope) error) cli.Action {
	s := &scope{Format: table.Text}
	var sweep string
	if shared&sweepFlag != 0 {
		flags.StringVar(&sweep, "sweep", "", "use this sweep instead of the latest: `NAME|ID|all`; name:X or id:N if ambiguous")
	}
	if shared&whereFlag != 0 {
		flags.StringVar(&s.Selection.Where, "where", "", "only the runs for which this `SQL` condition holds")
	}
	if shared&formatFlag != 0 {
		flags.Var(&s.Format, "format", "one of "+strings.Join(table.FormatNames, ", "))
	}
	return func(ctx context.Context, call *cli.Invocation) (err error) {
		if s.Reader, err = store.Open(ctx, call.DB); err != nil {
			return err
		}
		defer s.Reader.Close()
		s.Invocation, s.Selection.Where = call, strings.TrimSpace(s.Selection.Where)
		if low, err := flags.GetFloat64("low"); err == nil { // the command has addBandFlags
			high, _ := flags.GetFloat64("high")
			if s.Selection, err = (health.Band{Low: low, High: high}).ApplyTo(ctx, s.Reader, s.Selection); err != nil {
				return err
			}
		}
		if err := s.Reader.CheckFilter(ctx, s.Selection); err != nil {
			return err
		}
		if shared&sweepFlag != 0 {
			if err := s.selectSweep(ctx, sweep); err != nil {
				return err
			}
		}
		return s.Selection.WrapFilterError(run(ctx, s))
	}
}

// selectSweep selects a sweep and names it on stderr.
func (s *scope) selectSweep(ctx context.Context, nameOrID string) error {
	if nameOrID == "all" {
		fmt.Fprintf(s.Stderr, "all sweeps in %s\n", s.DB)
		return nil
	}
	sweep, err := s.Reader.FindSweep(ctx, nameOrID)
	if err != nil {
		return err
	}
	s.Sweep, s.Selection.Sweep = &sweep, sweep.ID
	line := sweep.FormatLabel() + " in " + s.DB
	if sweep.Status != store.Finished {
		runCount, err := s.Reader.CountRuns(ctx, store.Selection{Sweep: sweep.ID})
		if err != nil {
			return err
		}
		progress := numeric.FormatCount(runCount, "run")
		if sweep.Kind == store.KindGrid {
			progress = humanize.Comma(runCount) + " of " + numeric.FormatCount(sweep.Cells, "run")
		}
		line += fmt.Sprintf(" is unfinished (%s): %s", sweep.Status, progress)
	}
	fmt.Fprintln(s.Stderr, cli.WrapText(terminal.SanitizeLine(line), "  "))
	if sweep.Killed {
		fmt.Fprintln(s.Stderr, "its process was killed")
	}
	if command := sweep.GetResumeCommand(s.DB); command != nil && (sweep.Status == store.Interrupted || sweep.Status == store.Failed) {
		fmt.Fprintln(s.Stderr, "to resume it:", terminal.QuoteCommand(command...))
	}
	return nil
}

// writeTable writes a table in the chosen format, and its notes to stderr.
func (s *scope) writeTable(t *table.Table) error {
	notes, err := t.Write(s.safeStdout(), s.Format)
	if err != nil {
		return err
	}
	for _, note := range notes {
		s.Notef("%s", terminal.SanitizeLine(note))
	}
	return nil
}

// reportNoRuns writes the note for an empty selection.
func (s *scope) reportNoRuns(ctx context.Context) error {
	if s.Selection.Where == "" {
		s.Notef("there are no runs yet")
	} else if hint := s.Reader.ExplainEmptySelection(ctx, s.Selection); hint != "" {
		s.Notef("no run matches the filter; %s", hint)
	} else {
		s.Notef("no run matches the filter")
	}
	return nil
}
