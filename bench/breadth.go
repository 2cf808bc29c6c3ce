package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/solver"
	"github.com/stepsweep/stepsweep/solver/linesearch"
)

func runBreadthSuite(b *harness) {
	b.printParagraph("## Breadth")
	b.printParagraph("Each command is run on a small input and on one ten times as large. Growth is the cost of a unit in the " +
		"large over that in the small: 1 is linear, and less shows a fixed cost. The most expensive unit comes first.")
	b.measureGrowth("method", listMethodWorkloads())
	b.measureGrowth("search", listSearchWorkloads())
	b.measureGrowth("record", listDepthWorkloads())
	b.measureGrowth("problem, with more starts", listProblemKindWorkloads())
	b.measureGrowth("problem, made larger", listProblemSizeWorkloads())
	b.measureGrowth("command, on a finished sweep", listCommandWorkloads())
	b.measureGrowth("export", listExportWorkloads())
	b.measureUserObjectives()
}

// A workload is a command with a size parameter.
type workload struct {
	name      string
	smallSize int
	unit      unit
	// prepare prepares the command at size n, and names the database in which its units are counted.
	prepare func(b *harness, n int) (j command, db string)
}

type unit struct {
	name, query    string
	scalesWithSize bool // the query's count is multiplied by the workload's size
}

var (
	perRun   = unit{name: "run", query: countRuns}
	perStep  = unit{name: "step", query: countSteps}
	perTrial = unit{name: "trial", query: countTrials}
	perCall  = unit{name: "call", query: "SELECT 1"}
)

func newTrialUnit(part string) unit { return unit{"trial and " + part, countTrials, true} }

func (b *harness) measureGrowth(heading string, workloads []workload) {
	type row struct {
		unitCost seconds
		cells    []any
	}
	var rows []row
	for _, t := range workloads {
		n := b.scaleCount(t.smallSize)
		small, smallDB := t.prepare(b, n)
		large, largeDB := t.prepare(b, 10*n)
		measurements := b.measureInterleaved(small, large)
		smallCount, largeCount := b.queryNumber(smallDB, t.unit.query), b.queryNumber(largeDB, t.unit.query)
		if t.unit.scalesWithSize {
			smallCount, largeCount = smallCount*float64(n), largeCount*float64(10*n)
		}
		before, after := measurements[0].wall/seconds(smallCount), measurements[1].wall/seconds(largeCount)
		rows = append(rows, row{after, []any{t.name, t.unit.name, largeCount, measurements[1], before, after, float64(after / before)}})
	}
	slices.SortStableFunc(rows, func(x, y row) int { return cmp.Compare(y.unitCost, x.unitCost) })
	t := &table{headings: heading + " | unit | units, large | " + measurementHeadings + " | a unit, small | a unit, large | growth"}
	for _, r := range rows {
		t.addRow(r.cells...)
	}
	b.printTable(t)
}

// newSweepWorkload returns the workload of sweeping a grid.
func newSweepWorkload(name string, small int, u unit, grid func(b *harness, n int) string) workload {
	return workload{name, small, u, func(b *harness, n int) (command, string) {
		db := fmt.Sprint(n, ".db")
		return b.newSweepCommand(b.writeFile(fmt.Sprint(n, ".toml"), grid(b, n)), db), db
	}}
}

// newStartsWorkload returns the workload of sweeping a grid from n starts, for at most 100 steps.
func newStartsWorkload(name string, starts int, lines ...string) workload {
	return newSweepWorkload(name, starts, perTrial, func(_ *harness, n int) string {
		return strings.Join(lines, "\n") + "\nmax_steps = 100\n" + formatRandomPoints(n)
	})
}

const tenVariables = `problem = { builtin = "extended-rosenbrock", dim = 10 }`

func listMethodWorkloads() (workloads []workload) {
	for _, m := range solver.Methods {
		workloads = append(workloads, newStartsWorkload(m.Name, 500, tenVariables, fmt.Sprintf("method = %q", m.Name)))
	}
	return workloads
}

func listSearchWorkloads() (workloads []workload) {
	for _, rule := range linesearch.Rules {
		workloads = append(workloads, newStartsWorkload(rule.Name, 500, tenVariables, fmt.Sprintf("search = %q", rule.Name)))
	}
	return workloads
}

func listDepthWorkloads() (workloads []workload) {
	for _, depth := range []string{"runs", "steps", "trials"} {
		workloads = append(workloads, newStartsWorkload(depth, 1000, "problem = 'beale'\nmethod = 'steepest'", fmt.Sprintf("record = %q", depth)))
	}
	return workloads
}
