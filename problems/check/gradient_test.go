package check

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/problems"
)

// A function returns f(x) and adds its gradient to g.
type function func(g, x []float64) float64

func (fn function) newProblem(dim int) *problems.Problem {
	return &problems.Problem{Dim: dim, Open: func() (*problems.Objective, error) {
		return &problems.Objective{
			Value:    func(x []float64) float64 { return fn(make([]float64, dim), x) },
			Gradient: func(g, x []float64) { clear(g); fn(g, x) },
		}, nil
	}}
}

func (fn function) runChecks(t *testing.T, x []float64) Findings {
	t.Helper()
	findings, err := CheckObjective(t.Context(), fn.newProblem(len(x)), x, 0)
	if err != nil || findings.EvaluationCount > 900 {
		t.Fatalf("got %+v, %v", findings, err)
	}
	return findings
}

// sumSeparable sums a term, given with its derivative, over the components.
func sumSeparable(term func(i int, x float64) (f, slope float64)) function {
	return func(g, x []float64) (sum float64) {
		for i := range x {
			f, slope := term(i, x[i])
			sum, g[i] = sum+f, slope
		}
		return sum
	}
}

func evaluateRosenbrock(g, x []float64) (f float64) {
	for i := range len(x) - 1 {
		valley := x[i+1] - x[i]*x[i]
		f += 100*valley*valley + (1-x[i])*(1-x[i])
		g[i] += -400*x[i]*valley - 2*(1-x[i])
		g[i+1] += 200 * valley
	}
	return f
}

func (fn function) mapValue(change func(float64) float64) function {
	return func(g, x []float64) float64 { return change(fn(g, x)) }
}

func (fn function) mapGradient(change func(i int, g float64) float64) function {
	return func(g, x []float64) float64 {
		f := fn(g, x)
		for i := range g {
			g[i] = change(i, g[i])
		}
		return f
	}
}

func newFormatRounder(format string) func(float64) float64 {
	return func(f float64) float64 {
		f, _ = strconv.ParseFloat(fmt.Sprintf(format, f), 64)
		return f
	}
}

func roundToFloat32(v float64) float64 { return float64(float32(v)) }

func listCorrectFunctions(random *rand.Rand) map[string]function {
	base := function(evaluateRosenbrock)
	lowAmplitude := sumSeparable(func(_ int, x float64) (float64, float64) { return 0.123 + 1e-7*x*x, 2e-7 * x })
	return map[string]function{
		"plain":  base,
		"offset": base.mapValue(func(f float64) float64 { return f + 1e15 }),
		"single precision": function(func(g, x []float64) float64 {
			x = slices.Clone(x)
			for i := range x {
				x[i] = roundToFloat32(x[i])
			}
			return roundToFloat32(evaluateRosenbrock(g, x))
		}).mapGradient(func(_ int, g float64) float64 { return roundToFloat32(g) }),
		"single and offset":       base.mapValue(func(f float64) float64 { return roundToFloat32(f + 1e8) }),
		"single, low amplitude":   lowAmplitude.mapValue(roundToFloat32),
		"six digits":              base.mapValue(newFormatRounder("%.6g")),
		"two decimals":            base.mapValue(newFormatRounder("%.2f")),
		"decimals, low amplitude": lowAmplitude.mapValue(newFormatRounder("%.6f")),
		"rounded gradient":        base.mapGradient(func(_ int, g float64) float64 { return newFormatRounder("%.4g")(g) }),
		"small noise":             base.mapValue(func(f float64) float64 { return f + 1e-6*random.NormFloat64() }),
		"large noise":             base.mapValue(func(f float64) float64 { return f + random.NormFloat64() }),
		"noisy gradient":          base.mapGradient(func(_ int, g float64) float64 { return g + random.NormFloat64() }),
		"badly scaled": sumSeparable(func(i int, x float64) (float64, float64) {
			weight := math.Pow10(i%5*8 - 16)
			return weight * x * x, 2 * weight * x
		}),
		"steep": sumSeparable(func(_ int, x float64) (float64, float64) { return math.Exp(50 * x), 50 * math.Exp(50*x) }),
		"rippled": sumSeparable(func(_ int, x float64) (float64, float64) {
			return x + 1e-5*math.Sin(1e5*x), 1 + math.Cos(1e5*x)
		}),
		"kinked": sumSeparable(func(_ int, x float64) (float64, float64) { return math.Abs(x), math.Copysign(1, x) }),
		"many kinks": sumSeparable(func(_ int, x float64) (float64, float64) {
			r := x - math.Round(100*x)/100
			return roundToFloat32(x*x + math.Abs(r)), 2*x + math.Copysign(1, r)
		}),
		"stairs":  sumSeparable(func(_ int, x float64) (float64, float64) { return x*x + math.Floor(30*x), 2 * x }),
		"barrier": sumSeparable(func(_ int, x float64) (float64, float64) { return -math.Log(x), -1 / x }),
		"maximum": func(g, x []float64) float64 {
			g[slices.Index(x, slices.Max(x))] = 1
			return slices.Max(x)
		},
	}
}

func sampleStarts(random *rand.Rand, dim, count int) [][]float64 {
	points := [][]float64{make([]float64, dim), slices.Repeat([]float64{1}, dim)}
	for i := range count {
		x := make([]float64, dim)
		for j := range x {
			x[j] = random.NormFloat64() * math.Pow10(i%5-3)
		}
		points = append(points, x)
	}
	return points
}

func TestCorrectGradientsPass(t *testing.T) {
	for name := range listCorrectFunctions(nil) {
		random := rand.New(rand.NewPCG(1, 1))
		fn := listCorrectFunctions(random)[name]
		for _, dim := range []int{2, 7, 50} {
			for _, x := range sampleStarts(random, dim, 10) {
				if fault := fn.runChecks(t, x).GradientFault; fault != "" {
					t.Errorf("%s, dim %d: %s", name, dim, fault)
				}
			}
		}
	}
}

func TestAWrongComponentIsNamed(t *testing.T) {
	for defect, factor := range map[string]float64{"sign": -1, "half": 0.5, "left out": 0, "5%": 1.05, "NaN": math.NaN()} {
		for name, dims := range map[string][]int{
			"plain": {2, 7, 50, 3000}, "single precision": {2, 7}, "small noise": {2, 7}, "kinked": {2, 50},
		} {
			random := rand.New(rand.NewPCG(2, 2)) // here, so that the order of the maps does not matter
			for _, dim := range dims {
				for _, x := range sampleStarts(random, dim, 3) {
					wrong := random.IntN(dim)
					fault := listCorrectFunctions(random)[name].mapGradient(func(i int, g float64) float64 {
						if i == wrong {
							return factor * g
						}
						return g
					}).runChecks(t, x).GradientFault
					if !strings.HasPrefix(fault, fmt.Sprintf("component %d ", wrong+1)) {
						t.Errorf("%s in component %d of %d, %s, from %.3g: got %q", defect, wrong+1, dim, name, x[:2], fault)
					}
				}
			}
		}
	}
}

func TestFaultsThatTheStartHides(t *testing.T) {
	for name, fn := range map[string]function{
		"swapped": func(g, x []float64) float64 {
			g[0], g[1] = 2*x[1], 2*x[0]
			return x[0]*x[0] + x[1]*x[1]
		},
		"cross term left out": func(g, x []float64) float64 {
			g[0], g[1] = 1, 1
			return x[0] + x[1] + math.Pow(x[0]-x[1], 4)
		},
		"unused variable": func(g, x []float64) float64 {
			g[0], g[1] = 2*x[0], 2*x[1]
			return x[0] * x[0]
		},
	} {
		for _, x := range sampleStarts(nil, 2, 0) {
			if fn.runChecks(t, x).GradientFault == "" {
				t.Errorf("%s passed from %v", name, x)
			}
		}
	}
}

func TestAFaultGivesBothValues(t *testing.T) {
	fn := sumSeparable(func(i int, x float64) (float64, float64) { return 3 * x, 3 + 4*float64(i) })
	expected := "component 2 of the gradient (counting from 1) is 7, but central differences give 3, at x = ("
	if actual := fn.runChecks(t, []float64{0, 0}).GradientFault; !strings.HasPrefix(actual, expected) {
		t.Errorf("got %q", actual)
	}
}
