package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/analysis/race"
	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/report/text"
)

func init() {
	registerCommand(cli.Command{
		Name:     "race",
		Usage:    "[flags]",
		Summary:  "Show how `sweep tune` found its winner: each incumbent, the closest contenders, and the validation.",
		Examples: []string{"inspect race", "inspect race -format csv", "inspect plot race -o race.png"},
		Setup:    func(flags *pflag.FlagSet) cli.Action { return newScopedAction(flags, sweepFlag|formatFlag, printRace) },
	})
}

func printRace(ctx context.Context, s *scope) error {
	r, err := race.ReadRace(ctx, s.Reader, s.Selection.Sweep)
	if err != nil {
		return err
	}
	return s.writePage(func(p *text.Page) { p.WriteRace(r, s.Sweep) }, func() *table.Table { return text.BuildIncumbentsTable(r) })
}
