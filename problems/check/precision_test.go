package check

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/problems"
)

func TestPrecisionIsIdentified(t *testing.T) {
	printFloat32 := func(f float64) float64 {
		f, _ = strconv.ParseFloat(strconv.FormatFloat(roundToFloat32(f), 'g', -1, 32), 64)
		return f
	}
	for _, c := range []struct {
		expected string
		round    func(float64) float64
	}{
		{"float64", func(f float64) float64 { return f }},
		{"float64", newFormatRounder("%.15g")},
		{"float32", roundToFloat32},
		{"float32", printFloat32},
		{"6 significant digits", newFormatRounder("%.6g")},
		{"10 significant digits", newFormatRounder("%.10g")},
		{"4 decimals", newFormatRounder("%.4f")},
		{"6 decimals", newFormatRounder("%f")},
		{"0 decimals", math.Round},
	} {
		for _, x := range sampleStarts(rand.New(rand.NewPCG(3, 3)), 2, 10) {
			findings := function(evaluateRosenbrock).mapValue(c.round).runChecks(t, x)
			if actual := findings.Precision.Describe(); actual != c.expected {
				t.Errorf("from %v: %s, expected %s", x, actual, c.expected)
			}
		}
	}
}

func TestCopiesThatShareAFileAreNotConcurrent(t *testing.T) {
	// One overlap in all the rounds suffices, so the length of the sleep is not critical.
	const wrapper = `import json, os, sys, time
for line in sys.stdin:
    with open(NAME, "w") as file: file.write(repr(json.loads(line)["x"][0]))
    time.sleep(0.01)
    print(json.dumps({"f": float(open(NAME).read()) ** 2}), flush=True)
`
	python := fixture.RequireProgram(t, "python3")
	for name, expected := range map[string]bool{`"input.txt"`: true, `"input%d.txt" % __import__("os").getpid()`: false} {
		directory := t.TempDir()
		if err := os.WriteFile(filepath.Join(directory, "f.py"), []byte("NAME = "+name+"\n"+wrapper), 0o644); err != nil {
			t.Fatal(err)
		}
		p, err := (&problems.Loader{Directory: directory}).Build(problems.Spec{Kind: "command", Dim: 1, Command: []string{python, "f.py"}})
		if err != nil {
			t.Fatal(err)
		}
		var findings Findings
		if CheckConcurrency(t.Context(), p, []float64{3}, time.Minute, &findings); findings.NotConcurrent != expected || findings.Nondeterministic {
			t.Errorf("file name %s: %+v", name, findings)
		}
	}
}

func TestCopyThatNeverRepliesIsNotConcurrent(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for a timeout")
	}
	var openCount int
	p := &problems.Problem{Dim: 1, Start: []float64{3}, Open: func() (*problems.Objective, error) {
		openCount++
		var ctx context.Context
		isSecond := openCount == 2
		return &problems.Objective{
			BeginRun: func(runContext context.Context) { ctx = runContext },
			Value: func(x []float64) float64 {
				if isSecond {
					<-ctx.Done()
					panic(ctx.Err())
				}
				return x[0] * x[0]
			},
		}, nil
	}}
	var findings Findings
	if CheckConcurrency(t.Context(), p, p.Start, 0, &findings); !findings.NotConcurrent {
		t.Errorf("%+v", findings)
	}
}

func TestNoisyReferenceValueIsNotInterference(t *testing.T) {
	var callCount atomic.Int32
	p := &problems.Problem{Dim: 1, Start: []float64{3}, Open: func() (*problems.Objective, error) {
		return &problems.Objective{Value: func(x []float64) float64 {
			if callCount.Add(1) == 1 {
				return x[0]*x[0] + 1e-3
			}
			return x[0] * x[0]
		}}, nil
	}}
	var findings Findings
	if CheckConcurrency(t.Context(), p, p.Start, 0, &findings); findings.NotConcurrent || !findings.Nondeterministic {
		t.Errorf("%+v", findings)
	}
}
