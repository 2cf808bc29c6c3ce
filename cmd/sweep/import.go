package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/experiment/tracking"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/problems/dataset"
)

func init() { register(importCommand) }

var importCommand = cli.Command{
	Name: "import", Usage: "[flags] FILE", MinArgs: 1, MaxArgs: 1,
	Summary: "Record a log of events or a table of trials, from a solver in any language. " +
		"FILE may be - for stdin. Importing the same content again adds nothing.",
	Examples: []string{"sweep import trials.csv", "./solver | sweep import -name mine -"},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		name := flags.String("name", "", "the sweep's `NAME` (default: the file's)")
		return func(ctx context.Context, call *cli.Invocation) (err error) {
			path, source := "stdin", io.ReadCloser(os.Stdin)
			if call.Args[0] != "-" {
				path = call.Args[0]
				if source, err = dataset.OpenFile(path); err != nil {
					return input.Errorf("%w", err)
				}
				defer source.Close()
			}
			stem, _, _ := strings.Cut(filepath.Base(path), ".")
			destination := tracking.Destination{DB: call.DB, Name: cmp.Or(*name, stem, "import"), Note: newNotePrinter(call)}
			summary, isNew, err := tracking.Import(ctx, destination, path, source)
			if err != nil {
				return err
			}
			state := "imported"
			if !isNew {
				state = "already stored; nothing was added"
			}
			return printRecordedRuns(context.WithoutCancel(ctx), call, call.Stdout, summary, state)
		}
	},
}
