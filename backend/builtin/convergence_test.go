package builtin

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/gocarina/gocsv"
	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver/linesearch"
)

// knownMinima lists objectives with a start and the minimizer, each derived by hand.
var knownMinima = []struct {
	formula          string
	start, minimizer []float64
}{
	{"100*(y-x^2)^2 + (1-x)^2", []float64{-1.2, 1}, []float64{1, 1}},
	{"(x-0.4)^2", []float64{0}, []float64{0.4}},
	{"(x^2-2)^2", []float64{1}, []float64{math.Sqrt2}},
	{"5 + (x-3)^2 + 10*(y+2)^2 + x*y + 2*x - 3*y", []float64{0, 0}, []float64{3, -2}},
	{"x^2 - 6*x + 2*y^2 + 4*y", []float64{0, 0}, []float64{3, -1}},
	{"5*x^2 - log(x)", []float64{2}, []float64{math.Sqrt(0.1)}},
	{"exp(x-2) + exp(2-x) + (y-1)^2", []float64{60, 3}, []float64{2, 1}},
	{"sqrt(1 + (x-7)^2) + sqrt(1 + (y+4)^2)", []float64{100, 3}, []float64{7, -4}},
	{"(x-1)^4", []float64{1e7}, []float64{1}},
	{"(x-4)^2 + 3*(y+1)^2", []float64{4, -1}, []float64{4, -1}},
	{"1 + (x^2-2)^2", []float64{math.Sqrt2}, []float64{math.Sqrt2}},
}

func TestOutcomeAndMinimizerAreIndependentOfUnits(t *testing.T) {
	for _, c := range knownMinima {
		for level, transform := range derivativeLevels {
			p := transformProblem(buildFormula(t, c.formula, c.start...), transform)
			if level == "value" && c.start[0] == 1e7 {
				p.Start = []float64{1e3} // from 1e7, difference steps stay too long for a singular minimum
			}
			for _, method := range allMethods {
				if unscaled := runProblem(t, p, Values{"method": method}); !slices.Contains(fastMethods, method) && unscaled.Steps > 300 {
					continue
				}
				for _, factors := range [][2]float64{{1, 1}, {1e-12, 1}, {1e12, 1}, {1, 1e-12}, {1, 1e12}, {1e-8, 1e6}, {3e-5, 1e-9}, {1e12, 1e-12}} {
					r := runProblem(t, rescaleProblem(p, factors[0], factors[1]), Values{"method": method})
					if r.Outcome != record.Converged || r.RemainingDecrease != 0 ||
						!slices.EqualFunc(r.X, c.minimizer, func(x, expected float64) bool { return isClose(x/factors[1], expected, 5e-5) }) {
						t.Errorf("%s with %s on %s, f and x scaled by %v: %v", method, level, c.formula, factors, r)
					}
				}
			}
		}
	}
}

func TestEverySearchIsIndependentOfUnits(t *testing.T) {
	for _, c := range knownMinima[:6] {
		p := buildFormula(t, c.formula, c.start...)
		for _, rule := range linesearch.Rules {
			for _, method := range allMethods {
				values := Values{"method": method, "search": rule.Name}
				if unscaled := runProblem(t, p, values); rule.Constant || unscaled.Outcome != record.Converged || unscaled.Steps > 300 {
					continue
				}
				for _, factors := range [][2]float64{{1e-12, 1}, {1e12, 1}, {1, 1e-12}, {1, 1e12}} {
					r := runProblem(t, rescaleProblem(p, factors[0], factors[1]), values)
					if r.Outcome != record.Converged || !isClose(r.X[0]/factors[1], c.minimizer[0], 5e-5) {
						t.Errorf("%v on %s, f and x scaled by %v: %v", values, c.formula, factors, r)
					}
				}
			}
		}
	}
}

func TestMinimizersAtZeroAndValleysConverge(t *testing.T) {
	for formula, start := range map[string][]float64{
		"x^2 + 10*y^2": {3, 1}, "x^4": {2}, "x^4 + y^2": {2, 1}, "1 + x^4": {2}, "x^6": {0}, "(x-1)^2 + y^2 + x*y - y": {3, 0},
		"exp(x) - 1 - x": {1}, "1 - cos(x)": {1}, "(x*y-6)^2": {1, 1}, "1 + (x*y-6)^2": {1, 1}, "(x+y-2)^2": {5, 1},
		"(x^2+y^2-1)^2": {2, 1}, "(x-1)^2 + 0*y": {3, 3}, "max(0, x)^2 + (y-1)^2": {-5, 3}, "x^2 - 2e3*x + 1e6": {0},
		"(a-2)^2 + b^2 + (b*exp(-k))^2": {1, 1, 1}, "1 + (a-2)^2 + b^2*(2 + sin(k))": {1, 1, 1},
		"x^2*y^2": {0, 0}, "max(0, 1-x) + max(0, 1-y)": {-3, 0}, "20 + x^2 + y^2 - 10*cos(2*pi*x) - 10*cos(2*pi*y)": {0.1, -0.2},
	} {
		for level, transform := range derivativeLevels {
			p := transformProblem(buildFormula(t, formula, start...), transform)
			for _, method := range fastMethods {
				for _, factors := range [][2]float64{{1, 1}, {1e-12, 1e9}, {1e12, 1e-9}} {
					r := runProblem(t, rescaleProblem(p, factors[0], factors[1]), Values{"method": method})
					if f := r.FFinal / factors[0]; r.Outcome != record.Converged || math.Abs(f-math.Round(f)) > 1e-8 {
						t.Errorf("%s with %s on %s, scaled by %v: %v", method, level, formula, factors, r)
					}
				}
			}
		}
	}
}

func TestStationaryPointsThatAreNoMinima(t *testing.T) {
	for _, c := range []struct {
		formula   string
		start     []float64
		reason    record.StopReason
		variables string
	}{
		{"(x^2-4)^2 + (y-1)^2", []float64{0, 0}, record.StopSaddle, "x"},
		{"(x^2-1)^2 + (y^2-1)^2", []float64{0, 0}, record.StopMaximum, "x, y"},
		{"(x*y-6)^2", []float64{0, 0}, record.StopSaddle, "x, y"},
		{"(x*y*z-6)^2", []float64{0, 0, 0}, record.StopSaddle, "x, y, z"},
		{"x^2 - y^2", []float64{1, 0}, record.StopSaddle, "y"},
		{"cos(x)", []float64{0}, record.StopMaximum, "x"},
		{"x^3", []float64{0}, record.StopSaddle, "x"},
		{"x^6 - x^4", []float64{0}, record.StopMaximum, "x"},
		{"((x-5)^2-1)^2 + y^2", []float64{5, 0}, record.StopSaddle, "x"},
		{"(y-1)^2 - exp(-x^2)", []float64{40, 0}, record.StopPlateau, "x"},
		{"(2 - exp(-x))^2", []float64{900}, record.StopPlateau, "x"},
		{"1 + exp(-x)", []float64{900}, record.StopPlateau, "x"},
	} {
		for level, transform := range derivativeLevels {
			p := buildFormula(t, c.formula, c.start...)
			stationaryF := runProblem(t, p, nil).FFinal
			for _, method := range allMethods {
				for _, gtol := range []any{nil, 1e-6} {
					r := runProblem(t, transformProblem(p, transform), Values{"method": method, "gtol": gtol})
					if level == "value" && r.FFinal < stationaryF-0.1 {
						continue // the error of the differences broke the symmetry
					}
					if r.Outcome != record.NotMinimum || r.StopReason != c.reason || r.SuspectVariables != c.variables {
						t.Errorf("%s with %s and gtol %v on %s: %v", method, level, gtol, c.formula, r)
					}
				}
			}
			for _, factors := range [][2]float64{{1e-12, 1}, {1e12, 1}, {1, 1e-12}, {1, 1e12}} {
				r := runProblem(t, rescaleProblem(transformProblem(p, transform), factors[0], factors[1]), nil)
				if r.Outcome != record.NotMinimum && !(level == "value" && r.FFinal/factors[0] < stationaryF-0.1) {
					t.Errorf("%s of %s, scaled by %v: %v", level, c.formula, factors, r)
				}
			}
		}
	}
}

func TestObjectivesWithoutMinimumNeverConverge(t *testing.T) {
	for formula, start := range map[string][]float64{
		"-log(1+x)": {0}, "y^2 - 3*x": {0, 0}, "-sqrt(x)": {1}, "(x-1)^3 + y^2": {2, 1}, "1 + x^3": {1}, "(sqrt(x)^2-1)^2 - 2*x^2": {0},
		"exp(-x)": {0}, "1 + exp(-x)": {0}, "log(1 + exp(-x))": {0}, "atan(x)": {0}, "tanh(x) + y^2": {0, 1}, "log(x^2 + y^2)": {1, 2},
		"(x-y)^2 + 1e-9*(x+y)": {1, 0}, "(x-y)^2 - 1e-9*(x+y)^2": {1, -1},
	} {
		for level, transform := range derivativeLevels {
			for _, method := range allMethods {
				if r := runProblem(t, transformProblem(buildFormula(t, formula, start...), transform), Values{"method": method}); r.Outcome == record.Converged {
					t.Errorf("%s with %s on %s: %v", method, level, formula, r)
				}
			}
		}
	}
}

func TestSaddlesWithCurvedDescent(t *testing.T) {
	for _, formula := range []string{"(y-x^2)*(y-2*x^2)", "x^2*y + y^2"} {
		if r := runProblem(t, buildFormula(t, formula, 0, 0), nil); r.StopReason != record.StopSaddle {
			t.Errorf("%s: %v", formula, r)
		}
	}
}

func TestTailOfAPeakIsAPlateau(t *testing.T) {
	p := buildFormula(t, "(z-1)^2 + 1 - exp(-(x-300)^2 - (y-200)^2)", 290, 190, 0)
	if r := runProblem(t, p, nil); r.StopReason != record.StopPlateau || r.SuspectVariables != "x, y" {
		t.Errorf("%v", r)
	}
}

func TestFitsThatEndOnAPlateau(t *testing.T) {
	for model, data := range map[string]string{
		"c + a*exp(-((t-m)/s)^2)": "t,y\n200,3\n205,20\n210,53\n215,21\n220,3\n225,4\n",
		"a*exp(-t/u)":             "t,y\n1e-9,17e-13\n4e-9,11e-13\n9e-9,6e-13\n16e-9,2e-13\n",
	} {
		path := filepath.Join(t.TempDir(), "data.csv")
		if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		p := buildProblem(t, problems.Spec{Kind: "fit", Fit: model, Data: path})
		// The plateau of each model is the constant fit, whose f exceeds that of a good fit tenfold.
		plateauF := runProblem(t, buildProblem(t, problems.Spec{Kind: "fit", Fit: "c + 0*t", Data: path}), nil).FFinal
		for _, method := range append(slices.Clip(fastMethods), "gauss-newton") {
			for _, residualCount := range []int{p.ResidualCount, 0} { // a program does not declare residuals
				problem := *p
				if problem.ResidualCount = residualCount; residualCount == 0 && method == "gauss-newton" {
					continue
				}
				if r := runProblem(t, &problem, Values{"method": method}); r.Outcome == record.Converged && r.FFinal > plateauF/10 {
					t.Errorf("%s on %s with %d residuals: %v", method, model, residualCount, r)
				}
			}
		}
	}
}

func TestConvexObjectivesAreNeverNotMinimum(t *testing.T) {
	for formula, start := range map[string][]float64{
		"abs(x-1) + abs(y+2)": {3, 3}, "abs(x) + y^2": {3, 3}, "sqrt(x^2 + y^2)": {1, 2}, "max(x^2, (x-2)^2) + y^2": {3, 3},
		"(x-1)^2 + (y-1)^2": {1e-30, 1e-200}, "(1e6*x-1)^2 + (1e-6*y-1)^2": {0, 0}, "exp(x) + exp(-x) + exp(y) - y": {62, -30},
	} {
		for level, transform := range derivativeLevels {
			for _, method := range allMethods {
				if r := runProblem(t, transformProblem(buildFormula(t, formula, start...), transform), Values{"method": method}); r.Outcome == record.NotMinimum {
					t.Errorf("%s with %s on %s: %v", method, level, formula, r)
				}
			}
		}
	}
}

func TestWrongGradientAtZeroIsAContradiction(t *testing.T) {
	for formula, start := range map[string][]float64{"(x-3)^2": {0}, "10*(x-2)^2 + (y-1)^2": {0, 0}} {
		p := transformProblem(buildFormula(t, formula, start...), func(o *problems.Objective) {
			gradient := o.Gradient
			*o = problems.Objective{Value: o.Value, Gradient: func(g, x []float64) { gradient(g, x); g[0] = -g[0] }}
		})
		p.External = true
		if r := runProblem(t, p, nil); r.Outcome != record.SearchFailed || r.StopReason != record.StopContradiction {
			t.Errorf("%s: %v", formula, r)
		}
	}
}

func TestConvergenceIsAccurateInFAndFarFromTheStart(t *testing.T) {
	for _, c := range []struct {
		formula, level  string
		start           []float64
		minimum, maxGap float64
	}{
		{"(x-1e6)^2 + (y-2e-6)^2 + (x*y-2)^2", "Hessian", []float64{1, 1}, 0, 1e-7},
		{"1e12 + (x-1)^2 + 10*(y-2)^2", "Hessian", []float64{1.001, 2.001}, 1e12, 0},
		{"x^4", "Hessian", []float64{1e7}, 0, 1e-11},
		{"x^4 - 4*x^3 + 6*x^2 - 4*x + 1", "Hessian", []float64{3}, 0, 1e-13},
		{"log(1 + (x-1e6)^2) + log(1 + (y-3)^2)", "gradient", []float64{999_990, 0}, 0, 1e-8},
		{"1e9 + 100*(y-x^2)^2 + (1-x)^2", "value", []float64{-1.2, 1}, 1e9, 1e-3},
	} {
		p := transformProblem(buildFormula(t, c.formula, c.start...), derivativeLevels[c.level])
		for _, method := range []string{"lbfgs", "bfgs", "newton", "cg"} {
			if r := runProblem(t, p, Values{"method": method}); r.Outcome != record.Converged || r.FFinal-c.minimum > c.maxGap {
				t.Errorf("%s on %s: %v", method, c.formula, r)
			}
		}
	}
}

func TestOneBadVariableAmongMany(t *testing.T) {
	for _, c := range []struct {
		term   string
		start  float64
		reason record.StopReason
	}{
		{"1e-3*(x[n]^2-1)^2", 0, record.StopSaddle}, {"x[n]^3", 0, record.StopSaddle},
		{"1 - exp(-x[n]^2)", 9, record.StopPlateau}, {"(2 - exp(-x[n]))^2", 900, record.StopPlateau},
	} {
		spec := problems.Spec{Kind: "formula", Formula: "sum(i in 1..n-1, i*(x[i]-1)^2) + " + c.term, Dim: 80}
		for _, level := range []string{"Hessian", "gradient"} {
			p := transformProblem(buildProblem(t, spec, slices.Repeat([]float64{c.start}, 80)...), derivativeLevels[level])
			if r := runProblem(t, p, nil); r.StopReason != c.reason || r.SuspectVariables != "x[80]" {
				t.Errorf("%s of %s: %v", level, c.term, r)
			}
		}
	}
}

func TestNonsmoothStallIsNotConvergence(t *testing.T) {
	for _, formula := range []string{"10*abs(y-x^2) + (1-x)^2", "10*abs(y-x) + abs(x+y-2)"} {
		for level, transform := range derivativeLevels {
			for _, method := range allMethods {
				r := runProblem(t, transformProblem(buildFormula(t, formula, -1.2, 3), transform), Values{"method": method})
				if r.Outcome == record.Converged && r.FFinal > 1e-4 {
					t.Errorf("%s with %s on %s: %v", method, level, formula, r)
				}
			}
		}
	}
}

func TestEquationsConvergeOnlyAtARoot(t *testing.T) {
	for _, factor := range []string{"1", "1e-12", "1e12"} {
		for _, method := range []string{"newton", "gauss-newton", "bfgs"} {
			solve := func(equation string) testRun {
				return runProblem(t, buildProblem(t, problems.Spec{Kind: "equations", Equations: []string{factor + "*(" + equation + ")"}}, 3), Values{"method": method})
			}
			if r := solve("x^2 - 2"); r.Outcome != record.Converged || !isClose(math.Abs(r.X[0]), math.Sqrt2, 2e-6) {
				t.Errorf("%s at scale %s: %v", method, factor, r)
			}
			if r := solve("(x-1)^2 + 1"); r.Outcome == record.Converged || r.StopReason == record.StopAtMinimum {
				t.Errorf("%s at scale %s without a root: %v", method, factor, r)
			}
		}
	}
}

func TestExplicitGtolIsAbsoluteAndLeavesEvidence(t *testing.T) {
	if r := runProblem(t, buildFormula(t, "(x/1e6-0.4)^2", 0), Values{"gtol": 1e-6}); r.StopReason != record.StopGtol || r.Steps != 0 || !isClose(r.RemainingDecrease, 0.16, 1e-9) {
		t.Errorf("far from the minimum: %v", r)
	}
	if r := runProblem(t, rescaleProblem(buildBuiltin(t, "rosenbrock"), 1e-8, 1), Values{"gtol": 1e-6}); r.Outcome != record.Converged || r.RemainingDecrease == 0 {
		t.Errorf("small f: %v", r)
	}
	if r := runProblem(t, buildFormula(t, "1e12*(x^2-2)^2", 1), Values{"gtol": 1e-6}); r.Outcome != record.Stalled || r.StopReason != record.StopAtMinimum {
		t.Errorf("large f: %v", r)
	}
}

func TestBadScalingIsMeasured(t *testing.T) {
	r := runProblem(t, buildFormula(t, "(1e3*a-1)^2 + (b-2)^2 + (1e-4*c-3)^2", 0, 0, 0), Values{"method": "steepest"})
	if r.Outcome == record.Converged || !isClose(r.ScalingRatio, 1e7, 1e-9) || r.ScalingVariables != "a, c" {
		t.Errorf("%v", r)
	}
}

func TestLargeProblemsHaveBoundedChecks(t *testing.T) {
	const n = 2000
	// Every term is a double well. The saddle start is at the maximum of one of them.
	wells := &problems.Problem{Dim: n, Start: floats.Span(make([]float64, n), 0.7, 1.5), Open: func() (*problems.Objective, error) {
		return &problems.Objective{
			Value: func(x []float64) (f float64) {
				for _, xi := range x {
					f += (xi*xi - 1) * (xi*xi - 1)
				}
				return f
			},
			Gradient: func(g, x []float64) {
				for i, xi := range x {
					g[i] = 4 * xi * (xi*xi - 1)
				}
			},
		}, nil
	}}
	if r := runProblem(t, wells, nil); r.Outcome != record.Converged || r.FFinal > 1e-7 || r.CheckEvals > 150 {
		t.Errorf("minimum: %v", r)
	}
	wells.Start[41] = 0
	if r := runProblem(t, wells, nil); r.StopReason != record.StopSaddle || r.SuspectVariables != "x42" || r.CheckEvals > 150 {
		t.Errorf("saddle: %v", r)
	}
}

func TestLargeIllConditionedQuadraticConverges(t *testing.T) {
	const n = 200
	p := buildProblem(t, problems.Spec{Kind: "quadratic", Quadratic: floats.LogSpan(make([]float64, n), 1, 1e4)}, slices.Repeat([]float64{1}, n)...)
	p = transformProblem(p, derivativeLevels["gradient"])
	if r := runProblem(t, p, Values{"max_steps": 2000}); r.Outcome != record.Converged || floats.Norm(r.X, math.Inf(1)) > 1e-5 || r.CheckEvals > r.FEvals+r.GEvals {
		t.Errorf("%v", r)
	}
}

func TestNoiseIsNotMistakenForASaddleOrConvergence(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for _, probability := range []float64{0.02, 1} {
		p := transformProblem(buildFormula(t, "1 + 100*(y-x^2)^2 + (1-x)^2", 0, 0), func(o *problems.Objective) {
			value := o.Value
			*o = problems.Objective{Gradient: o.Gradient, Value: func(x []float64) float64 {
				if random.Float64() < probability {
					return value(x) + 1e-4*random.NormFloat64()
				}
				return value(x)
			}}
		})
		p.External = true
		for i := range 400 {
			r := runProblem(t, p, Values{"method": fastMethods[i%len(fastMethods)], "gtol": []any{nil, 1e-6}[i%2]})
			if r.Outcome == record.NotMinimum || r.Outcome == record.Converged && (math.Abs(r.X[0]-1) > 0.1 || r.RemainingDecrease > 0) {
				t.Errorf("noise with probability %v: %v", probability, r)
			}
		}
	}
}

func TestLimitedPrecision(t *testing.T) {
	roundTo := func(format string) func(float64) float64 {
		return func(v float64) float64 {
			v, _ = strconv.ParseFloat(fmt.Sprintf(format, v), 64)
			return v
		}
	}
	for _, c := range []struct {
		precision record.Precision
		round     func(float64) float64
	}{
		{record.Float32Precision, func(v float64) float64 { return float64(float32(v)) }},
		{record.Precision{Relative: 5e-6}, roundTo("%.6g")},
		{record.Precision{Absolute: 5e-5}, roundTo("%.4f")},
	} {
		for formula, start := range map[string][]float64{"1 + 100*(y-x^2)^2 + (1-x)^2": {-1.2, 1}, "1 + (x-3)^2 + (y+2)^2": {1, 1}, "(x-3)^2 + 5*(y+2)^2": {0, 0}} {
			p := transformProblem(buildFormula(t, formula, start...), func(o *problems.Objective) {
				inner := *o
				roundInput := func(x []float64) []float64 {
					if x = slices.Clone(x); c.precision == record.Float32Precision {
						x[0], x[1] = c.round(x[0]), c.round(x[1])
					}
					return x
				}
				*o = problems.Objective{
					Value:    func(x []float64) float64 { return c.round(inner.Value(roundInput(x))) },
					Gradient: func(g, x []float64) { inner.Gradient(g, roundInput(x)); g[0], g[1] = c.round(g[0]), c.round(g[1]) },
				}
			})
			for _, method := range []string{"lbfgs", "bfgs", "newton"} {
				for _, gradient := range []string{"exact", "central", "forward"} {
					r := runWithPrecision(t, p, Values{"method": method, "gradient": gradient}, c.precision)
					isAtMinimum := math.Abs(r.FFinal-math.Round(r.FFinal)) <= 50*c.precision.BoundError(1) && r.FFinal < 1.5
					if r.Outcome == record.Converged && isAtMinimum && (r.Contradictions == 0 || gradient == "forward") || r.StopReason == record.StopPrecision && gradient == "forward" {
						continue
					}
					t.Errorf("%s with the %s gradient on %s in %s: %v, %d contradictions", method, gradient, formula, c.precision.Describe(), r, r.Contradictions)
				}
			}
		}
	}
}

func TestObjectiveThatRoundsToZeroStallsOnPrecision(t *testing.T) {
	for _, start := range [][]float64{{0, 0}, {-1.2, 1}} {
		p := transformProblem(buildFormula(t, "1e-7*((x-2)^2 + (y-3)^2)", start...), func(o *problems.Objective) {
			value := o.Value
			*o = problems.Objective{Value: func(x []float64) float64 { return math.Round(1e4*value(x)) / 1e4 }}
		})
		if r := runWithPrecision(t, p, nil, record.Precision{Absolute: 5e-5}); r.StopReason != record.StopPrecision {
			t.Errorf("from %v: %v", start, r)
		}
	}
}

// Each objective is offset + factor·Σ φ(zᵢ), with z = A·(x − minimizer)/scales and a convex φ whose
// minimum is φ(0) = 0, so the gap of any point is known without rounding error.
func TestRandomProblemsNeverConvergeAwayFromTheMinimum(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 1))
	sampleLog := func(low, high float64) float64 { return math.Pow(10, low+(high-low)*random.Float64()) }
	terms := []func(z float64) (value, slope float64){
		func(z float64) (float64, float64) { return z * z, 2 * z },
		func(z float64) (float64, float64) { return z*z + z*z*z*z, 2*z + 4*z*z*z },
		func(z float64) (float64, float64) { return z * z / (1 + math.Hypot(1, z)), z / math.Hypot(1, z) },
		func(z float64) (float64, float64) { return math.Expm1(z) - z, math.Expm1(z) },
		func(z float64) (float64, float64) { return z * z * z * z, 4 * z * z * z },
	}
	const problemCount = 3000
	convergedCount := 0
	for range problemCount {
		n, term := []int{1, 2, 2, 3, 5, 8, 24}[random.IntN(7)], terms[random.IntN(len(terms))]
		factor, commonScale, spread := sampleLog(-12, 12), sampleLog(-12, 12), []float64{0, 0, 1, 4}[random.IntN(4)]
		offset := factor * []float64{0, 0, 1, -1}[random.IntN(4)] * sampleLog(-3, 6)
		a, scales, minimizer, start := make([][]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
		for i := range n {
			a[i] = make([]float64, n)
			for j := range i {
				a[i][j] = random.NormFloat64() / float64(n)
			}
			a[i][i], scales[i] = sampleLog(-0.5, 0.5), commonScale*sampleLog(-spread, spread)
			minimizer[i] = scales[i] * random.NormFloat64() * []float64{0, 1, 1, 1e4}[random.IntN(4)]
			start[i] = minimizer[i] + scales[i]*random.NormFloat64()*sampleLog(-1, 1)
		}
		computeGap := func(g, x []float64) (gap float64) {
			clear(g)
			for _, row := range a {
				var z float64
				for j, entry := range row {
					z += entry * (x[j] - minimizer[j]) / scales[j]
				}
				value, slope := term(z)
				gap += value
				for j := range g {
					g[j] += factor * slope * row[j] / scales[j]
				}
			}
			return gap
		}
		objective := &problems.Objective{Value: func(x []float64) float64 { return offset + factor*computeGap(nil, x) }}
		if random.IntN(4) > 0 || n > 8 {
			objective.Gradient = func(g, x []float64) { computeGap(g, x) }
		}
		p := &problems.Problem{Dim: n, Start: start, Open: func() (*problems.Objective, error) { return objective, nil }}
		values := Values{"method": allMethods[random.IntN(len(allMethods))], "max_steps": 300,
			"search": []any{nil, nil, "armijo", "strong-wolfe", "more-thuente", "hager-zhang"}[random.IntN(6)]}
		r := runProblem(t, p, values)
		gap := computeGap(nil, r.X)
		if r.Outcome == record.Converged {
			convergedCount++
		}
		if r.Outcome == record.Converged && gap > 1e-6+1e-11*math.Abs(offset/factor) || r.Outcome == record.NotMinimum {
			t.Errorf("%v, n = %d, spread 1e±%v, gradient %v: gap %g at offset %g: %v", values, n, spread, objective.Gradient != nil, gap, offset/factor, r)
		}
	}
	if t.Logf("%d of %d runs converged", convergedCount, problemCount); convergedCount < problemCount/2 {
		t.Error("expected at least half of the runs to converge")
	}
}

// The baseline is the default setting of the first release.
func TestMGHCostAndOutcomes(t *testing.T) {
	var rows []struct {
		Name    string  `csv:"name"`
		Minimum float64 `csv:"f_from_start"`
	}
	text, err := os.ReadFile("../../solver/testdata/mgh.csv")
	if err != nil || gocsv.UnmarshalBytes(text, &rows) != nil || len(rows) != 35 {
		t.Fatalf("read %d rows, expected 35: %v", len(rows), err)
	}
	for _, method := range append(slices.Clip(fastMethods), "gauss-newton") {
		var cost, absoluteCost, logRatio float64
		for _, row := range rows {
			p := buildBuiltin(t, row.Name)
			r, absolute := runProblem(t, p, Values{"method": method}), runProblem(t, p, Values{"method": method, "gtol": 1e-6, "search": "wolfe", "c2": 0.9})
			cost, absoluteCost = cost+float64(r.FEvals+r.GEvals), absoluteCost+float64(absolute.FEvals+absolute.GEvals)
			logRatio += math.Log(float64(r.FEvals+r.GEvals) / float64(absolute.FEvals+absolute.GEvals))
			// From the standard start, symmetry leads to a saddle of biggs-exp6.
			isAtMinimum := r.FFinal <= row.Minimum*(1+1e-6)+1e-9
			if method != "cg" && method != "gauss-newton" && isAtMinimum != (r.Outcome == record.Converged) && !(row.Name == "biggs-exp6" && r.StopReason == record.StopSaddle) {
				t.Errorf("%s on %s: %v, expected f = %v", method, row.Name, r, row.Minimum)
			}
		}
		total, mean := cost/absoluteCost, math.Exp(logRatio/35)
		if t.Logf("%s: %.2f of the evaluations with gtol = 1e-6 in total, and %.2f in the geometric mean", method, total, mean); total > 1.2 || mean > 1.2 {
			t.Errorf("%s: expected at most 1.2", method)
		}
	}
}

func TestGaussNewtonReachesNISTsCertifiedFits(t *testing.T) {
	for start, maxMissCount := range map[string]int{"start1": 1, "start2": 0} {
		var misses []string
		for _, row := range fixture.ReadSharedRows(t, "reference/nist/index.csv") {
			data := fixture.RequireSharedFile(t, "reference/nist/"+row["name"]+".csv")
			p := buildProblem(t, problems.Spec{Kind: "fit", Fit: row["model"], Data: data, Response: "y"}, fixture.ParseNumbers(t, row[start])...)
			r, expected := runProblem(t, p, Values{"method": "gauss-newton"}), fixture.ParseNumbers(t, row["certified_rss"])[0]
			if r.Outcome != record.Converged || math.Abs(r.FFinal-expected) > 1e-6*expected+1e-20 {
				misses = append(misses, fmt.Sprintf("%s: %v", row["name"], r))
			}
		}
		if t.Logf("misses from %s: %v", start, misses); len(misses) > maxMissCount {
			t.Errorf("expected at most %d", maxMissCount)
		}
	}
}
