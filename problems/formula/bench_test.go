package formula

import (
	"fmt"
	"math"
	"slices"
	"testing"

	oracles "gonum.org/v1/gonum/optimize/functions"
)

func benchmarkModel(b *testing.B, m *Model, inGo func(x vector) float64) {
	e, x, g := m.NewEvaluator(), slices.Repeat(vector{0.5}, m.Dim), make(vector, m.Dim)
	for _, c := range []struct {
		name string
		run  func()
	}{
		{"go", func() { inGo(x) }},
		{"value", func() { e.Value(x) }},
		{"gradient", func() { e.Gradient(g, x) }},
		{"product", func() { e.HessianProduct(g, x, x) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			c.run()
			for b.Loop() {
				c.run()
			}
		})
	}
}

func BenchmarkRosenbrock(b *testing.B) {
	benchmarkModel(b, mustScalar(b, rosenbrock, Options{}), func(x vector) float64 {
		return 100*(x[1]-x[0]*x[0])*(x[1]-x[0]*x[0]) + (1-x[0])*(1-x[0])
	})
}

func BenchmarkLongSum(b *testing.B) {
	benchmarkModel(b, mustScalar(b, chainedRosenbrock, Options{Dim: 100_000}), oracles.ExtendedRosenbrock{}.Func)
}

func BenchmarkLongSumGradientInGo(b *testing.B) {
	x, g := slices.Repeat(vector{0.5}, 100_000), make(vector, 100_000)
	for b.Loop() {
		oracles.ExtendedRosenbrock{}.Grad(g, x)
	}
}

func BenchmarkFit(b *testing.B) {
	for _, rows := range []int{14, 100_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			m := mustFit(b, "b1*(1-exp(-b2*x))", formatDecayTable(rows), "", Options{})
			benchmarkModel(b, m, func(p vector) (rss float64) {
				for i, x := range m.data[0] {
					r := p[0]*(1-math.Exp(-p[1]*x)) - m.data[1][i]
					rss += r * r
				}
				return rss
			})
		})
	}
}

// BenchmarkBuild times everything up to the first gradient.
func BenchmarkBuild(b *testing.B) {
	for _, dim := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(dim), func(b *testing.B) {
			b.ReportAllocs()
			x, g := make(vector, dim), make(vector, dim)
			for b.Loop() {
				mustScalar(b, chainedRosenbrock, Options{Dim: dim}).NewEvaluator().Gradient(g, x)
			}
		})
	}
}
