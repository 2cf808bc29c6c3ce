package grid

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stepsweep/stepsweep/experiment/executor"
	"github.com/stepsweep/stepsweep/record"
)

func readGrid(text string, overrides ...string) (*Plan, error) {
	return Read(context.Background(), Source{Path: "g.toml", Text: text, Overrides: overrides})
}

func mustRead(t *testing.T, text string, overrides ...string) *Plan {
	t.Helper()
	p, err := readGrid(text, overrides...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func listJobs(p *Plan) []*executor.Job { return slices.Collect(p.ExpandCells(p.IterateCells)) }

// listColumn lists a parameter's value in each cell.
func listColumn(p *Plan, key string) (values []any) {
	for _, job := range listJobs(p) {
		if value, isSet := job.Setting.GetValue(record.ParameterID(slices.Index(record.ParameterKeys[:], key))); isSet {
			values = append(values, value)
		} else {
			values = append(values, nil)
		}
	}
	return values
}

func listStarts(p *Plan) (points [][]float64) {
	for _, cell := range listJobs(p) {
		points = append(points, cell.Start.Point)
	}
	return points
}

func assertEqual(t *testing.T, actual any, expected string) {
	t.Helper()
	if fmt.Sprint(actual) != expected {
		t.Errorf("got %v, expected %s", actual, expected)
	}
}

const rosenbrock = "problem = \"rosenbrock\"\n"
