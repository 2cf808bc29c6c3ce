package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A harness runs programs in a suite's directory. A failure is recorded and makes its
// measurements NaN, so that the other rows are still measured.
type harness struct {
	options
	ctx             context.Context
	out             io.Writer
	rootDirectory   string // the repository
	binaryDirectory string // the programs built from it
	workDirectory   string
	failures        []error
}

// checkError records a non-nil error, and reports whether err is nil.
func (b *harness) checkError(err error) bool {
	if err != nil && b.ctx.Err() == nil && !slices.ContainsFunc(b.failures, func(e error) bool { return e.Error() == err.Error() }) {
		b.failures = append(b.failures, err)
		reason, _, _ := strings.Cut(err.Error(), "\n")
		b.printParagraph("**Failed:** %s", reason)
	}
	return err == nil
}

// requireEqual fails unless two sides did the same amount of work.
func (b *harness) requireEqual(what string, ours, theirs float64) {
	if ours != theirs {
		b.checkError(fmt.Errorf("%s: %.0f against %.0f", what, ours, theirs))
	}
}

func (b *harness) scaleCount(n int) int { return max(1, int(math.Round(float64(n)*b.scale))) }

// A command is a command line to measure.
type command struct {
	args          []string
	outputPath    string // a file or directory, removed before each repetition
	initialFile   string // copied to outputPath before each repetition
	captureStdout bool
}

// A measurement holds the resources that a command used.
type measurement struct {
	wall, cpu  seconds
	peakMemory byteCount
	outputs    []string // the stdout of each repetition
}

// measureInterleaved alternates between the commands, so that load changes affect all equally,
// and returns the medians. The files of the last repetition are kept.
func (b *harness) measureInterleaved(commands ...command) []measurement {
	samples := make([][]measurement, len(commands))
	for range b.repeat {
		for i, j := range commands {
			samples[i] = append(samples[i], b.measureOnce(j))
		}
	}
	measurements := make([]measurement, len(commands))
	for i, all := range samples {
		measurements[i] = measurement{
			wall:       computeMedian(all, func(c measurement) seconds { return c.wall }),
			cpu:        computeMedian(all, func(c measurement) seconds { return c.cpu }),
			peakMemory: computeMedian(all, func(c measurement) byteCount { return c.peakMemory }),
		}
		for _, c := range all {
			measurements[i].outputs = append(measurements[i].outputs, c.outputs...)
		}
	}
	return measurements
}

// computeMedian returns NaN if any value is NaN or there are no values.
func computeMedian[T any, F ~float64](of []T, figure func(T) F) F {
	var values []F
	for _, v := range of {
		values = append(values, figure(v))
	}
	slices.Sort(values) // NaN comes first
	if len(values) == 0 || math.IsNaN(float64(values[0])) {
		return F(math.NaN())
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (b *harness) measureOnce(j command) measurement {
	if j.outputPath != "" {
		b.removePath(j.outputPath)
	}
	if j.initialFile != "" {
		b.checkError(copyFile(b.getPath(j.outputPath), b.getPath(j.initialFile)))
	}
	var stdout, stderr bytes.Buffer
	cmd := b.newProcess(j.args)
	if cmd.Stderr = &stderr; j.captureStdout {
		cmd.Stdout = &stdout
	}
	startTime := time.Now()
	if err := cmd.Run(); err != nil {
		b.checkError(fmt.Errorf("%s %s: %w\n%s", filepath.Base(j.args[0]), strings.Join(j.args[1:], " "), err, &stderr))
		nan := math.NaN()
		return measurement{seconds(nan), seconds(nan), byteCount(nan), []string{""}}
	}
	wall, state := time.Since(startTime), cmd.ProcessState
	cpu := state.UserTime() + state.SystemTime()
	return measurement{seconds(wall.Seconds()), seconds(cpu.Seconds()), getPeakMemory(state), []string{stdout.String()}}
}

func (b *harness) newProcess(args []string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, args[0], args[1:]...)
	cmd.Dir = b.workDirectory
	cmd.Env = append(cmd.Environ(), "MLFLOW_DISABLE_TELEMETRY=true", "DO_NOT_TRACK=true")
	return cmd
}

// readOutput runs a command without measuring it.
func (b *harness) readOutput(args ...string) string {
	return strings.TrimSpace(b.measureOnce(command{args: args, captureStdout: true}).outputs[0])
}

// buildArguments is the command line of one of the repository's programs.
func (b *harness) buildArguments(program string, args ...string) []string {
	return append([]string{filepath.Join(b.binaryDirectory, program)}, args...)
}

// newSweepCommand returns the command that sweeps a grid file into a new database.
func (b *harness) newSweepCommand(grid, db string, args ...string) command {
	return command{args: append(b.buildArguments("sweep", "-grid", grid, "-db", db), args...), outputPath: db, captureStdout: true}
}

func (b *harness) newInspectCommand(db string, args ...string) command {
	return command{args: append(b.buildArguments("inspect", args...), "-db", db)}
}

func (b *harness) getScriptPath(name string) string {
	return filepath.Join(b.rootDirectory, "bench", "python", name)
}
