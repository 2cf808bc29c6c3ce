package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/experiment"
)

func init() { register(deleteCommand) }

var deleteCommand = cli.Command{
	Name:     "delete",
	Usage:    "NAME|ID [flags]",
	Summary:  "Delete a sweep and shrink the file. Runs that other sweeps share are kept.",
	Examples: []string{"sweep delete wolfe", "sweep delete 3 -db old.db    # `inspect sweeps` lists the ids"},
	MinArgs:  1,
	MaxArgs:  1,
	Setup: func(*pflag.FlagSet) cli.Action {
		return func(ctx context.Context, call *cli.Invocation) error {
			d, err := experiment.DeleteSweep(ctx, call.DB, call.Args[0], newNotePrinter(call))
			if err != nil {
				return err
			}
			printField(call.Stdout, "deleted", fmt.Sprintf("sweep %d, %s, from %s", d.Sweep.ID, d.Sweep.Name, call.DB))
			printField(call.Stdout, "runs", fmt.Sprintf("%s deleted, %s kept for other sweeps", formatCount(d.DeletedCount), formatCount(d.SharedCount)))
			printField(call.Stdout, "size", fmt.Sprintf("%s, was %s", humanize.Bytes(uint64(d.BytesAfter)), humanize.Bytes(uint64(d.BytesBefore))))
			return nil
		}
	},
}

func newNotePrinter(call *cli.Invocation) func(string) {
	return func(note string) { call.Notef("%s", note) }
}
