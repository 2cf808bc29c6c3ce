package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/internal/terminal"
	"github.com/stepsweep/stepsweep/record"
)

func printPreview(ctx context.Context, call *cli.Invocation, sweep experiment.Sweep) error {
	p, err := experiment.DryRun(ctx, sweep)
	if err != nil {
		return err
	}
	w := call.Stdout
	printField(w, "sweep", p.Plan.Name+formatShardSuffix(sweep.Shard))
	printField(w, "record", record.DepthNames[p.Plan.Record])
	var blocks [][]grid.Axis
	if parent := sweep.Parent; parent != nil {
		printField(w, "from", fmt.Sprintf("%s of sweep %d", formatRunCount(int64(len(parent.RunIDs))), parent.Sweep.ID))
	} else {
		blocks = p.Plan.ListAxes()
	}
	for i, axes := range blocks {
		if fmt.Fprintln(w); len(blocks) > 1 {
			fmt.Fprintf(w, "[[grid]] %d\n", i+1)
		}
		var defaults []string
		for _, axis := range axes {
			if axis.Default {
				defaults = append(defaults, axis.Key+"="+strings.ReplaceAll(axis.Values, ", ", "|"))
			} else {
				printField(w, axis.Key, axis.Values)
			}
		}
		printField(w, "by default", strings.Join(defaults, ", "))
	}
	fmt.Fprintln(w)
	fmt.Fprintf(w, "%s: %s already stored in %s, %s to run\n",
		formatRunCount(p.RunCount), formatCount(p.StoredCount), terminal.SanitizeLine(call.DB), formatCount(p.PendingCount))
	if p.Cost.RunCount > 0 {
		fmt.Fprintln(w, cli.WrapText(formatCost(p, cmp.Or(sweep.Workers, runtime.GOMAXPROCS(0))), "  "))
	}
	for _, reason := range p.Plan.ExclusionNotes {
		fmt.Fprintln(w, terminal.SanitizeLine(reason))
	}
	for _, note := range p.Plan.Notes {
		call.Notef("%s", note)
	}
	return nil
}

func formatCost(p experiment.Preview, workerCount int) string {
	cost := p.Cost
	workerCount = int(min(int64(workerCount), cost.RunCount))
	text := fmt.Sprintf("estimated cost: %s evaluations and %s on %s, from the mean of %s", formatCount(int64(cost.Evaluations)),
		formatSeconds(cost.Seconds/float64(workerCount)), numeric.FormatCount(workerCount, "worker"), numeric.FormatCount(cost.SampleSize, "stored run"))
	if cost.RunCount < p.PendingCount {
		text += fmt.Sprintf("; it omits %s of problems that have none", formatRunCount(p.PendingCount-cost.RunCount))
	}
	return text
}

func formatSeconds(seconds float64) string {
	const maxSeconds = 1e9 // a Duration holds little more
	if seconds < 1 {
		return "under 1s"
	}
	return time.Duration(min(seconds, maxSeconds) * float64(time.Second)).Round(time.Second).String()
}
