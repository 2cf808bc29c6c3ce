// Bench times stepsweep beside its peers, and prints the results as Markdown.
//
//	go run ./bench [flags] [SUITE...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
)

type suite struct {
	name, doc string
	run       func(*harness)
}

// suites lists the benchmarks; the first is the default. A file may append its own in init.
var suites = []suite{
	{"record", "recording, beside hand-written Python", runRecordSuite},
	{"peers", "the same job with Optuna and MLflow; needs both in -python", runPeersSuite},
	{"scale", "millions of runs, resuming and merging; needs 6 GB in $TMPDIR", runScaleSuite},
	{"inspect", "analyses of a million runs, beside the sqlite3 shell, which it needs", runInspectSuite},
	{"export", "exporting trials, beside Python's csv writer", runExportSuite},
	{"logistic", "logistic regression; needs scikit-learn and pandas in -python", runLogisticSuite},
	{"breadth", "every method, search, problem and command, at two sizes", runBreadthSuite},
	{"solver", "the methods, beside gonum/optimize", runSolverSuite},
}

type options struct {
	repeat           int
	scale            float64
	python, baseline string
}

func main() {
	var o options
	flag.IntVar(&o.repeat, "repeat", 3, "take each figure as the median of `N` repetitions")
	flag.Float64Var(&o.scale, "scale", 1, "multiply the size of each workload by `X`")
	flag.StringVar(&o.python, "python", "python3", "the `PATH` of Python, 3.11 or later")
	flag.StringVar(&o.baseline, "baseline", "", "compare with another script `FILE`, run as: FILE GRID.toml OUT.db")
	flag.Usage = printUsage
	flag.Parse()
	selected, err := selectSuites(flag.Args())
	if err == nil && (o.repeat < 1 || !(o.scale > 0)) {
		err = errors.New("-repeat and -scale must be above 0")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := runSuites(ctx, o, selected, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func printUsage() {
	fmt.Fprint(os.Stderr, "Usage: go run ./bench [flags] [SUITE...]\n\nSuites (default record; all runs every one):\n")
	for _, s := range suites {
		fmt.Fprintf(os.Stderr, "  %-10s%s\n", s.name, s.doc)
	}
	fmt.Fprint(os.Stderr, "\nFlags:\n")
	flag.PrintDefaults()
}

func selectSuites(names []string) (selected []suite, err error) {
	if len(names) == 0 {
		return suites[:1], nil
	}
	for _, name := range names {
		if i := slices.IndexFunc(suites, func(s suite) bool { return s.name == name }); i >= 0 {
			selected = append(selected, suites[i])
		} else if name == "all" {
			selected = append(selected, suites...)
		} else {
			return nil, fmt.Errorf("unknown suite %q; -h lists them, and flags come before them", name)
		}
	}
	return selected, nil
}

// runSuites fails if a program or a check did. A missed target is a result, and shows in its table.
func runSuites(ctx context.Context, o options, selected []suite, out io.Writer) error {
	scratch, err := os.MkdirTemp("", "stepsweep-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	b := &harness{options: o, ctx: ctx, out: out}
	if b.binaryDirectory, err = filepath.Abs(scratch); err != nil {
		return err
	}
	if b.buildPrograms(); b.failures != nil {
		return errors.Join(b.failures...)
	}
	b.describeMachine()
	for _, s := range selected {
		b.workDirectory = filepath.Join(b.binaryDirectory, s.name+".work")
		if b.checkError(os.Mkdir(b.workDirectory, 0o755)) {
			s.run(b)
		}
		b.checkError(os.RemoveAll(b.workDirectory))
	}
	return errors.Join(append(b.failures, ctx.Err())...)
}

// buildPrograms builds the programs, and finds the repository and Python.
func (b *harness) buildPrograms() {
	b.rootDirectory = b.readOutput("go", "list", "-m", "-f", "{{.Dir}}")
	// Resolving the executable excludes a version manager's shim from the measurements.
	b.python = b.readOutput(b.python, "-c", "import sys; print(sys.executable)")
	if b.baseline == "" {
		b.baseline = b.getScriptPath("baseline.py")
	}
	var err error
	b.baseline, err = filepath.Abs(b.baseline)
	b.checkError(err)
	b.workDirectory = b.rootDirectory
	b.readOutput("go", "build", "-o", b.binaryDirectory, "./cmd/sweep", "./cmd/inspect", "./bench/function", "./bench/logistic")
}
