package main

import (
	"cmp"
	"context"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/analysis/pivot"
	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/report/text"
)

func init() {
	registerCommand(cli.Command{
		Name:  "pivot",
		Usage: "ROWS COLUMNS [flags]",
		Summary: "Tabulate the evaluations of the solved runs, and mark the best cell of each row. " +
			"ROWS and COLUMNS each name columns of the runs view, separated by commas.",
		Examples: []string{"inspect pivot problem search", "inspect pivot problem,dim method -format latex"},
		MinArgs:  2, MaxArgs: 2,
		Setup: func(flags *pflag.FlagSet) cli.Action {
			var tolerance float64
			addToleranceFlag(flags, &tolerance)
			return newScopedAction(flags, allFlags, func(ctx context.Context, s *scope) error { return printPivot(ctx, s, tolerance) })
		},
	})
}

func printPivot(ctx context.Context, s *scope, tolerance float64) error {
	rowColumns, rowErr := s.Reader.ParseRunColumns(ctx, s.Args[0])
	columnColumns, columnErr := s.Reader.ParseRunColumns(ctx, s.Args[1])
	if err := cmp.Or(rowErr, columnErr); err != nil {
		return err
	} else if len(rowColumns) == 0 || len(columnColumns) == 0 {
		return input.Errorf("ROWS and COLUMNS must each name a column, as in `inspect pivot problem search`")
	}
	p, err := pivot.BuildTable(ctx, s.Reader, s.Selection, rowColumns, columnColumns, tolerance)
	switch {
	case err != nil:
		return err
	case !s.Format.IsForPeople():
		return s.writeTable(text.BuildPivotData(p, rowColumns, columnColumns))
	case len(p.Cells) == 0:
		return s.reportNoRuns(ctx)
	}
	return s.writeTable(text.BuildPivotTable(p, rowColumns, columnColumns))
}
