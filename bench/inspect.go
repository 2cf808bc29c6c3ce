package main

func runInspectSuite(b *harness) {
	const db, query = "study.db", "SELECT method, count(*), avg(rejection_rate) FROM runs GROUP BY method"
	b.printParagraph("## Analyses")
	b.measureOnce(b.newSweepCommand(b.writeFile("study.toml", formatStudyGrid(b.scaleCount(1_000_000))), db, "-set", "record=runs"))
	measurements := b.measureInterleaved(
		command{args: []string{"sqlite3", "-readonly", db, query}},
		b.newInspectCommand(db), b.newInspectCommand(db, "health"), b.newInspectCommand(db, "best"), b.newInspectCommand(db, "report", "-o", "report.html"),
	)
	shell, report := measurements[0], measurements[4]
	t := &table{headings: "command | " + measurementHeadings + " | times the shell's | target"}
	t.addRow("`sqlite3`", shell, "", "")
	for i, name := range []string{"`inspect`", "`inspect health`", "`inspect best`"} {
		c := measurements[1+i]
		t.addRow(name, c, c.getWallRatio(shell), formatUpperBound(c.getWallRatio(shell), 3))
	}
	page := b.getDiskUsage("report.html")
	t.addRow("`inspect report`, of "+page.String(), report, report.getWallRatio(shell), formatUpperBound(page, 5*megabyte))
	b.printParagraph("%s runs of 500 settings on two problems, beside `%s` in the shell of SQLite %s.",
		formatNumber(b.queryNumber(db, countRuns)), query, b.readOutput("sqlite3", db, "SELECT sqlite_version()"))
	b.printTable(t)
}
