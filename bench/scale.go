package main

import (
	"fmt"
	"os"
	"time"
)

func runScaleSuite(b *harness) {
	b.printParagraph("## Scale")
	b.measureManyRuns()
	b.measureLongRun()
	b.measureMerge()
}

func (b *harness) measureManyRuns() {
	grid := b.writeFile("short.toml", newOneStepGrid(100).String())
	var commands []command
	for _, runCount := range []int{100_000, 1_000_000, 10_000_000} {
		commands = append(commands, b.newSweepCommand(grid, fmt.Sprint(runCount, ".db"), "-set", formatRandomPoints(b.scaleCount(runCount)/100)))
	}
	measurements := b.measureInterleaved(commands...)
	t := &table{headings: "one-step runs | " + measurementHeadings + " | file | runs a second | fraction of the first rate | target | peak memory target"}
	firstRate := measurements[0].getRate(b.queryNumber(commands[0].outputPath, countRuns))
	var runCount float64
	for i, c := range measurements {
		runCount = b.queryNumber(commands[i].outputPath, countRuns)
		fraction := c.getRate(runCount) / firstRate
		t.addRow(runCount, c, b.getDiskUsage(commands[i].outputPath), c.getRate(runCount), fraction, formatLowerBound(fraction, 0.5), formatUpperBound(c.peakMemory, 300*megabyte))
	}
	b.printTable(t)
	b.measureResume(commands[len(commands)-1], measurements[len(measurements)-1], runCount)
}

func (b *harness) measureResume(sweep command, firstPass measurement, runCount float64) {
	const stopped = "stopped.db"
	b.interruptSweep(sweep, 0.98*runCount)
	remainingCount := runCount - b.queryNumber(sweep.outputPath, countRuns)
	b.checkError(os.Rename(b.getPath(sweep.outputPath), b.getPath(stopped)))
	sweep.initialFile = stopped
	measurements := b.measureInterleaved(sweep, command{args: sweep.args})
	b.requireEqual("runs after resuming", runCount, b.queryNumber(sweep.outputPath, countRuns))

	t := &table{headings: "the largest again | runs left | " + measurementHeadings + " | fraction of the first pass"}
	t.addRow("after Ctrl-C", remainingCount, measurements[0], measurements[0].getWallRatio(firstPass))
	t.addRow("when finished", 0, measurements[1], measurements[1].getWallRatio(firstPass))
	b.printTable(t)
	b.removePath(stopped)
	b.removePath(sweep.outputPath)
}

// interruptSweep starts a sweep in a new file, and sends SIGINT once it has stored about runCount runs.
func (b *harness) interruptSweep(sweep command, runCount float64) {
	b.removePath(sweep.outputPath)
	cmd := b.newProcess(sweep.args)
	if !b.checkError(cmd.Start()) {
		return
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case <-ended:
			return
		case <-time.After(20 * time.Millisecond):
		}
		// The database may not exist yet, and the process may have exited.
		if last, _ := b.executeScalarQuery(sweep.outputPath, "SELECT run_id FROM runs ORDER BY run_id DESC LIMIT 1"); last >= runCount {
			_ = cmd.Process.Signal(os.Interrupt)
			<-ended
			return
		}
	}
}

func (b *harness) measureLongRun() {
	steps := b.scaleCount(10_000_000)
	grid := b.writeFile("long.toml", fmt.Sprintf(`problem = { quadratic = [1e7, 1] }
		method = "steepest"
		search = "armijo"
		alpha_init = "previous"
		gtol = 0
		max_steps = %d`, steps))
	c := b.measureInterleaved(b.newSweepCommand(grid, "long.db"))[0]
	b.requireEqual("steps of the long run", float64(steps), b.queryNumber("long.db", countSteps))
	trials := b.queryNumber("long.db", countRecorded)
	t := &table{headings: "steps of one run | trials | " + measurementHeadings + " | file | trials a second"}
	t.addRow(float64(steps), trials, c, b.getDiskUsage("long.db"), c.getRate(trials))
	b.printTable(t)
	b.removePath("long.db")
}

func (b *harness) measureMerge() {
	const shards = 7
	long := b.newDistinctTraceGrid()
	long.starts = generateStarts(640)
	t := &table{headings: "workload | trials | job | " + measurementHeadings + " | speed-up | target"}
	for _, workload := range []struct {
		name string
		grid descentGrid
	}{{"long runs", long}, {"one-step runs", newOneStepGrid(b.scaleCount(1_000_000))}} {
		grid := b.writeFile("merge.toml", workload.grid.String())
		merge := command{args: b.buildArguments("sweep", "merge", "-db", "merged.db"), outputPath: "merged.db"}
		for i := 1; i <= shards; i++ {
			shard := fmt.Sprintf("shard%d.db", i)
			b.measureOnce(b.newSweepCommand(grid, shard, "-shard", fmt.Sprintf("%d/%d", i, shards)))
			merge.args = append(merge.args, shard)
		}
		measurements := b.measureInterleaved(merge, b.newSweepCommand(grid, "direct.db"))
		trials, speedUp := b.queryNumber("direct.db", countTrials), measurements[1].getWallRatio(measurements[0])
		b.requireEqual(workload.name+": trials swept and merged", trials, b.queryNumber("merged.db", countRecorded))
		t.addRow(workload.name, trials, fmt.Sprint("merge ", shards, " shards"), measurements[0], speedUp, formatLowerBound(speedUp, 1))
		t.addRow("", "", "one sweep", measurements[1], "", "")
	}
	b.printTable(t)
}
