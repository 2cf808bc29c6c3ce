package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/experiment/slurm"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

func init() { register(slurmCommand) }

var slurmCommand = cli.Command{
	Name:  "slurm",
	Usage: "-grid FILE -shards N [flags] [-- SBATCH_ARGS]",
	Summary: "Run a grid as a Slurm job array, and merge its shards into the database. " +
		"If tasks fail, the same command submits what is missing.",
	Examples: []string{
		"sweep slurm -grid grids/wolfe.toml -shards 20 -- --cpus-per-task=8 --time=30",
		"sweep slurm -grid grids/wolfe.toml -shards 20 -wait && inspect",
		"sweep slurm -grid grids/wolfe.toml -shards 20 -dry-run",
	},
	MaxArgs: -1,
	Setup: func(flags *pflag.FlagSet) cli.Action {
		sweep := declareGridFlags(flags)
		shards := flags.Int("shards", 0, "split the grid into `N` tasks")
		wait := flags.Bool("wait", false, "wait for the merge, and exit with 0 only if the sweep is complete")
		dryRun := flags.Bool("dry-run", false, "print the scripts, and do nothing")
		maxConcurrentTasks := flags.Int("at-once", 0, "let at most `N` tasks of an array run together")
		flags.IntVar(&sweep.Workers, "workers", 0, "execute `N` runs concurrently in each task (default: its CPUs)")
		// The batch scripts pass these.
		directory, task, isMerge := flags.String("directory", "", ""), flags.Int("task", 0, ""), flags.Bool("merge", false, "")
		for _, name := range []string{"directory", "task", "merge"} {
			flags.Lookup(name).Hidden = true
		}
		return func(ctx context.Context, call *cli.Invocation) error {
			switch {
			case *directory != "" && *isMerge:
				return runMergeJob(ctx, call, slurm.JobDirectory(*directory))
			case *directory != "":
				sweep.Shard = experiment.Shard{Index: *task, Count: *shards}
				return runTask(ctx, call, slurm.JobDirectory(*directory), *sweep)
			case len(call.Args) > 0 && flags.ArgsLenAtDash() != 0:
				return input.Errorf("unexpected argument %q; those for sbatch go after --", call.Args[0])
			}
			if err := requireGrid(sweep); err != nil {
				return err
			}
			sweep.DB, sweep.Note = call.DB, newNotePrinter(call)
			if sweep.Arguments = append([]string{"slurm"}, listResumeArguments(flags, sweep)...); len(call.Args) > 0 {
				sweep.Arguments = slices.Concat(sweep.Arguments, []string{"--"}, call.Args)
			}
			job, err := slurm.PrepareJob(ctx, slurm.Request{Sweep: *sweep, Shards: *shards, MaxConcurrentTasks: *maxConcurrentTasks, SbatchArgs: call.Args})
			if err != nil {
				return err
			}
			defer job.Plan.Close()
			if *dryRun {
				return printScripts(ctx, call, job)
			}
			return submitJobs(ctx, call, job, *wait)
		}
	},
}

func runTask(ctx context.Context, call *cli.Invocation, directory slurm.JobDirectory, sweep experiment.Sweep) error {
	sweep, err := directory.LoadTask(sweep)
	if err != nil {
		return err
	}
	call.DB = sweep.DB
	return runSweep(ctx, call, sweep)
}

func runMergeJob(ctx context.Context, call *cli.Invocation, directory slurm.JobDirectory) error {
	reporter := &mergeReporter{call: call}
	sweeps, err := directory.MergeShards(ctx, reporter.newMerge())
	if err != nil {
		return err
	}
	return checkComplete(ctx, reporter, directory, sweeps, record.DepthRuns)
}

func checkComplete(ctx context.Context, reporter *mergeReporter, directory slurm.JobDirectory, sweeps []store.Sweep, depth record.Depth) error {
	isComplete, err := reporter.printSweeps(ctx, sweeps, depth)
	if err != nil || isComplete {
		return err
	}
	return fmt.Errorf("some runs are not done, and the same `sweep slurm` command submits those; the logs are in %s", directory.GetLogDirectory())
}

func printScripts(ctx context.Context, call *cli.Invocation, job *slurm.Job) error {
	s, batches, err := job.PreviewJobs(ctx)
	if err != nil {
		return err
	}
	for _, note := range slices.Concat(job.Plan.ExclusionNotes, job.Plan.Notes) {
		call.Notef("%s", note)
	}
	fmt.Fprintln(call.Stdout, "#", describeSubmission(job, s))
	for _, batch := range batches {
		fmt.Fprint(call.Stdout, "\n", batch)
	}
	return nil
}

func describeSubmission(job *slurm.Job, s slurm.Submission) string {
	if s.RunCount == 0 {
		return "nothing is missing, so nothing is submitted"
	}
	return fmt.Sprintf("%s of %s to execute, in %s", formatCount(s.RunCount), formatRunCount(job.Plan.RunCount), formatShards(s.Shards, job.Shards))
}

func submitJobs(ctx context.Context, call *cli.Invocation, job *slurm.Job, wait bool) error {
	reporter := &mergeReporter{call: call}
	s, err := job.SubmitJobs(ctx, reporter.newMerge())
	if err != nil {
		return err
	}
	w, last := call.Stdout, len(s.Jobs)-1
	switch {
	case s.IsAlreadyQueued:
		printField(w, "slurm", "this sweep is still queued or running, so it is not submitted again")
		printField(w, "jobs", strings.Join(s.Jobs, " "))
	case s.RunCount == 0:
		printField(w, "slurm", describeSubmission(job, s))
		return reportSweep(ctx, reporter, job)
	default:
		printField(w, "slurm", describeSubmission(job, s))
		printField(w, "jobs", fmt.Sprintf("array %s, then merge %s", strings.Join(s.Jobs[:last], " "), s.Jobs[last]))
	}
	printUnwrappedField(w, "logs", job.Directory.GetLogDirectory())
	if !wait {
		return nil
	}
	if err := job.WaitForJobs(ctx, reporter.newMerge()); err != nil {
		call.Notef("the jobs continue; the same command waits for them again, and `scancel %s` ends them", strings.Join(s.Jobs, " "))
		return err
	}
	return reportSweep(ctx, reporter, job)
}

func reportSweep(ctx context.Context, reporter *mergeReporter, job *slurm.Job) error {
	sweep, err := job.FindSweep(ctx)
	if sweep == nil {
		return cmp.Or(err, fmt.Errorf("the sweep was deleted from %s", reporter.call.DB))
	}
	sweep.Shards = job.Shards // the database has the count only after a shard is merged
	return checkComplete(ctx, reporter, job.Directory, []store.Sweep{*sweep}, job.Plan.Record)
}
