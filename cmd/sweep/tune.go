package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/analysis/race"
	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/internal/terminal"
	"github.com/stepsweep/stepsweep/report/text"
	"github.com/stepsweep/stepsweep/tuning"
)

const maxValidationCount = 10_000

func init() {
	register(cli.Command{
		Name:  "tune",
		Usage: "-grid FILE [flags]",
		Summary: "Search a grid for its cheapest setting, without expanding it. " +
			"The gain over the default is checked on new starts. A grid without axes gets default ones. The same command resumes.",
		Examples: []string{
			"sweep tune -grid grids/wolfe.toml",
			"sweep tune -grid fit.toml -budget 2m",
			"sweep tune -grid fit.toml -budget 20000 -seed 3 -format json",
		},
		Setup: func(flags *pflag.FlagSet) cli.Action {
			options := tuning.Options{SaveInterval: time.Second}
			sweep := declareGridFlags(flags)
			flags.IntVar(&sweep.Workers, "workers", 0, "execute up to `N` runs at once (default: all cores)")
			flags.Var(&options.Budget, "budget", "stop after `B` evaluations, or after a duration such as 2m")
			flags.Uint64Var(&options.Seed, "seed", 1, "the `SEED` of the search and of the new starts")
			flags.IntVar(&options.ValidationCount, "validate", 20, "compare the winner with the default on `N` new starts; 0 skips this")
			format := flags.String("format", "table", "the `FORMAT` of the result: table or json")
			return func(ctx context.Context, call *cli.Invocation) error {
				switch err := requireGrid(sweep); {
				case err != nil:
					return err
				case flags.Changed("workers") && sweep.Workers < 1:
					return input.Errorf("-workers is %d, but must be 1 or more", sweep.Workers)
				case options.ValidationCount < 0 || options.ValidationCount > maxValidationCount:
					return input.Errorf("-validate is %d, but must be from 0 to %d", options.ValidationCount, maxValidationCount)
				case *format != "table" && *format != "json":
					return input.Errorf("-format is %q, but must be table or json", *format)
				}
				sweep.DB, sweep.Arguments = call.DB, append([]string{"tune"}, listResumeArguments(flags, sweep)...)
				return runTune(ctx, call, *sweep, options, *format == "json")
			}
		},
	})
}

func runTune(ctx context.Context, call *cli.Invocation, sweep experiment.Sweep, options tuning.Options, asJSON bool) error {
	startTime := time.Now()
	sweep.Note = newNotePrinter(call)
	options.ReportProgress = newRacePrinter(call.Stderr, startTime)
	result, summary, err := tuning.Tune(ctx, sweep, options)
	if err != nil && ctx.Err() != nil && result != nil {
		fmt.Fprintf(call.Stderr, "sweep: interrupted after %s; the same command resumes, and `inspect race` shows the best so far\n", formatRunCount(summary.Runs))
		return cli.Exit(cli.Interrupted)
	}
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	if asJSON {
		encoder := json.NewEncoder(call.Stdout)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(struct {
			*race.Race
			SweepID int64 `json:"sweep_id"`
		}{result, summary.Sweep.ID})
	} else {
		err = printTune(call, result, summary, time.Since(startTime))
	}
	if err == nil && result.StopReason == race.NoConvergence {
		return cli.Exit(cli.Failure)
	}
	return err
}

func printTune(call *cli.Invocation, result *race.Race, summary experiment.Summary, elapsed time.Duration) error {
	w := call.Stdout
	printField(w, fmt.Sprint("sweep ", summary.Sweep.ID), fmt.Sprintf("%s, in %s", summary.Sweep.Name, call.DB))
	printField(w, "search", text.FormatSearch(result))
	totals := fmt.Sprintf("%s in the sweep, %s executed now; %s in %.1f s", formatCount(int64(result.RunCount)),
		formatCount(summary.Made), numeric.FormatCount(result.Evaluations, "evaluation"), elapsed.Seconds())
	if result.RepeatedEvaluations > 0 {
		totals += fmt.Sprintf(", %s of them in capped runs that were repeated with a higher limit", formatCount(result.RepeatedEvaluations))
	}
	printField(w, "runs", totals)
	printUnwrappedField(w, "next", formatInspectCommand(call, "race"))
	fmt.Fprintln(w)
	page := text.Page{Out: w}
	page.WriteTuneResult(result, &summary.Sweep)
	return page.Err
}

// newRacePrinter returns a function that prints a line when the incumbent changes, and otherwise
// after a pause, so that it suits a log as well as a terminal.
func newRacePrinter(stderr io.Writer, startTime time.Time) func(*race.Race) {
	const maxPause = 10 * time.Second
	var lastState string
	var lastTime time.Time
	return func(r *race.Race) {
		state := "no winner yet"
		if r.StopReason != race.Unfinished {
			state = "validating on new starts"
		} else if len(r.Contenders) > 0 {
			state = "best: " + terminal.SanitizeLine(r.Contenders[0].Label)
		}
		if state != lastState || time.Since(lastTime) >= maxPause {
			lastState, lastTime = state, time.Now()
			line := fmt.Sprintf("%v, %s, %s evaluations; %s", time.Since(startTime).Round(time.Second), formatRunCount(int64(r.RunCount)), formatCount(r.Evaluations), state)
			fmt.Fprintln(stderr, cli.WrapText(line, "    "))
		}
	}
}
