package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/analysis/comparison"
	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/terminal"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/report/text"
	"github.com/stepsweep/stepsweep/store"
)

func init() {
	registerCommand(cli.Command{
		Name:  "compare",
		Usage: "[A [B]] [flags]",
		Summary: "Pair the runs of two sweeps, and say what got better or worse. A and B are names or ids; " +
			"B is the latest sweep unless given, and A its parent, or else the one before it.",
		Examples: []string{
			"inspect compare",
			"inspect compare 1 2",
			`inspect compare wolfe tuned -where "problem = 'beale'"`,
		},
		MaxArgs: 2,
		Setup: func(flags *pflag.FlagSet) cli.Action {
			return newScopedAction(flags, whereFlag|formatFlag, printComparison)
		},
	})
}

func printComparison(ctx context.Context, s *scope) error {
	a, b, err := findComparedSweeps(ctx, s)
	if err != nil {
		return err
	}
	where := s.Selection.Where
	c, err := comparison.CompareSweeps(ctx, s.Reader, store.Selection{Sweep: a.ID, Where: where}, store.Selection{Sweep: b.ID, Where: where}, health.DefaultBand)
	if err != nil {
		return err
	}
	if s.Format != table.Text {
		s.Notef("A is %s; B is %s", terminal.SanitizeLine(describeComparedSweep(a)), terminal.SanitizeLine(describeComparedSweep(b)))
	}
	if s.Format != table.Text && s.Format.IsForPeople() && c.PairCount > 0 {
		return s.writeTable(text.BuildComparisonTable(c))
	}
	return s.writePage(func(p *text.Page) { p.WriteComparison(c, describeComparedSweep(a), describeComparedSweep(b)) }, func() *table.Table { return text.BuildComparisonData(c) })
}

func findComparedSweeps(ctx context.Context, s *scope) (a, b store.Sweep, err error) {
	names := append(s.Args, "", "") // no name is the latest sweep
	if a, err = s.Reader.FindSweep(ctx, names[0]); err != nil {
		return a, b, err
	}
	if b, err = s.Reader.FindSweep(ctx, names[1]); err != nil || a.ID != b.ID {
		return a, b, err
	}
	if b.ParentID != 0 && (names[0] == "" || names[0] == b.Name) {
		a, err = s.Reader.FindSweep(ctx, fmt.Sprint("id:", b.ParentID))
		return a, b, err
	}
	// A remedy keeps its sweep's name, so one name twice means the last two that have it.
	sweeps, err := s.Reader.Sweeps(ctx)
	for _, other := range sweeps {
		if other.ID != b.ID && (names[0] == "" || names[0] == other.Name) {
			a = other
		}
	}
	if err == nil && a.ID == b.ID {
		err = input.Errorf("both A and B are sweep %d (%s); name two sweeps from `inspect sweeps`", b.ID, terminal.SanitizeLine(b.Name))
	}
	return a, b, err
}

func describeComparedSweep(sweep store.Sweep) string {
	description := fmt.Sprintf("sweep %d (%s)", sweep.ID, sweep.Name)
	if len(sweep.Overrides) > 0 {
		description += " with " + strings.Join(sweep.Overrides, " ")
	}
	if sweep.Status != store.Finished {
		description += ", unfinished"
	}
	return description
}
