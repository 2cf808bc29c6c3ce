// Function is sweep through the Go API, with a Go function that a grid can name as "function".
package main

import (
	"context"
	"flag"
	"log"

	"github.com/stepsweep/stepsweep/experiment"
)

var rosenbrock = experiment.Function{
	Name:  "function",
	Start: []float64{-1.2, 1},
	Value: func(x []float64) float64 {
		residual, offset := x[1]-x[0]*x[0], 1-x[0]
		return 100*residual*residual + offset*offset
	},
	Gradient: func(g, x []float64) {
		residual := x[1] - x[0]*x[0]
		g[0], g[1] = -400*x[0]*residual-2*(1-x[0]), 200*residual
	},
}

func main() {
	sweep := experiment.Sweep{Functions: []experiment.Function{rosenbrock}}
	flag.StringVar(&sweep.GridFile, "grid", "", "the grid `FILE`")
	flag.StringVar(&sweep.DB, "db", "", "the database `FILE`")
	flag.Func("set", "override a key of the grid: `KEY=VALUE`", func(pair string) error {
		sweep.Set = append(sweep.Set, pair)
		return nil
	})
	flag.Parse()
	if _, err := experiment.Run(context.Background(), sweep); err != nil {
		log.Fatal(err)
	}
}
