package main

import (
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"
)

func init() {
	suites = append(suites,
		suite{"tuning", "sweep tune beside irace and Optuna; needs optuna in -python, and Rscript with irace", runTuningSuite},
		suite{"tuning-gain", "tuned settings beside SciPy's defaults; needs scipy in -python", runTuningGainSuite},
		suite{"tuning-overhead", "the time of sweep tune itself, in a space of 1e9 settings", runTuningOverheadSuite})
}

func runTuningSuite(b *harness) {
	b.printParagraph("## Tuning")
	t := &table{headings: "scenario | stepsweep | irace | Optuna | best peer over stepsweep | target | excess at the end | stops after"}
	scenarios := []string{"rosenbrock", "mixed", "fit", "logistic", "chain", "peak"}
	// The mean omits the held-out scenarios: on chain the first guess is within 5%, which would inflate it.
	const maxMeanCount = 4
	scenarios = scenarios[:min(len(scenarios), b.scaleCount(len(scenarios)))]
	meanCount, logRatioSum := min(maxMeanCount, len(scenarios)), 0.0
	for index, name := range scenarios {
		grid, db := filepath.Join(b.rootDirectory, "bench", "tuning", name+".toml"), name+".db"
		b.measureOnce(b.newSweepCommand(grid, db))
		measureTuner := func(tuner string) (figures [3]float64) {
			output := b.readOutput(b.python, b.getScriptPath("tuning_peers.py"), b.buildArguments("sweep")[0], grid, db, tuner, strconv.Itoa(b.scaleCount(20)))
			for i, field := range strings.Fields(output) {
				if i < len(figures) {
					figures[i] = b.parseNumber(field)
				}
			}
			return figures
		}
		ours, irace, optuna := measureTuner("stepsweep"), measureTuner("irace"), measureTuner("optuna")
		ratio := min(irace[0], optuna[0]) / ours[0]
		if index < meanCount {
			logRatioSum += math.Log(ratio)
		}
		t.addRow(name, ours[0], irace[0], optuna[0], ratio, formatLowerBound(ratio, 2), fmt.Sprintf("%.1f%%", 100*ours[1]), ours[2])
	}
	mean := math.Exp(logRatioSum / float64(meanCount))
	t.addRow(fmt.Sprint("geometric mean of the first ", meanCount), "", "", "", mean, formatLowerBound(mean, 3), "", "")
	b.printParagraph("Median evaluations until the best setting so far stays within 5%% of the best of the full grid.")
	b.printTable(t)
}

// runTuningOverheadSuite charges all CPU time to the tuner, since the objective takes nanoseconds.
func runTuningOverheadSuite(b *harness) {
	b.printParagraph("## Tuning overhead")
	t := &table{headings: "problem | evaluations | " + measurementHeadings + " | CPU over 1 ms an evaluation | target"}
	for _, problem := range []string{"beale", "wood"} {
		grid := b.writeFile("huge.toml", fmt.Sprintf(`problem = %q
initial_points = { random = 30, low = 0, high = 2 }
c1  = { from = 1e-5, to = 0.1, count = 1000, log = true }
c2  = { from = 0.15, to = 0.95, count = 1000 }
rho = { from = 0.1, to = 0.9, count = 1000 }
`, problem))
		m := b.measureInterleaved(command{args: b.buildArguments("sweep", "tune", "-grid", grid, "-db", "huge.db"), outputPath: "huge.db"})[0]
		evaluations := b.queryNumber("huge.db", "SELECT sum(f_evals + g_evals) FROM runs")
		fraction := float64(m.cpu) / (evaluations / 1000)
		t.addRow(problem, evaluations, m, fraction, formatUpperBound(fraction, 0.1))
	}
	b.printTable(t)
}

func runTuningGainSuite(b *harness) {
	b.printParagraph("## What tuning gains")
	b.printParagraph("%s", b.readOutput(b.python, b.getScriptPath("tuning_gain.py"), b.binaryDirectory, filepath.Join(b.rootDirectory, "..", "shared", "reference", "nist"), fmt.Sprint(b.scale)))
}
