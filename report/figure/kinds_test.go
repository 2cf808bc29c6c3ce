package figure

import (
	"bytes"
	"errors"
	"image/color"
	"image/png"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"

	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/experiment/experimenttest"
	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/report/table"
)

func newSource(t *testing.T, grid string) Source {
	return Source{DB: experimenttest.SweepGrid(t, grid), Band: health.DefaultBand}
}

func loadFigure(t *testing.T, name string, s Source) (*Figure, error) {
	t.Helper()
	kind, err := FindKind(name)
	if err != nil {
		t.Fatal(err)
	}
	return kind.Load(t.Context(), &s)
}

func requireTexts(t *testing.T, name string, s Source, expected ...string) []string {
	t.Helper()
	f, err := loadFigure(t, name, s)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	texts := extractTexts(t, f)
	for _, text := range expected {
		if !slices.Contains(texts, text) {
			t.Errorf("%s lacks %q in %q", name, text, texts)
		}
	}
	return texts
}

const twoMethods = `problem = ["rosenbrock", "beale"]
method = ["bfgs", "newton"]
c1 = [1e-4, 0.01]
rho = [0.3, 0.5, 0.7]
`

func TestPlotsAreIndependentOfRecordDepth(t *testing.T) {
	full, bare := newSource(t, twoMethods), newSource(t, twoMethods+`record = "runs"`)
	expected := map[string][]string{
		"rejection":   {"Rejection rate by rho and c1", "bfgs", "newton", "0.7", "0.0001", "10–30%"},
		"convergence": {"rosenbrock", "beale", "bfgs", "newton", "f − f*"},
		"performance": {"instances solved", "100%"},
		"data":        {"evaluations / (dimension + 1)"},
		"alpha":       {"step", "step length α"},
		"search":      {"accepted", "rejected: failed the Armijo condition", "tangent"},
		"path":        {"start", "coordinate 2"},
		"starts":      {"converged", "beale"},
	}
	for _, name := range listSingleSweepKinds() {
		if stored, replayed := requireTexts(t, name, full, expected[name]...), requireTexts(t, name, bare); !slices.Equal(stored, replayed) {
			t.Errorf("%s from the record has\n%q\nand from a replay\n%q", name, stored, replayed)
		}
	}
}

// From 0, α = 1 overshoots (x−3)² to x = 6, and α = ½ lands on the minimum.
func TestPlotsOfWorkedSearch(t *testing.T) {
	s := newSource(t, `problem = { formula = "(x-3)^2" }
method = "steepest"
search = "armijo"
alpha_init = 1
initial_points = [[0]]`)
	requireTexts(t, "rejection", s, "50%")
	requireTexts(t, "search", s, "The trials of step 1", "Armijo line, c1 = 0.0001", "accepted", "rejected: failed the Armijo condition")
	for name, change := range map[string]func(*Source){
		"path":        func(*Source) {},
		"search":      func(s *Source) { s.Step = 2 },
		"alpha":       func(s *Source) { s.Runs = []int64{2} },
		"rejection":   func(s *Source) { s.X = "rho; DROP TABLE runs" },
		"performance": func(s *Source) { s.By = "outcome" },
		"starts":      func(s *Source) { s.Selection.Where = "steps > 5" },
	} {
		changed := s
		change(&changed)
		if _, err := loadFigure(t, name, changed); !input.IsInputError(err) {
			t.Errorf("%s: got %v, expected bad input", name, err)
		}
	}
}

func TestFailedRunsAreDrawn(t *testing.T) {
	s := newSource(t, `method = ["steepest", "bfgs"]
search = "armijo"
alpha_init = 1
max_steps = 50
initial_points = [[2, 1], [-1, 1]]
problem = [{ formula = "5*x^2 - log(x) + y^2" }, { formula = "-x^4 - y^4" }, { formula = "sqrt(-1 - x^2) + y" },
  { formula = "1e300*(x^2 + y^2)" }, { formula = "0*x + 0*y" }, { formula = "y^2 - 3*x", name = "unbounded" }]`)
	for _, name := range listSingleSweepKinds() {
		requireTexts(t, name, s)
	}
	requireTexts(t, "starts", s, "bad_start", "diverged")
	requireTexts(t, "path", s, "f is not finite")
	s.Selection.Where = "problem = 'unbounded'"
	if texts := requireTexts(t, "convergence", s, "f"); slices.Contains(texts, "f − f*") {
		t.Error("a descent with no end is drawn as a gap that closes")
	}
}

// The longest step takes f past 1e200, and the others keep it under its start of 24.2.
func TestDivergedRunDoesNotSetAxisLimits(t *testing.T) {
	s := newSource(t, `problem = "rosenbrock"
method = "steepest"
search = "fixed"
alpha_init = [1e-4, 1e-3, 0.1]`)
	if texts := requireTexts(t, "convergence", s, "0"); slices.Contains(texts, "200") { // exponents of ticks
		t.Errorf("the diverged run sets the axis: %q", texts)
	}
	s.Selection.Where = "outcome = 'diverged'"
	requireTexts(t, "convergence", s, "200")
}

func TestNamedRunsAreAllDrawn(t *testing.T) {
	s := newSource(t, "problem = \"rosenbrock\"\ninitial_points = [[0, 0], [2, 2], [3, 1]]")
	s.Runs = []int64{3, 1}
	f, err := loadFigure(t, "alpha", s)
	if err != nil {
		t.Fatal(err)
	}
	if len(f.legend) != 2 || !strings.HasPrefix(f.legend[0].label, "run 1:") || !strings.HasPrefix(f.legend[1].label, "run 3:") {
		t.Errorf("the legend is %v", f.legend)
	}
}

// A PDF has the outlines of its letters, which an independent reader must draw where the PNG has them.
func TestPDFMatchesPNG(t *testing.T) {
	rasterizer, dir := fixture.RequireProgram(t, "pdftoppm"), t.TempDir()
	f := drawProfiles("α − ρ Größe", "budget", []ranking.Profile{{Label: "one"}}, seriesStyles)
	f.Layout = Layout{Width: 10 * vg.Inch, FontSize: 13.5}
	var direct, document bytes.Buffer
	if err := errors.Join(f.Write(&direct, PNG(144)), f.Write(&document, newPDFCanvas), os.WriteFile(filepath.Join(dir, "f.pdf"), document.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
	rendered, err := exec.Command(rasterizer, "-png", "-r", "144", "-singlefile", filepath.Join(dir, "f.pdf")).Output()
	if err != nil {
		t.Fatal(err)
	}
	expected, actual := measureTitleDarkness(t, direct.Bytes()), measureTitleDarkness(t, rendered)
	for i := range expected {
		if expected[i] < 50 || math.Abs(actual[i]-expected[i]) > 0.25*expected[i] {
			t.Errorf("the title has %v of ink in the PDF, and %v in the PNG", actual, expected)
			break
		}
	}
}

// measureTitleDarkness sums the darkness of each third of the title's first 120 pixels.
func measureTitleDarkness(t *testing.T, file []byte) (ink [3]float64) {
	decoded, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	for x := range 120 {
		for y := range 50 {
			red, _, _, _ := decoded.At(20+x, y).RGBA()
			ink[x/40] += 1 - float64(red)/0xffff
		}
	}
	return ink
}

func listSingleSweepKinds() (names []string) {
	for _, kind := range Kinds {
		if kind.SweepKind == "" && !kind.HasOption("baseline") {
			names = append(names, kind.Name)
		}
	}
	return names
}

func TestMethodHasOneColourInEveryPlot(t *testing.T) {
	all := newSource(t, `problem = "rosenbrock"
method = ["steepest", "newton", "bfgs", "cg"]
search = "wolfe"
rho = [0.3, 0.5, 0.7]`)
	filtered, named := all, all
	filtered.Selection.Where, named.Runs = "method IN ('newton', 'steepest') AND rho > 0.4", []int64{1, 5, 12}
	colors := map[string]color.Color{}
	for _, source := range []Source{all, filtered, named} {
		for _, name := range []string{"convergence", "performance", "alpha"} {
			f, err := loadFigure(t, name, source)
			if err != nil {
				t.Fatal(err)
			}
			for _, entry := range f.legend {
				method := regexp.MustCompile("steepest|newton|bfgs|cg").FindString(entry.label)
				if previous, found := colors[method]; found && method != "" && previous != entry.style.color {
					t.Errorf("%s: %s has the colour %v, and %v in an earlier plot", name, entry.label, entry.style.color, previous)
				}
				colors[method] = entry.style.color
			}
		}
	}
	if len(colors) < 4 {
		t.Errorf("the legends name only %v", colors)
	}
}

// From 0, (x−3)² is 9, and is 9 again at α = 1 and 0 at α = ½.
func TestDataPointsOfWorkedSearch(t *testing.T) {
	s := newSource(t, `problem = { formula = "(x-3)^2", name = "p" }
method = "steepest"
search = "armijo"
alpha_init = 1
initial_points = [[0]]`)
	for name, expected := range map[string]string{
		"search":      "trial,alpha,f,f_change,verdict\n1,1,9,0,armijo\n2,0.5,0,-9,accepted\n",
		"alpha":       "problem,series,run_id,step,alpha,step_length\np,steepest,1,1,0.5,\n",
		"rejection":   "method,search,trials,rejected,pooled_rejection_rate\nsteepest,armijo,2,1,0.5\n",
		"performance": "series,budget,solved_fraction\nsteepest,1,1\n",
		"starts":      "problem,x1,x2,converged\np,0,0,1\n",
	} {
		f, err := loadFigure(t, name, s)
		if err != nil {
			t.Fatal(err)
		}
		var actual strings.Builder
		if _, err := f.BuildDataTable().Write(&actual, table.CSV); err != nil || actual.String() != expected {
			t.Errorf("%s: got %q, %v; expected %q", name, &actual, err, expected)
		}
	}
}
