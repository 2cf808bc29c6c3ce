package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/experiment/slurm"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/terminal"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/store"
)

func init() { register(mergeCommand) }

var mergeCommand = cli.Command{
	Name:  "merge",
	Usage: "FILE... [flags]",
	Summary: "Merge shards or other databases into one. Each file is merged atomically, and is never changed. " +
		"Their order does not matter, and merging one again adds nothing.",
	Examples: []string{"sweep merge results-*-of-7.db", "sweep merge laptop.db cluster.db -db all.db"},
	MinArgs:  1,
	MaxArgs:  -1,
	Setup: func(flags *pflag.FlagSet) cli.Action {
		keepStored := flags.Bool("keep-stored", false, "where results disagree, keep the stored run and merge the rest of the file")
		return func(ctx context.Context, call *cli.Invocation) error {
			reporter := &mergeReporter{call: call}
			request := reporter.newMerge()
			request.Files, request.KeepStored = call.Args, *keepStored
			sweeps, err := request.MergeFiles(ctx)
			if err == nil {
				_, err = reporter.printSweeps(ctx, sweeps, record.DepthRuns)
			}
			return cmp.Or(err, reporter.getExitError())
		}
	},
}

// A mergeReporter reports on files as they are merged, and keeps the exit code that results.
type mergeReporter struct {
	call     *cli.Invocation
	exitCode cli.Exit
}

func (r *mergeReporter) newMerge() experiment.Merge {
	return experiment.Merge{DB: r.call.DB, OnFile: r.reportFile, Note: newNotePrinter(r.call)}
}

func (r *mergeReporter) getExitError() error {
	if r.exitCode == 0 {
		return nil
	}
	return r.exitCode
}

func (r *mergeReporter) reportFile(file string, m store.MergeSummary, err error) {
	switch stderr := r.call.Stderr; {
	case errors.Is(err, store.ErrMergeConflict):
		r.exitCode = cli.Failure
		fmt.Fprintf(stderr, "sweep: not merged: %s disagrees with %s on %s\n", file, r.call.DB, formatRunCount(m.ConflictCount))
		r.printConflicts(m)
		fmt.Fprintf(stderr, "Another CPU or version can round differently. To keep the stored runs and merge the rest:\n  %s\n",
			formatInvocation("sweep")+" merge -keep-stored "+terminal.QuoteCommand("-db", r.call.DB, file))
	case err != nil:
		if r.exitCode = cmp.Or(r.exitCode, cli.BadInput); !input.IsInputError(err) {
			r.exitCode = cli.Failure
		}
		fmt.Fprintf(stderr, "sweep: not merged: %v\n", err)
	default:
		printField(r.call.Stdout, "merged", fmt.Sprintf("%s: %s new, %s replaced, %s already stored",
			file, formatCount(m.NewCount), formatCount(m.ReplacedCount), formatCount(m.ExistingCount+m.ConflictCount)))
		if m.ConflictCount > 0 {
			r.call.Notef("%s disagrees with %s on %s; the stored results are kept", file, r.call.DB, formatRunCount(m.ConflictCount))
			r.printConflicts(m)
		}
	}
}

func (r *mergeReporter) printConflicts(m store.MergeSummary) {
	formatCell := func(cell any) string {
		return fmt.Sprintf("%.60s", terminal.SanitizeText(cmp.Or(table.FormatExact(cell), "NULL")))
	}
	for _, d := range m.Examples {
		difference := "the steps differ"
		if d.Column != "" {
			difference = fmt.Sprintf("%s is %s as stored, and %s in the file", d.Column, formatCell(d.Stored), formatCell(d.Merged))
		}
		fmt.Fprintf(r.call.Stderr, "  run %d: %s\n", d.RunID, difference)
	}
}

// printSweeps prints the coverage of each sweep, and reports whether all are complete.
func (r *mergeReporter) printSweeps(ctx context.Context, sweeps []store.Sweep, depth record.Depth) (isComplete bool, err error) {
	if len(sweeps) == 0 {
		return false, nil
	}
	db, err := store.Open(ctx, r.call.DB)
	if err != nil {
		return false, err
	}
	defer db.Close()
	isComplete = true
	for _, sweep := range sweeps {
		if sweep.Kind != store.KindGrid { // it has no shards, and its failed or capped runs are not retried
			printField(r.call.Stdout, fmt.Sprint("sweep ", sweep.ID), fmt.Sprintf("%s (%s, %s), in %s", sweep.Name, sweep.Kind, sweep.Status, r.call.DB))
			continue
		}
		coverage, coverageErr := experiment.ComputeCoverage(ctx, db, sweep, depth)
		counts, countsErr := db.CountOutcomes(ctx, sweep.ID)
		if err := cmp.Or(coverageErr, countsErr); err != nil {
			return false, err
		}
		r.printSweep(sweep, coverage, counts)
		isComplete = isComplete && coverage.Done == sweep.Cells
	}
	if isComplete {
		printUnwrappedField(r.call.Stdout, "next", formatInspectCommand(r.call))
	}
	return isComplete, nil
}

func (r *mergeReporter) printSweep(sweep store.Sweep, coverage experiment.Coverage, counts store.OutcomeCounts) {
	w := r.call.Stdout
	printField(w, fmt.Sprint("sweep ", sweep.ID), fmt.Sprintf("%s, in %s", sweep.Name, r.call.DB))
	printField(w, "runs", fmt.Sprintf("%s of %s done", formatCount(coverage.Done), formatCount(sweep.Cells)))
	printOutcomes(w, counts)
	if len(coverage.Missing) > 0 {
		printField(w, "missing", formatShards(coverage.Missing, sweep.Shards))
	}
	if len(coverage.Unfinished) > 0 {
		printField(w, "unfinished", formatShards(coverage.Unfinished, sweep.Shards))
	}
	if errorCount := counts.Outcomes["error"]; errorCount > 0 {
		r.exitCode = cli.Failure
		fmt.Fprintf(r.call.Stderr, "sweep: %s ended in error, and repeating their command retries them. Run %d: %s\n",
			formatRunCount(errorCount), counts.FirstError, sanitizeLines(counts.Message))
	}
}

func formatShards(indexes []int, shardCount int) string {
	word := "shards"
	if len(indexes) == 1 {
		word = "shard"
	}
	return fmt.Sprintf("%s %s of %d", word, slurm.FormatRanges(indexes), shardCount)
}
