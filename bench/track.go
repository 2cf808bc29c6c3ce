package main

import (
	"fmt"
	"strconv"
	"strings"
)

func init() {
	suites = append(suites, suite{"track", "the overhead of sweep track, beside Optuna and MLflow", runTrackSuite})
}

func runTrackSuite(b *harness) {
	b.printParagraph("## Tracking")
	versions := b.getModuleVersions("scipy", "optuna", "mlflow")
	if versions == "" {
		return
	}
	track := b.buildArguments("sweep", "track", "-db", "output/track.db", "--")
	// measureOverhead returns the time that a tool adds to each evaluation of the baseline.
	measureOverhead := func(prefix []string, tool, baseline string, dim, count int) seconds {
		newCommand := func(prefix []string, tool string) command {
			args := []string{b.python, b.getScriptPath("track_overhead.py"), tool, strconv.Itoa(dim), strconv.Itoa(max(2, b.scaleCount(count))), "output"}
			return command{args: append(prefix[:len(prefix):len(prefix)], args...), outputPath: "output", captureStdout: true}
		}
		parseOutput := func(output string) seconds { return seconds(b.parseNumber(strings.TrimSpace(output))) }
		measurements := b.measureInterleaved(newCommand(prefix, tool), newCommand(nil, baseline))
		return max(0, computeMedian(measurements[0].outputs, parseOutput)-computeMedian(measurements[1].outputs, parseOutput))
	}

	t := &table{headings: "tool | what is logged | variables | added to an evaluation | target"}
	ours := measureOverhead(track, "stepsweep", "none", 10, 100_000)
	addOurs := func(logged string, dim int, overhead, target seconds) {
		t.addRow("stepsweep", logged, dim, overhead, formatUpperBound(overhead, target))
	}
	addOurs("x, f and g, with `log_evaluation`", 10, ours, 5e-6)
	addOurs("x, f and g, with `log_evaluation`", 1_000_000, measureOverhead(track, "stepsweep", "none", 1_000_000, 60), 15e-3)
	addOurs("x, f, g and steps of an unmodified L-BFGS-B", 10, measureOverhead(track, "scipy", "scipy", 10, 50_000), 5e-6)
	addOurs("x, f, g and steps of an unmodified L-BFGS-B", 1_000_000, measureOverhead(track, "scipy", "scipy", 1_000_000, 30), 15e-3)
	for _, peer := range []struct {
		name, tool, logged string
		count              int
	}{
		{"Optuna", "optuna", "f, with `Trial.report` for each trial", 1000},
		{"Optuna", "optuna-batch", "α and f, as one attribute at the end", 100_000},
		{"MLflow", "mlflow", "α and f, with `log_batch` for each trial", 300},
		{"MLflow", "mlflow-batch", "α and f, with `log_batch` at the end", 10_000},
	} {
		overhead := measureOverhead(nil, peer.tool, "none", 10, peer.count)
		ratio := float64(overhead / max(ours, 1e-9))
		t.addRow(peer.name, peer.logged, 10, overhead, fmt.Sprintf("%s× stepsweep's; %s", formatNumber(ratio), formatLowerBound(ratio, 20)))
	}
	b.printParagraph("Wall time that logging adds, with %s and local files. Optuna and MLflow need a search that logs its own trials.", versions)
	b.printTable(t)

	script := []string{b.python, "-c", "import scipy.optimize as so; so.minimize(so.rosen, [0, 0])"}
	measurements := b.measureInterleaved(command{args: append(b.buildArguments("sweep", "track", "-db", "start.db", "--"), script...), outputPath: "start.db"}, command{args: script})
	added := max(0, measurements[0].wall-measurements[1].wall)
	b.printParagraph("Starting, and storing one run in a new database, adds %v (%s).", added, formatUpperBound(added, 0.3))
}
