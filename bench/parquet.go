package main

import "fmt"

func init() {
	suites = append(suites, suite{"parquet", "trials into pandas, beside read_sql; needs pandas and pyarrow in -python", runParquetSuite})
}

func runParquetSuite(b *harness) {
	b.printParagraph("## Parquet")
	b.printParagraph("`inspect export trials -o FILE.parquet` and then `read_parquet`, beside `read_sql` of the same columns. " +
		"Python's start and imports are not counted.")
	b.measureOnce(b.newSweepCommand(b.writeFile("grid.toml", newOneStepGrid(b.scaleCount(200_000)).String()), "parquet.db"))
	t := &table{headings: "columns | trials | export | its memory | read_parquet | read_sql | speed-up | target"}
	for _, shape := range []struct{ name, columns, from string }{
		{"of the view", "run_id,step,trial,alpha,f,slope,verdict", "trials"},
		{"default", "", "runs CROSS JOIN trials USING (run_id)"},
	} {
		b.measureOnce(b.newInspectCommand("parquet.db", "export", "trials", "-columns", shape.columns, "-where", "run_id = 1", "-o", "header.csv"))
		header, _ := b.readHeaderAndRowCount("header.csv")
		script := b.getScriptPath("load_trials.py")
		results := b.measureInterleaved(
			b.newInspectCommand("parquet.db", "export", "trials", "-columns", shape.columns, "-o", "trials.parquet"),
			command{args: []string{b.python, script, "trials.parquet"}, captureStdout: true},
			command{args: []string{b.python, script, "parquet.db", "SELECT " + header + " FROM " + shape.from}, captureStdout: true})
		rowCount, loadTime := b.parseLoadOutput(results[1])
		queriedRowCount, queryTime := b.parseLoadOutput(results[2])
		b.requireEqual("the rows of the file and of the query", rowCount, queriedRowCount)
		speedUp := float64(queryTime / (results[0].wall + loadTime))
		t.addRow(shape.name, rowCount, results[0].wall, results[0].peakMemory, loadTime, queryTime, fmt.Sprintf("%.1f×", speedUp), formatLowerBound(speedUp, 10))
	}
	b.printTable(t)
}

// parseLoadOutput returns the row count and the median time that load_trials.py printed.
func (b *harness) parseLoadOutput(m measurement) (rowCount float64, median seconds) {
	var samples []measurement
	for _, output := range m.outputs {
		var sample measurement
		_, err := fmt.Sscan(output, &rowCount, &sample.wall)
		b.checkError(err)
		samples = append(samples, sample)
	}
	return rowCount, computeMedian(samples, func(sample measurement) seconds { return sample.wall })
}
