package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/internal/terminal"
	"github.com/stepsweep/stepsweep/store"
)

func formatCount(n int64) string { return humanize.Comma(n) }

func formatRunCount(n int64) string { return numeric.FormatCount(n, "run") }

const labelWidth = 16

// printField prints one labelled line of a summary.
func printField(w io.Writer, label, text string) {
	printUnwrappedField(w, terminal.SanitizeLine(label)+" ", cli.WrapText(terminal.SanitizeLine(text), strings.Repeat(" ", labelWidth)))
}

// printUnwrappedField prints text verbatim, so that a command or path can be copied.
func printUnwrappedField(w io.Writer, label, text string) {
	fmt.Fprintf(w, "%-*s%s\n", labelWidth, label, text)
}

func printSummary(ctx context.Context, call *cli.Invocation, sweep experiment.Sweep, s experiment.Summary, elapsed time.Duration) error {
	db, err := store.Open(ctx, call.DB)
	if err != nil {
		return err
	}
	defer db.Close()
	counts, err := db.CountOutcomes(ctx, s.Sweep.ID)
	if err != nil {
		return err
	}
	w := call.Stdout
	printField(w, fmt.Sprint("sweep ", s.Sweep.ID), fmt.Sprintf("%s%s, in %s", s.Sweep.Name, formatShardSuffix(sweep.Shard), call.DB))
	printField(w, "runs", fmt.Sprintf("%s: %s new in %.1f s, %s already stored", formatCount(s.Runs), formatCount(s.Made-s.Refused), elapsed.Seconds(), formatCount(s.Stored+s.Refused)))
	if remainingCount := s.Runs - s.Stored - s.Made; remainingCount > 0 {
		printField(w, "budget", fmt.Sprintf("stopped at %v with %s left; the same command continues", sweep.Budget, formatRunCount(remainingCount)))
	}
	printOutcomes(w, counts)
	if s.StoredTimeouts > 0 && sweep.Arguments != nil {
		printField(w, "timeouts", formatRunCount(s.StoredTimeouts)+" of those already stored ended in a timeout; to retry:")
		command := slices.Concat(sweep.Arguments, listDatabaseFlag(call), []string{"-retry-timeouts"})
		printUnwrappedField(w, "", formatInvocation("sweep")+" "+terminal.QuoteCommand(command...))
	}
	if s.Asked > 0 {
		printField(w, "evaluations", formatEvaluations(s))
	}
	if sweep.Parent != nil {
		child, err := db.FindSweep(ctx, fmt.Sprint("id:", s.Sweep.ID))
		if err != nil {
			return err
		}
		printUnwrappedField(w, "next", formatInspectCommand(call, "compare", sweep.Parent.Sweep.Selector, child.Selector))
	} else if sweep.Only == nil { // a job merges a task's shard
		printUnwrappedField(w, "next", formatNextCommand(call, s.Sweep.Status == store.Partial && sweep.Shard.Count > 1))
	}
	if s.Refused > 0 {
		fmt.Fprintf(call.Stderr, "sweep: %s ended in error when rerun, so the stored results stay, "+
			"and the same command tries again. The first: %s\n", formatRunCount(s.Refused), sanitizeLines(s.Refusal))
	}
	failed := counts.Outcomes["error"]
	if failed > 0 {
		fmt.Fprintf(call.Stderr, "sweep: %s ended in error, and the same command tries again. Run %d: %s\n",
			formatRunCount(failed), counts.FirstError, sanitizeLines(counts.Message))
	}
	if failed+s.Refused > 0 {
		return cli.Exit(cli.Failure)
	}
	return nil
}

func printOutcomes(w io.Writer, counts store.OutcomeCounts) {
	outcomes := slices.Sorted(maps.Keys(counts.Outcomes))
	slices.SortStableFunc(outcomes, func(a, b string) int { return cmp.Compare(counts.Outcomes[b], counts.Outcomes[a]) })
	printField(w, "outcomes", cmp.Or(formatCounts(counts.Outcomes, outcomes), "none"))
	if len(counts.Health) > 0 {
		printField(w, "health", formatCounts(counts.Health, []string{"low", "healthy", "high"})+" (healthy: 10–30% of trials rejected)")
	}
}

func formatShardSuffix(shard experiment.Shard) string {
	if shard.Count == 0 {
		return ""
	}
	return ", shard " + shard.String()
}

func formatCounts(of map[string]int64, keys []string) string {
	parts := make([]string, len(keys))
	for i, key := range keys {
		parts[i] = formatCount(of[key]) + " " + key
	}
	return strings.Join(parts, ", ")
}

func formatEvaluations(s experiment.Summary) string {
	text := fmt.Sprintf("%s requested, %s computed (%.0f%%)", formatCount(s.Asked), formatCount(s.Computed), 100*float64(s.Computed)/float64(s.Asked))
	if s.Checks > 0 {
		text += fmt.Sprintf(", and %s in checks", formatCount(s.Checks))
	}
	return text
}

func sanitizeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = terminal.SanitizeLine(line)
	}
	return strings.Join(lines, "\n  ")
}

func formatNextCommand(call *cli.Invocation, isPartial bool) string {
	if isPartial {
		return formatInvocation("sweep") + " merge " + terminal.QuoteCommand(call.DB) + "   # with the files of the other shards"
	}
	return formatInspectCommand(call)
}

// formatInspectCommand returns the command line that runs inspect on the invocation's database.
func formatInspectCommand(call *cli.Invocation, arguments ...string) string {
	return strings.TrimSpace(formatInvocation("inspect") + " " + terminal.QuoteCommand(slices.Concat(arguments, listDatabaseFlag(call))...))
}

// listDatabaseFlag returns nothing for the default database.
func listDatabaseFlag(call *cli.Invocation) []string {
	if call.DB == experiment.DefaultDB {
		return nil
	}
	return []string{"-db", call.DB}
}

// formatInvocation returns the command line that starts name in the way that this process was started.
func formatInvocation(name string) string {
	if _, err := os.Stat("cmd/" + name); err == nil && strings.Contains(os.Args[0], "go-build") {
		return "go run ./cmd/" + name
	}
	if _, err := exec.LookPath(name); err != nil {
		directory, _ := filepath.Split(os.Args[0])
		if sibling, err := exec.LookPath(directory + name); err == nil {
			return terminal.QuoteCommand(sibling)
		}
	}
	return name
}
