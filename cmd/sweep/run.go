package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/internal/input"
)

func init() { register(runCommand) }

var runCommand = cli.Command{
	Usage: "-grid FILE [flags]",
	Summary: "Execute the runs of a grid that the database lacks, and record every trial. " +
		"After Ctrl-C or a crash, the same command resumes.",
	Examples: []string{
		"sweep init                                  # writes the example grids",
		"sweep -grid grids/wolfe.toml",
		"sweep -grid grids/wolfe.toml -dry-run",
		"sweep -grid grids/wolfe.toml -set method=bfgs -set 'c2=[0.3, 0.6]'",
		"sweep -grid grids/wolfe.toml -budget 2m",
		"sweep -from wolfe -where \"outcome != 'converged'\" -set max_steps=5000",
		"sweep -grid grids/wolfe.toml -shard 2/7 -db part2.db",
	},
	Setup: func(flags *pflag.FlagSet) cli.Action {
		sweep := declareGridFlags(flags)
		flags.IntVar(&sweep.Workers, "workers", 0, "execute `N` runs at once (default: all cores)")
		dryRun := flags.Bool("dry-run", false, "only print the axes, the number of runs and their estimated cost")
		flags.BoolVar(&sweep.Rerun, "rerun", false, "recompute stored runs")
		flags.BoolVar(&sweep.RetryTimeouts, "retry-timeouts", false, "recompute the stored runs that ended in a timeout")
		flags.Var(&sweep.Budget, "budget", "stop after `B`: a duration such as 2m, or a count of evaluations")
		shard := flags.String("shard", "", "run only part `I/N` of the grid, into a file of its own")
		parent := declareParentFlags(flags)
		return func(ctx context.Context, call *cli.Invocation) (err error) {
			if sweep.Parent, err = parent.selectParent(ctx, call); err != nil {
				return err
			}
			if err := requireGrid(sweep); err != nil && sweep.Parent == nil {
				return err
			}
			if sweep.Rerun && flags.Changed("budget") {
				return input.Errorf("-rerun cannot continue where a budget stopped it; omit -rerun or -budget")
			}
			if sweep.RetryTimeouts && *dryRun {
				return input.Errorf("-dry-run does not count timeouts; omit -retry-timeouts")
			}
			if flags.Changed("workers") && sweep.Workers < 1 {
				return input.Errorf("-workers is %d, but must be 1 or more", sweep.Workers)
			}
			if flags.Changed("shard") {
				if sweep.Shard, err = experiment.ParseShard(*shard); err != nil {
					return err
				}
				if !flags.Changed("db") {
					call.DB = formatShardPath(call.DB, sweep.Shard)
				}
			}
			sweep.Arguments = listResumeArguments(flags, sweep)
			if sweep.DB = call.DB; *dryRun {
				return printPreview(ctx, call, *sweep)
			}
			return runSweep(ctx, call, *sweep)
		}
	},
}

// declareGridFlags declares the flags that select the grid.
func declareGridFlags(flags *pflag.FlagSet) *experiment.Sweep {
	var sweep experiment.Sweep
	flags.StringVar(&sweep.GridFile, "grid", "", "the grid, a TOML `FILE`")
	flags.StringArrayVar(&sweep.Set, "set", nil, "override a key of the grid: `KEY=VALUE`, with a TOML value or a bare word")
	return &sweep
}

// listResumeArguments returns the flags of a command that determine its sweep, without -db.
func listResumeArguments(flags *pflag.FlagSet, sweep *experiment.Sweep) (arguments []string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		switch {
		case !flag.Changed || slices.Contains([]string{"db", "rerun", "retry-timeouts", "dry-run"}, flag.Name):
			return
		case flag.NoOptDefVal != "" && values[0] == flag.NoOptDefVal:
			arguments = append(arguments, "-"+flag.Name)
			return
		case flag.NoOptDefVal != "":
			return
		case flag.Name == "set":
			values = sweep.Set
		case flag.Name == "from": // a name may select another sweep later
			values[0] = fmt.Sprint("id:", sweep.Parent.Sweep.ID)
		}
		for _, value := range values {
			arguments = append(arguments, "-"+flag.Name, value)
		}
	})
	return arguments
}

func requireGrid(sweep *experiment.Sweep) error {
	if sweep.GridFile == "" {
		return input.Errorf("no grid is given; try `sweep init`, then `sweep -grid grids/wolfe.toml`, or see `sweep -h`")
	}
	return nil
}

func formatShardPath(db string, shard experiment.Shard) string {
	ext := filepath.Ext(db)
	return fmt.Sprintf("%s-%d-of-%d%s", strings.TrimSuffix(db, ext), shard.Index, shard.Count, ext)
}

func runSweep(ctx context.Context, call *cli.Invocation, sweep experiment.Sweep) error {
	bar := newProgressBar(call.Stderr)
	sweep.Progress, bar.timeLimit = bar.setProgress, sweep.Budget.Duration
	sweep.Note = func(note string) {
		bar.clearLine()
		call.Notef("%s", note)
	}
	startTime := time.Now()
	summary, err := experiment.Run(ctx, sweep)
	bar.clearLine()
	if err != nil && ctx.Err() != nil && summary.Runs > 0 {
		fmt.Fprintf(call.Stderr, "sweep: interrupted with %s of %s runs stored; the same command resumes\n",
			formatCount(summary.Stored+summary.Made), formatCount(summary.Runs))
		return cli.Exit(cli.Interrupted)
	}
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return printSummary(ctx, call, sweep, summary, time.Since(startTime))
}
