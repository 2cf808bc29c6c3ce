package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/report/table"
)

func init() {
	registerCommand(cli.Command{
		Name:  "sql",
		Usage: "QUERY [flags]",
		Summary: "Run one read-only SQL statement. It sees the whole database, through the views " +
			"sweeps, sweep_runs, runs, steps and trials.",
		Examples: []string{
			`inspect sql "SELECT method, avg(steps) FROM runs GROUP BY method"`,
			`inspect sql -format csv "SELECT * FROM trials WHERE run_id = 7"`,
			`inspect sql "PRAGMA table_info(runs)"`,
		},
		MinArgs: 1, MaxArgs: 1,
		Setup: func(flags *pflag.FlagSet) cli.Action { return newScopedAction(flags, formatFlag, runQuery) },
	})
}

func runQuery(ctx context.Context, s *scope) error {
	names, rows, err := s.Reader.RunUserQuery(ctx, s.Args[0])
	if err != nil {
		return err
	}
	t := newExactTable(names)
	t.Stream = rows
	return s.writeTable(t)
}

// newExactTable returns a table that does not round, for columns that the user named.
func newExactTable(names []string) *table.Table {
	t := table.New(names...)
	for i := range t.Columns {
		t.Columns[i].Formatter = table.FormatExact
	}
	return t
}
