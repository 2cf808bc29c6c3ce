package store_test

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"path/filepath"
	"testing"

	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// A syntheticRun is stored without a solver, so that a test knows the expected rows.
type syntheticRun struct {
	problem     string
	differenced bool
	revision    string
	setting     map[string]any
	depth       record.Depth
	steps       []record.Step
	result      *record.Result // optional
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// writeSweeps writes each list of runs as a sweep.
func writeSweeps(t *testing.T, sweeps ...[]syntheticRun) *store.Reader {
	t.Helper()
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "synthetic.db")
	w := must(store.Create(ctx, path, store.WriterOptions{}))
	for i, runs := range sweeps {
		sweep := &store.Sweep{Fingerprint: []byte{byte(i)}, Name: fmt.Sprint("s", i), Cells: int64(len(runs))}
		must(0, w.BeginSweep(ctx, sweep, nil, nil))
		var entries []*store.Entry
		for cell, run := range runs {
			entries = append(entries, run.buildEntry(w, int64(cell)))
		}
		must(0, w.WriteRuns(ctx, sweep, entries, false))
	}
	must(0, w.Close())
	r := must(store.Open(ctx, path))
	t.Cleanup(func() { r.Close() })
	return r
}

func (m syntheticRun) buildSpec() record.RunSpec {
	setting := &record.Setting{Key: fmt.Sprint(m.setting), Solver: "builtin"}
	for id := range record.ParameterCount {
		switch value := m.setting[id.String()].(type) {
		case string:
			setting.SetValue(id, record.Value{Word: value})
		case float64:
			setting.SetValue(id, record.Value{Number: value})
		}
	}
	name := "p" + m.problem
	start := &record.Start{Key: name, Point: []float64{-1.2, 1e-300},
		Problem: &record.Problem{Key: name, Name: name, Dim: 2, Differenced: m.differenced, Revision: m.revision}}
	return record.RunSpec{Start: start, Setting: setting, Depth: m.depth}
}

func (m syntheticRun) buildEntry(w *store.Writer, cell int64) *store.Entry {
	recorder, spec := w.NewRunRecorder(), m.buildSpec()
	if sink := recorder.BeginRun(spec); sink != nil {
		for i := range m.steps {
			sink.RecordStep(&m.steps[i])
		}
	}
	result := cmp.Or(m.result, &record.Result{Outcome: record.Stalled, Steps: len(m.steps), Trials: 8, Rejected: 2,
		HasDecreaseTest: true, FStart: 3, FFinal: math.NaN(), X: []float64{0.1, math.Inf(1)}})
	return must(recorder.EndRun(cell, spec, result))
}

// collectRows returns the values of a stream, and panics on an error.
func collectRows[T any](stream iter.Seq2[T, error]) (values []T) {
	for value, err := range stream {
		values = append(values, must(value, err))
	}
	return values
}

// writeTwoSweeps has runs 1 to 3 in sweep 1, and 2 and 5 in sweep 2.
func writeTwoSweeps(t *testing.T) *store.Reader {
	run := func(problem, search string, rho, xtol any) syntheticRun {
		return syntheticRun{problem: problem, differenced: problem == "d",
			setting: map[string]any{"method": "bfgs", "search": search, "rho": rho, "xtol": xtol, "gradient": "exact"}}
	}
	return writeSweeps(t,
		[]syntheticRun{run("a", "armijo", 0.5, nil), run("a", "armijo", 0.5, 1e-3), run("a", "golden", nil, nil)},
		[]syntheticRun{run("a", "armijo", 0.5, 1e-3), run("d", "armijo", 0.8, 1e-3)})
}
