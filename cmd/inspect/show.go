package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/analysis/diagnosis"
	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/runtrace"
	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/terminal"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/report/text"
	"github.com/stepsweep/stepsweep/tuning/replay"
	"github.com/stepsweep/stepsweep/tuning/verification"
)

func init() {
	registerCommand(cli.Command{
		Name:  "show",
		Usage: "RUN [flags]",
		Summary: "Show one run in detail: its setting, outcome, diagnosis and steps. A run that was stored " +
			"without its steps or trials is replayed, and checked against its stored result.",
		Examples: []string{
			"inspect show 7",
			"inspect show 7 -step 1",
			"inspect show 7 -format csv",
		},
		MinArgs: 1, MaxArgs: 1,
		Setup: func(flags *pflag.FlagSet) cli.Action {
			options := runtrace.TraceOptions{OnlyStep: true}
			flags.IntVar(&options.Step, "step", 0, "show the trials of step `N` against the Armijo line")
			var runPrograms bool
			addRunProgramsFlag(flags, &runPrograms)
			return newScopedAction(flags, formatFlag, func(ctx context.Context, s *scope) error {
				options.Replay = replay.NewReplayer(s.Reader, runPrograms).ReplayRun
				return showRun(ctx, s, options, runPrograms)
			})
		},
	})
}

func showRun(ctx context.Context, s *scope, options runtrace.TraceOptions, runPrograms bool) error {
	id, err := strconv.ParseInt(s.Args[0], 10, 64)
	if err != nil {
		return input.Errorf("%q is not a run_id; `inspect runs` lists them", s.Args[0])
	}
	if s.Flags.Changed("step") && options.Step < 1 {
		return input.Errorf("-step %d: steps count from 1", options.Step)
	}
	run, err := s.Reader.Run(ctx, id)
	if err != nil {
		return err
	}
	if s.Format != table.Text && run.Number("alpha_relative") == 1 {
		s.Notef("alpha is relative to the first trial of each search")
	}
	if s.Format != table.Text && options.Step == 0 {
		return addRunProgramsHint(s.writeTable(text.BuildStepStreamTable(runtrace.StreamSteps(ctx, s.Reader, id, options.Replay))))
	}
	trace, err := runtrace.ReadTrace(ctx, s.Reader, id, options)
	if err != nil {
		return err
	}
	if trace.Replayed {
		s.Notef("run %d was stored with record = %q; it was replayed, and matches its stored result", id, trace.Run.Text("record"))
	}
	if options.Step > 0 {
		if trace.Missing != nil {
			return addRunProgramsHint(fmt.Errorf("run %d was stored without its trials, and cannot be replayed: %w", id, trace.Missing))
		}
		return s.writePage(func(p *text.Page) { p.WriteSearch(trace) }, func() *table.Table { return text.BuildTrialsTable(trace.Search) })
	}
	if trace.Missing != nil {
		s.Notef("run %d was stored without its steps, and cannot be replayed: %s", id, terminal.SanitizeLine(addRunProgramsHint(trace.Missing).Error()))
	}
	finding, err := diagnosis.DiagnoseRun(ctx, s.Reader, id, health.DefaultBand)
	if err != nil {
		return err
	}
	if finding != nil {
		findings := []diagnosis.Finding{*finding}
		if err := verification.VerifyRemedies(ctx, s.Reader, findings, runPrograms); err != nil {
			return err
		}
		finding = &findings[0]
	}
	return s.writePage(func(p *text.Page) { p.WriteRun(trace, finding) }, nil)
}

// addRunProgramsHint names the flag in the error for a replay that needs a program.
func addRunProgramsHint(err error) error {
	if errors.Is(err, replay.ErrProgram) {
		return input.Errorf("%w; if you trust it, add -run-programs", err)
	}
	return err
}
