package main

import "path/filepath"

func runRecordSuite(b *harness) {
	b.printParagraph("## Recording")
	b.printParagraph("Steepest descent with backtracking on Rosenbrock's function, beside `%s`, which always records every trial.",
		filepath.Base(b.baseline))
	timeTable := &table{headings: "workload | program | " + measurementHeadings + " | speed-up | target"}
	spaceTable := &table{headings: "workload | runs | trials | bytes a trial | Python's | target | peak memory target"}
	for _, workload := range []struct {
		name              string
		grid              descentGrid
		record            string
		speedUp           float64
		bytes             float64 // the maximum per trial, if there is a target
		hasDistinctTraces bool
	}{
		{name: "throughput", grid: b.newThroughputGrid(), record: "trials", speedUp: 20, bytes: 20},
		{name: "no two traces equal", grid: b.newDistinctTraceGrid(), record: "trials", speedUp: 5, hasDistinctTraces: true},
		{name: `throughput, record = "runs"`, grid: b.newThroughputGrid(), record: "runs", speedUp: 40},
		{name: "one-step runs", grid: newOneStepGrid(b.scaleCount(100_000)), record: "trials", speedUp: 7},
	} {
		grid := b.writeFile("grid.toml", workload.grid.String())
		measurements := b.measureInterleaved(b.newSweepCommand(grid, "ours.db", "-set", "record="+workload.record), b.newBaselineCommand(grid, "theirs.db"))
		sweepTime, baselineTime := measurements[0], measurements[1]

		runs, trials := b.queryNumber("ours.db", countRuns), b.queryNumber("ours.db", countTrials)
		b.requireEqual(workload.name+": our trials and Python's", trials, b.queryNumber("theirs.db", countRecorded))
		if workload.record == "trials" {
			b.requireEqual(workload.name+": trials counted and recorded", trials, b.queryNumber("ours.db", countRecorded))
		}
		if workload.hasDistinctTraces { // runs that end at different values cannot have equal traces
			b.requireEqual(workload.name+": runs and distinct ends", runs, b.queryNumber("ours.db", "SELECT count(DISTINCT f_final) FROM runs"))
		}

		timeTable.addRow(workload.name, "stepsweep", sweepTime, baselineTime.getWallRatio(sweepTime), formatLowerBound(baselineTime.getWallRatio(sweepTime), workload.speedUp))
		timeTable.addRow("", "Python", baselineTime, "", "")
		bytes, target := float64(b.getDiskUsage("ours.db"))/trials, ""
		if workload.bytes > 0 {
			target = formatUpperBound(bytes, workload.bytes)
		}
		spaceTable.addRow(workload.name, runs, trials, bytes, float64(b.getDiskUsage("theirs.db"))/trials, target, formatUpperBound(sweepTime.peakMemory, 200*megabyte))
	}
	b.printTable(timeTable)
	b.printTable(spaceTable)
	b.measureTrialScans()
}

func (b *harness) newBaselineCommand(grid, db string) command {
	return command{args: []string{b.python, b.baseline, grid, db}, outputPath: db}
}

// measureTrialScans compares scans of the trials view with those of a plain table of the same rows.
func (b *harness) measureTrialScans() {
	const script = `import sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.executescript(sys.argv[2])`
	newQuery := func(statement string) command {
		return command{args: []string{b.python, "-c", script, "scan.db", statement}}
	}
	b.measureOnce(b.newSweepCommand(b.writeFile("grid.toml", b.newThroughputGrid().String()), "scan.db"))
	b.measureOnce(newQuery("CREATE TABLE plain AS SELECT * FROM trials"))
	t := &table{headings: "scan of trials | " + measurementHeadings + " | times a plain table | target"}
	for _, columns := range []string{"sum(run_id + step + trial), sum(alpha), sum(f), count(slope), count(verdict)", "avg(f)"} {
		measurements := b.measureInterleaved(newQuery("SELECT "+columns+" FROM trials"), newQuery("SELECT "+columns+" FROM plain"))
		ratio := measurements[0].getWallRatio(measurements[1])
		t.addRow(columns, measurements[0], ratio, formatUpperBound(ratio, 4))
	}
	b.printTable(t)
}
