package main

import (
	"fmt"
	"math"
	"strconv"
)

// trackers lists, for each tool, the fastest way to keep the record in the tool's own store, and
// the fastest way to keep it at all.
var trackers = []struct {
	name, script, mode, doc string
	slow                    bool
}{
	{"Optuna", "with_optuna.py", "store", "`add_trial` on a journal file, with the trace as JSON in `user_attrs`", false},
	{"Optuna", "with_optuna.py", "file", "`add_trial` on a journal file, with the trace pickled beside it", false},
	{"MLflow", "with_mlflow.py", "store", "`log_batch` on SQLite, with the trace as metrics", true},
	{"MLflow", "with_mlflow.py", "file", "`log_batch` on SQLite, with the trace as a pickled artifact", false},
}

func runPeersSuite(b *harness) {
	b.printParagraph("## Peers")
	versions := b.getModuleVersions("optuna", "mlflow")
	if versions == "" {
		return
	}
	subset := b.newThroughputGrid()
	subset.maxIter, subset.starts = subset.maxIter[1:], subset.starts[:1]
	whole, part := b.writeFile("whole.toml", b.newThroughputGrid().String()), b.writeFile("part.toml", subset.String())
	b.measureOnce(b.newSweepCommand(part, "part.db"))

	commands := []command{b.newSweepCommand(whole, "whole.db"), b.newBaselineCommand(whole, "python.db")}
	for i, tracker := range trackers {
		grid, directory := whole, fmt.Sprint("tracker", i)
		if tracker.slow {
			grid = part
		}
		commands = append(commands, command{args: []string{b.python, b.getScriptPath(tracker.script), tracker.mode, directory, grid}, outputPath: directory})
	}
	measurements := b.measureInterleaved(commands...)

	t := &table{headings: "program | storage mode | runs | " + measurementHeadings + " | on disk | trials a second | stepsweep's lead"}
	ourRate := measurements[0].getRate(b.queryNumber("whole.db", countTrials))
	add := func(i int, name, mode, reference string, trials float64) {
		b.requireEqual(name+", "+mode+": trials expected and recorded", b.queryNumber(reference, countTrials), trials)
		rate := measurements[i].getRate(trials)
		t.addRow(name, mode, b.queryNumber(reference, countRuns), measurements[i], b.getDiskUsage(commands[i].outputPath), rate, ourRate/rate)
	}
	add(0, "stepsweep", "`sweep -grid`", "whole.db", b.queryNumber("whole.db", countRecorded))
	add(1, "Python", "`executemany` on SQLite, a row for each trial", "whole.db", b.queryNumber("python.db", countRecorded))
	for i, tracker := range trackers {
		reference := "whole.db"
		if tracker.slow {
			reference = "part.db"
		}
		readBack := b.readOutput(b.python, b.getScriptPath(tracker.script), tracker.mode, commands[2+i].outputPath)
		add(2+i, tracker.name, tracker.doc, reference, b.parseNumber(readBack))
	}
	b.printParagraph("The throughput workload with every step and trial kept, on all cores, with %s, local files and no telemetry. "+
		"A row with fewer runs has only the first start and max_iter = 64. A pickled trace is a file for each run, "+
		"which neither SQL nor the tool can search. Each record is read back and its trials are counted.", versions)
	b.printTable(t)
}

func (b *harness) parseNumber(text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	if !b.checkError(err) {
		return math.NaN()
	}
	return n
}
