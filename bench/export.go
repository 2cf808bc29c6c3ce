package main

import (
	"bufio"
	"os"
	"strconv"
	"strings"
)

func runExportSuite(b *harness) {
	b.printParagraph("## Export")
	b.printParagraph("`inspect export trials`, beside Python's csv writer on the same query. The usual columns include " +
		"the run's parameters, and the bare ones are those of the view.")
	mixed := `problem = "mgh"
		method = ["steepest", "bfgs", "cg"]
		search = ["wolfe", "strong-wolfe", "more-thuente", "hager-zhang", "golden"]
		max_steps = ` + strconv.Itoa(b.scaleCount(1000))
	long := b.newDistinctTraceGrid()
	long.starts = long.starts[:25]
	t := &table{headings: "workload | columns | trials | program | " + measurementHeadings + " | speed-up | target"}
	for _, w := range []struct{ name, grid string }{
		{"long runs", long.String()}, {"one-step runs", newOneStepGrid(b.scaleCount(100_000)).String()}, {"mixed searches", mixed},
	} {
		b.measureOnce(b.newSweepCommand(b.writeFile("grid.toml", w.grid), "export.db"))
		for _, shape := range []struct{ name, columns, from string }{
			{"usual", "", "runs CROSS JOIN trials USING (run_id)"},
			{"bare", "run_id,step,trial,alpha,f,slope,verdict", "trials"},
		} {
			ours, theirs, rows := b.compareExport("export.db", shape.columns, shape.from)
			t.addRow(w.name, shape.name, rows, "stepsweep", ours, theirs.getWallRatio(ours), formatLowerBound(theirs.getWallRatio(ours), 2))
			t.addRow("", "", "", "Python", theirs, "", "")
		}
	}
	b.printTable(t)
}

// compareExport has Python select the columns that a first export turns out to have.
func (b *harness) compareExport(db, columns, from string) (ours, theirs measurement, rows float64) {
	export := b.newInspectCommand(db, "export", "trials", "-columns", columns, "-o", "ours.csv")
	export.outputPath = "ours.csv"
	b.measureOnce(export)
	header, rows := b.readHeaderAndRowCount(export.outputPath)
	query := "SELECT " + header + " FROM " + from
	peer := command{args: []string{b.python, b.getScriptPath("export_csv.py"), db, query, "theirs.csv"}, outputPath: "theirs.csv"}
	measurements := b.measureInterleaved(export, peer)
	_, theirRows := b.readHeaderAndRowCount(peer.outputPath)
	b.requireEqual("our rows and Python's", rows, theirRows)
	return measurements[0], measurements[1], rows
}

// readHeaderAndRowCount returns the first line of a file, and the number of the others.
func (b *harness) readHeaderAndRowCount(name string) (header string, rows float64) {
	file, err := os.Open(b.getPath(name))
	if !b.checkError(err) {
		return "", 0
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Scan()
	for header = strings.TrimPrefix(lines.Text(), "\uFEFF"); lines.Scan(); {
		rows++
	}
	b.checkError(lines.Err())
	return header, rows
}
