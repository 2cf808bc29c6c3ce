package main

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// printParagraph writes a paragraph.
func (b *harness) printParagraph(format string, args ...any) {
	if b.ctx.Err() == nil {
		fmt.Fprintf(b.out, format+"\n\n", args...)
	}
}

func (b *harness) describeMachine() {
	cpu := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); model != nil {
		cpu = string(model[1])
	}
	python := b.readOutput(b.python, "-c", "import platform, sqlite3; print(platform.python_version(), 'with SQLite', sqlite3.sqlite_version)")
	b.printParagraph("%s, %d cores; %s; Python %s.",
		cpu, runtime.GOMAXPROCS(0), b.readOutput(b.buildArguments("sweep", "-version")...), python)
	b.printParagraph("Each figure is the median of %d, with the commands interleaved. Times are of whole commands, "+
		"start-up included. Peak memory is that of a command's largest process, and on Linux no less than the benchmark's own.", b.repeat)
	if b.scale != 1 {
		b.printParagraph("**The workloads are scaled by %g, but the targets are those of the full size.**", b.scale)
	}
}

// getModuleVersions names the installed releases of Python packages, or is empty if one is missing.
func (b *harness) getModuleVersions(modules ...string) string {
	const program = "import sys; print(*(f'{m} {__import__(m).__version__}' for m in sys.argv[1:]), sep=', ')"
	text, err := b.newProcess(append([]string{b.python, "-c", program}, modules...)).Output()
	if err != nil {
		b.checkError(fmt.Errorf("%s cannot import %s; give -python one that can", b.python, strings.Join(modules, " and ")))
	}
	return strings.TrimSpace(string(text))
}

// A table is rows of cells under headings. A measurement fills three cells, under measurementHeadings.
type table struct {
	headings string // separated by " | "
	rows     []string
}

const measurementHeadings = "wall | CPU | peak memory"

func (t *table) addRow(cells ...any) {
	fields := make([]string, len(cells))
	for i, cell := range cells {
		if n, ok := cell.(float64); ok {
			cell = formatNumber(n)
		}
		fields[i] = fmt.Sprint(cell)
	}
	t.rows = append(t.rows, strings.Join(fields, " | "))
}

func (b *harness) printTable(t *table) {
	rule := strings.Repeat("--- | ", strings.Count(t.headings, "|")) + "---"
	b.printParagraph("| %s |", strings.Join(slices.Concat([]string{t.headings, rule}, t.rows), " |\n| "))
}

func (c measurement) String() string { return fmt.Sprint(c.wall, " | ", c.cpu, " | ", c.peakMemory) }

// getWallRatio returns the wall time of c divided by that of other.
func (c measurement) getWallRatio(other measurement) float64 { return float64(c.wall / other.wall) }

// getRate returns work per second of wall time.
func (c measurement) getRate(work float64) float64 { return work / float64(c.wall) }

type (
	seconds   float64
	byteCount float64 // bytes
)

const megabyte byteCount = 1e6

func (s seconds) String() string   { return formatWithUnit(float64(s)*1e9, "ns", "µs", "ms", "s") }
func (s byteCount) String() string { return formatWithUnit(float64(s), "B", "kB", "MB", "GB") }

// formatWithUnit formats x in the largest unit that keeps it at least 1; units differ by a factor of 1000.
func formatWithUnit(x float64, units ...string) string {
	if math.IsNaN(x) {
		return formatNumber(x)
	}
	for x >= 1000 && len(units) > 1 {
		x, units = x/1000, units[1:]
	}
	return formatNumber(x) + " " + units[0]
}

// formatNumber keeps three significant digits, or all integer digits.
func formatNumber(x float64) string {
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return "n/a"
	case x >= 100:
		return humanize.Comma(int64(math.Round(x)))
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

func formatLowerBound[F ~float64](actual, target F) string {
	return formatTarget("≥", target, actual >= target)
}
func formatUpperBound[F ~float64](actual, target F) string {
	return formatTarget("≤", target, actual <= target)
}

func formatTarget(relation string, target any, met bool) string {
	if met {
		return fmt.Sprint(relation, " ", target, ", met")
	}
	return fmt.Sprint(relation, " ", target, ", **missed**")
}
