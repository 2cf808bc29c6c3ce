package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/terminal"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/report/text"
)

func init() {
	registerCommand(cli.Command{
		Name:  "best",
		Usage: "[flags]",
		Summary: "Rank the settings by fraction solved, then by evaluations. It marks ties, gives each " +
			"parameter's effect, and prints the winner as a grid.",
		Examples: []string{
			"inspect best",
			`inspect best -where "method <> 'newton'" -top 20`,
			"inspect best -effects -format csv",
			"inspect best -toml > grids/best.toml",
		},
		Setup: func(flags *pflag.FlagSet) cli.Action {
			var options bestOptions
			flags.IntVar(&options.Top, "top", 0, fmt.Sprintf("list `N` settings; 0 for all (default %d in a table, else all)", defaultTop))
			addToleranceFlag(flags, &options.Tolerance)
			flags.IntVar(&options.HessianWeight, "hessian-weight", 0, "count a Hessian or Jacobian as `N` evaluations (default dim)")
			flags.BoolVar(&options.effects, "effects", false, "list every value of every parameter instead")
			flags.BoolVar(&options.toml, "toml", false, "print only the winner, as a whole grid")
			return newScopedAction(flags, allFlags, options.printBest)
		},
	})
}

const defaultTop, maxHessianWeight = 10, 100_000_000

// bestOptions holds the flags of best.
type bestOptions struct {
	ranking.RankOptions
	effects, toml bool
}

func (options *bestOptions) printBest(ctx context.Context, s *scope) error {
	if err := validateTop(options.Top); err != nil {
		return err
	}
	if s.Flags.Changed("hessian-weight") && !(1 <= options.HessianWeight && options.HessianWeight <= maxHessianWeight) {
		return input.Errorf("-hessian-weight %d must be from 1 to %d; omit it to use dim", options.HessianWeight, maxHessianWeight)
	}
	options.Fold = s.Format.IsForPeople()
	if options.effects || options.toml || options.Fold && !s.Flags.Changed("top") {
		options.Top = defaultTop
	}
	r, err := ranking.RankSettings(ctx, s.Reader, s.Selection, options.RankOptions)
	if err != nil {
		return err
	}
	var instanceLines string
	var overrides []string
	if s.Sweep != nil {
		if instanceLines, overrides, err = ranking.FormatInstanceKeys(*s.Sweep); err != nil {
			return err
		}
	}
	switch {
	case options.toml && r.IsPremature():
		return errors.New("there is no winner yet, because the sweep is unfinished and its first setting has too few runs; the same sweep command continues it")
	case options.toml:
		return printWinner(s, r.FormatWinner(), instanceLines, overrides)
	case r.SettingCount == 0 && s.Format == table.Text:
		return s.reportNoRuns(ctx)
	case options.effects:
		if r.Coverage == ranking.Raced {
			s.Notef("the tuner ran each value with different settings and instances, so these figures do not isolate its effect; a full grid does")
		}
		return s.writeTable(text.BuildLevelsTable(r))
	case options.Fold && s.Format != table.Text:
		return s.writeTable(text.BuildRankingTable(r))
	case len(overrides) > 0:
		instanceLines = "" // the overrides changed them
	}
	return s.writePage(func(p *text.Page) { p.WriteBest(r, instanceLines) }, func() *table.Table { return text.BuildRankingData(r) })
}

func printWinner(s *scope, setting, instanceLines string, overrides []string) error {
	if setting == "" {
		return errors.New("there is no winner, because no selected run lowered f; `inspect health` says why")
	}
	switch {
	case instanceLines == "" && len(overrides) == 0:
		s.Notef("add a problem and initial_points to make this a whole grid")
	case s.Sweep.GridPath != "":
		s.Notef("any paths in this grid are relative to %s", terminal.SanitizeLine(filepath.Dir(s.Sweep.GridPath)+string(filepath.Separator)))
	}
	for _, override := range overrides {
		s.Notef("run it with %s, as the sweep was", terminal.QuoteCommand("-set", override))
	}
	_, err := fmt.Fprint(s.Stdout, setting, instanceLines)
	return err
}
