package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/analysis"
	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/race"
	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/report/text"
	"github.com/stepsweep/stepsweep/store"
)

func init() {
	registerCommand(cli.Command{
		Usage: "[COMMAND] [flags]",
		Summary: "Read the database that sweep writes. With no command, summarize the latest sweep on one screen: " +
			"outcomes, health, the best settings and the commands to run next.",
		Examples: []string{
			"inspect",
			"inspect -db other.db -sweep wolfe",
			"inspect health -by method,rho",
		},
		Setup: func(flags *pflag.FlagSet) cli.Action { return newScopedAction(flags, allFlags, showSummary) },
	})
}

func showSummary(ctx context.Context, s *scope) error {
	o, err := analysis.Summarize(ctx, s.Reader, s.Selection, health.DefaultBand, ranking.RankOptions{Top: 3, Fold: true})
	if err != nil {
		return err
	}
	if o.Diagnosis.Runs+o.Diagnosis.CappedCount == 0 && s.Format == table.Text {
		return s.reportNoRuns(ctx)
	}
	var tuneRace *race.Race
	if s.Sweep != nil && s.Sweep.Kind == store.KindTune && s.Selection.Where == "" {
		// An input error means that the tuner has not saved a race yet.
		if tuneRace, err = race.ReadRace(ctx, s.Reader, s.Sweep.ID); err != nil && !input.IsInputError(err) {
			return err
		}
	}
	return s.writePage(func(p *text.Page) { p.WriteSummary(o, tuneRace) }, func() *table.Table { return text.BuildSummaryData(o) })
}
