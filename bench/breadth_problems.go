package main

import (
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	rosenbrockFormula = `problem = { formula = "100*(y-x^2)^2 + (1-x)^2" }`
	goFunction        = `problem = "function"`
)

func (b *harness) formatPythonProblem(dim int) string {
	script := filepath.Join(b.rootDirectory, "examples", "python", "objective.py")
	return fmt.Sprintf("problem = { command = [%q, %q], dim = %d }", b.python, script, dim)
}

// runThroughAPI runs a sweep through the program that defines goFunction.
func (b *harness) runThroughAPI(sweep command) command {
	sweep.args = b.buildArguments("function", sweep.args[1:]...)
	return sweep
}

func listProblemKindWorkloads() []workload {
	function := newStartsWorkload("Go function, through the API", 1000, goFunction)
	asSweep := function.prepare
	function.prepare = func(b *harness, n int) (command, string) {
		sweep, db := asSweep(b, n)
		return b.runThroughAPI(sweep), db
	}
	return []workload{
		newStartsWorkload("built-in", 1000, `problem = "rosenbrock"`),
		newStartsWorkload("built-in, central differences", 1000, `problem = "rosenbrock"`, `gradient = "central"`),
		newStartsWorkload("built-in, with noise", 1000, `problem = "rosenbrock"`, "noise = 1e-8"),
		newStartsWorkload("Moré–Garbow–Hillstrom set", 20, `problem = "mgh"`),
		newStartsWorkload("quadratic", 1000, "problem = { quadratic = [1000, 100, 10, 1] }"),
		newStartsWorkload("formula", 1000, rosenbrockFormula),
		newStartsWorkload("equations", 1000, `problem = { equations = ["x^2 + y^2 - 4", "exp(x) + y - 1"] }`),
		function,
		newSweepWorkload("Python command", 50, perTrial, func(b *harness, n int) string { return b.formatPythonProblem(2) + "\n" + formatRandomPoints(n) }),
	}
}

func listProblemSizeWorkloads() []workload {
	sized := func(name string, small int, part string, problem func(b *harness, n int) string) workload {
		return newSweepWorkload(name, small, newTrialUnit(part), func(b *harness, n int) string {
			return problem(b, n) + "\nc2 = [0.1, 0.3, 0.5, 0.9]\nmax_steps = 30"
		})
	}
	return []workload{
		sized("built-in", 20_000, "variable", func(_ *harness, n int) string {
			return fmt.Sprintf(`problem = { builtin = "broyden-tridiagonal", dim = %d }`, n)
		}),
		sized("formula", 10_000, "variable", func(_ *harness, n int) string {
			return fmt.Sprintf(`problem = { formula = "sum(i in 1..n-1, 100*(x[i+1] - x[i]^2)^2 + (1 - x[i])^2)", dim = %d }`, n+1)
		}),
		sized("Python command", 500, "variable", func(b *harness, n int) string { return b.formatPythonProblem(n + 1) }),
		sized("logistic, 20 features", 20_000, "row", func(b *harness, n int) string {
			return fmt.Sprintf(`problem = { logistic = %q, l2 = 1e-4 }`, b.writeLabelledData(n, 20, 0.9))
		}),
		sized("fit, 3 parameters", 20_000, "row", func(b *harness, n int) string {
			return fmt.Sprintf(`problem = { fit = "1 / (1 + exp(a + b*x1 + c*x2))", data = %q }`, b.writeLabelledData(n, 2, 0)) +
				"\ninitial_points = [[1, 1, 1]]"
		}),
	}
}

// measureUserObjectives compares each way to define Rosenbrock's function with the built-in.
func (b *harness) measureUserObjectives() {
	grid := b.writeFile("throughput.toml", b.newThroughputGrid().String())
	measurements := b.measureInterleaved(b.newSweepCommand(grid, "builtin.db"),
		b.newSweepCommand(grid, "formula.db", "-set", rosenbrockFormula), b.runThroughAPI(b.newSweepCommand(grid, "function.db", "-set", goFunction)))
	builtin, formula, function := measurements[0], measurements[1], measurements[2]
	t := &table{headings: "throughput workload on | trials | " + measurementHeadings + " | times the built-in's | target"}
	t.addRow("the built-in", b.queryNumber("builtin.db", countTrials), builtin, "", "")
	t.addRow("a formula", b.queryNumber("formula.db", countTrials), formula, formula.getWallRatio(builtin), formatUpperBound(formula.getWallRatio(builtin), 2))
	t.addRow("a Go function, through the API", b.queryNumber("function.db", countTrials), function, function.getWallRatio(builtin), "")
	b.printTable(t)

	steps := b.scaleCount(100)
	c := b.measureInterleaved(b.newSweepCommand(grid, "command.db", "-set", b.formatPythonProblem(2), "-set", fmt.Sprint("max_steps=", steps)))[0]
	requested := b.queryNumber("command.db", "SELECT sum(f_evals + g_evals) FROM runs")
	computed := math.NaN()
	if count := regexp.MustCompile(`([\d,]+) computed`).FindStringSubmatch(c.outputs[0]); count != nil {
		computed = b.parseNumber(strings.ReplaceAll(count[1], ",", ""))
	}
	t = &table{headings: "throughput workload on | " + measurementHeadings + " | evaluations requested | computed | fraction | target"}
	t.addRow(fmt.Sprintf("a Python command, %d steps", steps), c, requested, computed, computed/requested, formatUpperBound(computed/requested, 0.5))
	b.printTable(t)
}
