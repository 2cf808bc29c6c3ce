package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/report/table"
)

func init() { register(problemsCommand) }

var problemsCommand = cli.Command{
	Name: "problems", Usage: "[flags]",
	Summary:  "List the built-in problems.",
	Examples: []string{"sweep problems", "sweep problems -format csv"},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		format := table.Text
		flags.Var(&format, "format", "write a `table|csv|json`")
		return func(_ context.Context, call *cli.Invocation) error {
			t := table.New("problem", "set", "dim", "other dims", "minimum", "description")
			t.Columns[5].Wrap = true
			for _, p := range problems.ListBuiltins() {
				var set, minimum any
				if p.MGH {
					set = "mgh"
				}
				if p.Minimum != nil {
					minimum = *p.Minimum
				}
				t.AddRow(p.Name, set, p.Dim, p.Sizes, minimum, p.Description)
			}
			notes, err := t.Write(call.Stdout, format)
			for _, note := range notes {
				call.Notef("%s", note)
			}
			return err
		}
	},
}
