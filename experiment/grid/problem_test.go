package grid

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestListAxesDescribesProblemAxes(t *testing.T) {
	p := mustRead(t, `problem = ["beale", "wood", { builtin = "quadratic", dim = [2, 3], condition = [10, 100] },
		{ formula = "a*w^2 + h^2", constants = { a = [1, 2] }, name = "bowl" }]`)
	assertEqual(t, p.ListAxes()[0][:3], "[{problem quadratic with dim = 2, 3; condition = 10, 100 false} "+
		"{problem bowl with a = 1, 2; variables h, w false} {problem beale, wood false}]")
}

func TestConditionIsAColumn(t *testing.T) {
	var rows []string
	for _, p := range mustRead(t, `problem = ["quadratic", { builtin = "quadratic", condition = [10, 100] }]`).Problems {
		rows = append(rows, fmt.Sprint(p.Row.Name, "=", *p.Row.Condition))
	}
	assertEqual(t, rows, "[quadratic=100 quadratic=10]")
}

func TestStartColumnsMatchVariableNames(t *testing.T) {
	directory := t.TempDir()
	if err := os.WriteFile(filepath.Join(directory, "starts.csv"), []byte("k,c,a\n1,2,3\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	p, err := Read(context.Background(), Source{Directory: directory, Text: `initial_points = { file = "starts.csv" }
		problem = [{ formula = "k^2 + a^2" }, { formula = "a^2 + c^2 + k^2" }, "helical-valley"]`})
	if err != nil {
		t.Fatal(err)
	}
	assertEqual(t, listStarts(p), "[[3 1] [3 2 1] [1 2 3]]")
}

func TestPlanDoesNotRetainExpandedSums(t *testing.T) {
	const values, dim = 20, 10_000
	measureHeapBytes := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := measureHeapBytes()
	p := mustRead(t, fmt.Sprintf(`problem = { formula = "sum(i in 1..n, a*(x[i]^2 - i)^2)", dim = %d, `+
		`constants = { a = { from = 1, to = %d, step = 1 } } }`, dim, values))
	if kept := (measureHeapBytes() - before) / (values * dim); kept > 16 {
		t.Errorf("the plan keeps %d bytes a variable, and a start takes 8", kept)
	}
	objective, err := p.Problems[1].Open()
	if err != nil {
		t.Fatal(err)
	}
	if actual, expected := objective.Value(make([]float64, dim)), 2.0*dim*(dim+1)*(2*dim+1)/6; actual != expected {
		t.Errorf("f(0) = %v, expected %v", actual, expected)
	}
}
