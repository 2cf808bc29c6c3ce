// Logistic times reading a table, and fitting it down to a given loss. It prints one JSON object,
// with times in seconds.
package main

import (
	"context"
	"encoding/json/v2"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"time"

	"github.com/stepsweep/stepsweep/backend/builtin"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/problems/dataset"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver"
)

func main() {
	path := flag.String("data", "", "a CSV `FILE` whose last column is the label")
	l2 := flag.Float64("l2", 0, "the penalty")
	loss := flag.Float64("loss", 0, "the loss to reach")
	flag.Parse()
	if err := printTimings(*path, *l2, *loss); err != nil {
		log.Fatal(err)
	}
}

// printTimings times the default method and search up to the first step at or below loss.
func printTimings(path string, l2, loss float64) error {
	read, err := measureWarmTime(func() error {
		_, err := dataset.ReadTable(path)
		return err
	})
	if err != nil {
		return err
	}
	p, err := new(problems.Loader).Build(problems.Spec{Kind: "logistic", Logistic: path, L2: l2})
	if err != nil {
		return err
	}
	var progress lossTarget
	backend := builtin.NewSolver()
	config := backend.NewConfig(backend.NewSetting(builtin.Values{"gtol": 0}))
	fit, err := measureWarmTime(func() error {
		objective, err := p.Open()
		if err != nil {
			return err
		}
		ctx, stop := context.WithCancel(context.Background())
		defer stop()
		progress = lossTarget{loss: loss, reached: stop}
		solver.Minimize(ctx, p, objective, p.Start, &config, &progress)
		return nil
	})
	if err != nil {
		return err
	}
	if !(progress.last <= loss) {
		return fmt.Errorf("the loss stopped at %v, above %v", progress.last, loss)
	}
	return json.MarshalWrite(os.Stdout, map[string]any{"read": read, "fit": fit, "loss": progress.last, "steps": progress.steps})
}

// A lossTarget ends a run once its loss is low enough.
type lossTarget struct {
	loss, last float64
	steps      int
	reached    func()
}

func (g *lossTarget) RecordStep(step *record.Step) {
	g.steps++
	if g.last = step.F; g.last <= g.loss {
		g.reached()
	}
}

// measureWarmTime measures the second of two calls.
func measureWarmTime(work func() error) (seconds float64, err error) {
	if err := work(); err != nil {
		return 0, err
	}
	runtime.GC()
	start := time.Now()
	err = work()
	return time.Since(start).Seconds(), err
}
