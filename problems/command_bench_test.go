package problems

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

// BenchmarkCommand times one gradient request to a Python program that returns x, in both wire forms.
func BenchmarkCommand(b *testing.B) {
	directory := writeDirectory(b, map[string]string{
		"text.py":   "import json, sys\nfor line in sys.stdin:\n    print(json.dumps({'f': 1, 'g': json.loads(line)['x']}))",
		"binary.py": "import stepsweep\nstepsweep.serve_objective(lambda x: 1.0, lambda x: x)",
	})
	for _, dim := range []int{1000, 100_000} {
		for _, script := range []string{"text.py", "binary.py"} {
			b.Run(fmt.Sprint(script, "/", dim), func(b *testing.B) {
				p, err := (&Loader{Directory: directory}).Build(Spec{Kind: "command", Dim: dim, Command: []string{fixture.RequirePythonModules(b, "numpy"), script}})
				if err != nil {
					b.Fatal(err)
				}
				o, _ := p.Open()
				defer o.Close()
				x, g := floats.Span(make([]float64, dim), -math.E, math.Pi), make([]float64, dim)
				o.Gradient(g, x) // starts the process
				var durations []time.Duration
				for b.Loop() {
					start := time.Now()
					o.Gradient(g, x)
					durations = append(durations, time.Since(start))
				}
				slices.Sort(durations)
				b.ReportMetric(float64(durations[len(durations)/2]), "median-ns/op")
			})
		}
	}
}
