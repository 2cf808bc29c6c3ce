package main

import (
	"errors"
	"regexp"
)

// gonumLine matches a result of BenchmarkBesideGonum, whose units go test prints in alphabetical order.
var gonumLine = regexp.MustCompile(`BesideGonum/(\S+)/(\d+)\S*\s+\d+\s+(\S+) gonum-ns/step\s+(\S+) ns/step`)

func runSolverSuite(b *harness) {
	b.printParagraph("## Methods")
	benchmarks := command{args: []string{"go", "test", "-C", b.rootDirectory, "./solver", "-run", "^$", "-bench", "BesideGonum"}, captureStdout: true}
	var cases [][2]string // method and dimension
	samples := map[[2]string][][]string{}
	for _, output := range b.measureInterleaved(benchmarks)[0].outputs {
		for _, line := range gonumLine.FindAllStringSubmatch(output, -1) {
			key := [2]string(line[1:3])
			if samples[key] == nil {
				cases = append(cases, key)
			}
			samples[key] = append(samples[key], line[3:])
		}
	}
	if cases == nil {
		b.checkError(errors.New("BenchmarkBesideGonum gave no results"))
	}
	t := &table{headings: "method | dimension | stepsweep | gonum | ratio | target"}
	for _, key := range cases {
		perStep := func(side int) seconds {
			return computeMedian(samples[key], func(ns []string) seconds { return seconds(b.parseNumber(ns[side]) / 1e9) })
		}
		gonum, ours := perStep(0), perStep(1)
		t.addRow(key[0], b.parseNumber(key[1]), ours, gonum, float64(ours/gonum), formatUpperBound(float64(ours/gonum), 1))
	}
	b.printParagraph("Time for a step on the extended Rosenbrock function, in one process, beside gonum/optimize %s.",
		b.readOutput("go", "list", "-C", b.rootDirectory, "-m", "-f", "{{.Version}}", "gonum.org/v1/gonum"))
	b.printTable(t)
}
