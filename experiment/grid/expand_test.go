package grid

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/experiment/executor"
)

func TestRangesUseDecimalArithmetic(t *testing.T) {
	for _, c := range []struct{ key, value, expected string }{
		{"rho", "{ from = 0.1, to = 0.7, step = 0.1 }", "[0.1 0.2 0.3 0.4 0.5 0.6 0.7]"},
		{"rho", "{ from = 0.1, to = 0.75, step = 0.2 }", "[0.1 0.3 0.5 0.7]"},
		{"rho", "{ from = 0.9, to = 0.6, step = -0.1 }", "[0.9 0.8 0.7 0.6]"},
		{"rho", "{ from = 0.1, to = 0.9, count = 5 }", "[0.1 0.3 0.5 0.7 0.9]"},
		{"rho", "[0.05, { from = 0.1, to = 0.3, step = 0.1 }, 0.2]", "[0.05 0.1 0.2 0.3]"},
		{"c1", "{ from = 1e-4, to = 0.1, count = 4, log = true }", "[0.0001 0.001 0.01 0.1]"},
		{"gtol", "{ from = 1e-30, to = 3e-30, step = 1e-30 }", "[1e-30 2e-30 3e-30]"},
		{"gtol", "{ from = 1e-300, to = 1e-100, count = 3, log = true }", "[1e-300 1e-200 1e-100]"},
		{"max_iter", "{ from = 8, to = 64, count = 4, log = true }", "[8 16 32 64]"},
		{"max_iter", "{ from = 1, to = 10, count = 3, log = true }", "[1 3 10]"},
		{"safeguards", "[true, false]", "[true false]"},
		{"x_scale", `["none", "curvature"]`, "[none curvature]"},
		{"gtol", `[1e-6, "auto"]`, "[1e-06 <nil>]"},
		{"max_steps", "1e3", "[1000]"},
		{"alpha_init", `[1, "previous", 0.5]`, "[1 0.5 previous]"},
	} {
		assertEqual(t, listColumn(mustRead(t, rosenbrock+c.key+" = "+c.value), c.key), c.expected)
	}
}

func TestUnusedParametersAreIgnored(t *testing.T) {
	p := mustRead(t, rosenbrock+`search = ["armijo", "strong-wolfe"]
		c2 = [0.1, 0.9]
		rho = [0.3, 0.5, 0.8]
		beta = [0.5, 0.9]`)
	assertEqual(t, listColumn(p, "c2"), "[<nil> <nil> <nil> 0.1 0.9]")
	assertEqual(t, listColumn(p, "rho"), "[0.3 0.5 0.8 <nil> <nil>]")
	assertEqual(t, p.Notes, "[beta is not used by any run that it applies to (g.toml, line 5), so it is ignored]")
}

func TestConflictsAreExcluded(t *testing.T) {
	p := mustRead(t, rosenbrock+`search = ["wolfe", "more-thuente", "armijo"]
		c1 = [0.1, 0.5]
		c2 = [0.1, 0.9]`)
	assertEqual(t, p.RunCount, fmt.Sprint(2+3+2))
	assertEqual(t, p.ExclusionNotes, "[3 cells left out: c1 ≥ c2]")
}

func TestOverrides(t *testing.T) {
	const text = rosenbrock + "rho = 0.1\n[[grid]]\nmethod = 'bfgs'\nrho = 0.2\n[[grid]]\nmethod = 'newton'"
	assertEqual(t, listColumn(mustRead(t, text), "rho"), "[0.2 0.1]")
	assertEqual(t, listColumn(mustRead(t, text, "rho=0.9", "RHO=.7"), "rho"), "[0.7 0.7]")
	assertEqual(t, listColumn(mustRead(t, text, "method=[cg, Steepest]", "rho=0.5"), "method"), "[cg steepest]")
	assertEqual(t, mustRead(t, rosenbrock, "problem=extended-rosenbrock", "problem.dim=6").Problems[0].Dim, "6")
}

func TestProblemAxes(t *testing.T) {
	p := mustRead(t, `problem = ["mgh", "rosenbrock", { builtin = "quadratic", dim = [2, 3], condition = [10, 1e3] }]`)
	assertEqual(t, p.RunCount, fmt.Sprint(35+4))
}

func TestInitialPoints(t *testing.T) {
	file := filepath.Join(t.TempDir(), "starts.csv")
	if err := os.WriteFile(file, []byte("x;y\n0,5;1\n2;3\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for value, expected := range map[string]string{
		`"standard"`:                    "[[-1.2 1]]",
		`[3, 4]`:                        "[[3 4]]",
		`[[0, 1], [2, 3], [-0.0, 1.0]]`: "[[0 1] [2 3]]",
		`{ scale = [1, 10] }`:           "[[-1.2 1] [-12 10]]",
		`{ lattice = 2, low = [0, 5], high = [1, 6] }`: "[[0 5] [0 6] [1 5] [1 6]]",
		`{ file = '` + file + `' }`:                    "[[0.5 1] [2 3]]",
	} {
		assertEqual(t, listStarts(mustRead(t, rosenbrock+"initial_points = "+value)), expected)
	}
	assertEqual(t, listStarts(mustRead(t, "problem = 'cubic-root'\ninitial_points = [3, 4]")), "[[3] [4]]")
	assertEqual(t, listStarts(mustRead(t, "problem = 'cubic-root'\ninitial_points = { lattice = 7, low = -0.3, high = 0.3 }")),
		"[[-0.3] [-0.2] [-0.1] [0] [0.1] [0.2] [0.3]]")
}

func TestRandomStartsAreUniformAndPrefixStable(t *testing.T) {
	drawPoints := func(n, seed int) [][]float64 {
		return listStarts(mustRead(t, fmt.Sprintf("%sinitial_points = { random = %d, low = -2, high = 6, seed = %d }", rosenbrock, n, seed)))
	}
	many := drawPoints(70_000, 1) // enough to be put in key order
	var quadrants [4]int
	seen := map[[2]float64]bool{}
	for _, x := range many {
		if min(x[0], x[1]) < -2 || max(x[0], x[1]) >= 6 {
			t.Fatalf("%v is outside the box", x)
		}
		quadrants[int((x[0]+2)/4)*2+int((x[1]+2)/4)]++
		seen[[2]float64(x)] = true
	}
	const mean, fiveDeviations = 17_500, 573
	if slices.Min(quadrants[:]) < mean-fiveDeviations || slices.Max(quadrants[:]) > mean+fiveDeviations || len(seen) != len(many) {
		t.Errorf("quadrants hold %v, and %d points differ", quadrants, len(seen))
	}
	for seed, expected := range map[int]bool{1: true, 2: false} {
		for _, x := range drawPoints(50, seed) {
			if seen[[2]float64(x)] != expected {
				t.Errorf("seed %d: %v among the points of seed 1: %t", seed, x, !expected)
			}
		}
	}
}

// A union must hold each run of its blocks once, and be counted right without being expanded.
func TestUnionsMatchTheirBlocks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	choices := [][]string{
		{"problem", `"rosenbrock"`, `"beale"`},
		{"method", `"bfgs"`, `"lbfgs"`},
		{"search", `"armijo"`, `"wolfe"`, `"more-thuente"`},
		{"c1", "0.01", "0.1", "0.5"},
		{"c2", "0.1", "0.5", "0.9"},
		{"alpha_init", "1", `"previous"`, "2"},
		{"noise", "0", "0.1"},
		{"repeat", "1", "2"},
		{"initial_points", "[0, 0]", "[1, 1]", "[-1.2, 1]"},
	}
	formatIdentity := func(c *executor.Job) string { return fmt.Sprint(c.Problem.Name, c.Start.Point, *c.Setting) }
	for range 60 {
		var union string
		expected := map[string]bool{}
		for range 3 {
			var block strings.Builder
			for _, c := range choices {
				if from := 1 + random.IntN(len(c)-1); c[0] == "problem" || random.IntN(4) > 0 {
					fmt.Fprintf(&block, "%s = [%s]\n", c[0], strings.Join(c[from:from+1+random.IntN(len(c)-from)], ", "))
				}
			}
			if p, err := readGrid(block.String()); err == nil {
				union += "[[grid]]\n" + block.String()
				for _, cell := range listJobs(p) {
					expected[formatIdentity(cell)] = true
				}
			}
		}
		p := mustRead(t, union)
		cells, keys := listJobs(p), map[string]bool{}
		for i, cell := range cells {
			if keys[cell.Start.Key+cell.Setting.Key] = true; !expected[formatIdentity(cell)] || cell.Index != int64(i) {
				t.Fatalf("cell %d is %s, numbered %d, in\n%s", i, formatIdentity(cell), cell.Index, union)
			}
		}
		if balanced := slices.Sorted(p.IterateBalanced); !slices.Equal(balanced, slices.Collect(p.IterateCells)) {
			t.Fatalf("the balanced order has the cells %v of %d, in\n%s", balanced, p.RunCount, union)
		}
		if len(cells) != len(expected) || len(keys) != len(expected) || p.RunCount != int64(len(expected)) {
			t.Fatalf("%d cells, %d keys, %d counted; expected %d, in\n%s", len(cells), len(keys), p.RunCount, len(expected), union)
		}
	}
}

func TestIdentityIsContent(t *testing.T) {
	key := func(text string) string {
		cell := listJobs(mustRead(t, text))[0]
		return cell.Start.Key + cell.Setting.Key
	}
	plain := key(rosenbrock + "search = 'armijo'")
	if key("name = 'x'\nProblem = { builtin = 'rosenbrock' }\nSEARCH = 'Armijo'\nc2 = 0.3\nc1 = 0.0001\ninitial_points = [[-1.2, 1.0]]") != plain {
		t.Error("another spelling of the same run has another identity")
	}
	if key(rosenbrock+"search = 'armijo'\nc1 = 0.00010000000000000002") == plain {
		t.Error("a run that differs in the last bit of c1 has the same identity")
	}
}

func TestCountingDoesNotExpand(t *testing.T) {
	p := mustRead(t, rosenbrock+`c1 = { from = 0.001, to = 0.999, step = 0.001 }
		c2 = { from = 0.001, to = 0.999, step = 0.001 }
		initial_points = { random = 1000, low = 0, high = 1 }`)
	assertEqual(t, p.RunCount, fmt.Sprint(999*998/2*1000))
}

func TestManyOverlappingBlocksAreCounted(t *testing.T) {
	const blockCount = 200
	text := rosenbrock + "search = 'armijo'\nc1 = [0.01, 0.02, 0.03]\n"
	for i := range blockCount { // each block has one new rho, and one new start
		text += fmt.Sprintf("[[grid]]\nrho = [0.5, %g]\ninitial_points = [[0, 0], [1, %d]]\n", float64(i+1)/1000, i)
	}
	assertEqual(t, mustRead(t, text).RunCount, fmt.Sprint(3*(1+3*blockCount)))
}
