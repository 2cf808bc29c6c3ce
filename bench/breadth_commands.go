package main

import (
	"fmt"
	"os"
	"strings"
)

// Sizes in runs. Commands that read traces get fewer, so that the trials fit a worksheet.
const largeRunCount, smallRunCount = 10_000, 1000

func listCommandWorkloads() []workload {
	workloads := []workload{
		newStudyWorkload("sweep -grid GRID -dry-run", largeRunCount, perRun),
		newStudyWorkload("sweep -grid GRID", largeRunCount, perRun),
		newStudyWorkload("sweep -grid GRID -rerun", largeRunCount, perRun),
		newStudyWorkload("sweep slurm -grid GRID -shards 7 -dry-run", largeRunCount, perCall),
		newStudyWorkload("sweep problems", largeRunCount, perCall),
		newStudyWorkload("sweep delete 1", largeRunCount, perRun),
		newStudyWorkload("inspect sweeps", largeRunCount, perCall),
		newStudyWorkload("inspect show 7", largeRunCount, perCall),
		newStudyWorkload("inspect plot search -run 7 -o plot.svg", largeRunCount, perCall),
		{"`sweep init`", largeRunCount, perCall, func(b *harness, n int) (command, string) {
			_, db := b.ensureStudy(n)
			return command{args: b.buildArguments("sweep", "init", "examples"), outputPath: "examples"}, db
		}},
		{"`sweep merge`", largeRunCount, perRun, func(b *harness, n int) (command, string) {
			_, db := b.ensureStudy(n)
			return command{args: b.buildArguments("sweep", "merge", db, "-db", "merged.db"), outputPath: "merged.db"}, db
		}},
		{"`inspect compare`", largeRunCount, perRun, func(b *harness, n int) (command, string) {
			grid, db := b.ensureStudy(n)
			both := "both-" + db
			b.measureOnce(command{args: b.newSweepCommand(grid, both, "-set", "max_iter=32").args, outputPath: both, initialFile: db})
			return b.newInspectCommand(both, "compare"), both
		}},
	}
	for _, line := range []string{"", "runs", "runs -by method,rho", "health", "health -by method,rho", "best", "report -o report.html"} {
		workloads = append(workloads, newStudyWorkload("inspect "+line, largeRunCount, perRun))
	}
	for _, kind := range []string{"rejection", "convergence", "performance", "data", "alpha", "path", "starts"} {
		workloads = append(workloads, newStudyWorkload("inspect plot "+kind+" -o plot.svg", largeRunCount, perRun))
	}
	return workloads
}

func listExportWorkloads() (workloads []workload) {
	for _, file := range []string{"out.csv", "out.xlsx"} {
		workloads = append(workloads,
			newStudyWorkload("inspect export runs -o "+file, largeRunCount, perRun),
			newStudyWorkload("inspect export steps -o "+file, smallRunCount, perStep),
			newStudyWorkload("inspect export trials -o "+file, smallRunCount, perTrial))
	}
	return append(workloads, workload{"`inspect sql` for all trials, as CSV", smallRunCount, perTrial, func(b *harness, n int) (command, string) {
		_, db := b.ensureStudy(n)
		return b.newInspectCommand(db, "sql", "SELECT * FROM trials", "-format", "csv"), db
	}})
}

// newStudyWorkload returns the workload of a command line on a finished study; sweep gets a copy.
func newStudyWorkload(line string, runs int, u unit) workload {
	return workload{"`" + strings.TrimSpace(line) + "`", runs, u, func(b *harness, n int) (command, string) {
		grid, db := b.ensureStudy(n)
		fields := strings.Fields(strings.Replace(line, "GRID", grid, 1))
		if fields[0] == "inspect" {
			return b.newInspectCommand(db, fields[1:]...), db
		}
		return command{args: append(b.buildArguments(fields[0], fields[1:]...), "-db", "copy.db"), outputPath: "copy.db", initialFile: db}, db
	}}
}

// ensureStudy runs a study once for each size.
func (b *harness) ensureStudy(runs int) (grid, db string) {
	grid, db = fmt.Sprint("study", runs, ".toml"), fmt.Sprint("study", runs, ".db")
	if _, err := os.Stat(b.getPath(db)); err != nil {
		b.measureOnce(b.newSweepCommand(b.writeFile(grid, formatStudyGrid(runs)), db))
	}
	return grid, db
}
