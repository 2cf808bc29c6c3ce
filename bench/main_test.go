package main

import (
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

func TestRecordSuite(t *testing.T) {
	// A second suite, which shares the build, uses a baseline that records nothing.
	idle := suite{name: "idle", run: func(b *harness) {
		if b.failures != nil {
			t.Errorf("with the real baseline: %v", b.failures)
		}
		b.baseline = b.writeFile("idle.py", "import sqlite3, sys; sqlite3.connect(sys.argv[2]).execute('CREATE TABLE trials (f)')")
		runRecordSuite(b)
	}}
	var out strings.Builder
	o := options{repeat: 1, scale: 0.01, python: fixture.RequireProgram(t, "python3")}
	if err := runSuites(t.Context(), o, []suite{suites[0], idle}, &out); err == nil {
		t.Error("a baseline that records nothing passed")
	}
	for _, expected := range []string{
		"| throughput | stepsweep | ",
		"| throughput | 192 | ", // 4 × 3 × 2 × 8 runs
		"| one-step runs | 1,000 | ",
		"**Failed:** throughput: our trials and Python's",
	} {
		if !strings.Contains(out.String(), expected) {
			t.Errorf("no %q in:\n%s", expected, &out)
		}
	}
}
