package problems

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

// writeDirectory writes files with equal modification times to a new directory.
func writeDirectory(t testing.TB, files map[string]string) string {
	dir := filepath.Join(t.TempDir(), "my [grids]")
	for name, text := range files {
		path := filepath.Join(dir, name)
		os.MkdirAll(filepath.Dir(path), 0o755)
		if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
		os.Chtimes(path, time.Unix(1e9, 0), time.Unix(1e9, 0))
	}
	return dir
}

func TestCommandIdentityFollowsItsFiles(t *testing.T) {
	affectsIdentity := map[string]bool{
		"model.py": true, "in.csv": true, "a.dat": true, "lib/deep/util.py": true,
		"interpreter": false, "other.txt": false, "lib/__pycache__/util.pyc": false, "lib/.git/index": false,
	}
	identity := func(edited string, args ...string) string {
		files := map[string]string{}
		for name := range affectsIdentity {
			files[name] = "old"
		}
		if edited != "" {
			files[edited] = "new"
		}
		p, err := (&Loader{Directory: writeDirectory(t, files)}).Build(Spec{
			Kind: "command", Dim: 2, Depends: []string{"*.dat", "lib"},
			Command: append([]string{"interpreter", "model.py", "--data=in.csv", "."}, args...),
		})
		if err != nil || p.Name != "model" {
			t.Fatalf("got %+v, %v", p, err)
		}
		return p.Identity
	}
	original := identity("")
	for name, expected := range affectsIdentity {
		if changed := identity(name) != original; changed != expected {
			t.Errorf("editing %s: changed = %v, expected %v", name, changed, expected)
		}
	}
	if identity("", "a b") == identity("", "a", "b") {
		t.Error("the arguments run together")
	}
}

func TestCommandNames(t *testing.T) {
	dir := writeDirectory(t, map[string]string{"env/bin/python3.14": "", "src/fit.py": "", "solver": "", "data.csv": ""})
	for command, expected := range map[string]string{
		"env/bin/python3.14 -u src/fit.py data.csv": "fit", "./solver data.csv": "solver", "simulate --fast": "simulate",
		"python3 -m src.fit": "fit",
	} {
		p, err := (&Loader{Directory: dir}).Build(Spec{Kind: "command", Dim: 1, Command: strings.Fields(command)})
		if err != nil || p.Name != expected {
			t.Errorf("%s: got %+v, %v, expected %s", command, p, err, expected)
		}
	}
}

func TestCommandErrors(t *testing.T) {
	for expected, spec := range map[string]Spec{
		"names no program": {Dim: 1},
		"add dim":          {Command: []string{"p"}},
		"secret argument":  {Command: []string{"p", "--token=***"}, Dim: 1},
		"must be from 1":   {Command: []string{"p"}, Dim: -1},
		"no file matches":  {Command: []string{"p"}, Dim: 1, Depends: []string{"absent.csv"}},
		"name a directory": {Command: []string{"p"}, Dim: 1, Depends: []string{"**/*.py"}},
	} {
		spec.Kind = "command"
		if _, err := (&Loader{Directory: t.TempDir()}).Build(spec); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

// openPythonExample opens the shipped example, with a line put first in its function.
func openPythonExample(t *testing.T, firstLine string) *Objective {
	script, err := os.ReadFile(filepath.Join(fixture.GetRootDirectory(), "examples", "python", "objective.py"))
	if err != nil {
		t.Fatal(err)
	}
	edited := strings.Replace(string(script), "    f = 0.0", "    "+firstLine+"\n    f = 0.0", 1)
	loader := &Loader{Directory: writeDirectory(t, map[string]string{"objective.py": edited})}
	p, err := loader.Build(Spec{Kind: "command", Dim: 2, Command: []string{fixture.RequireProgram(t, "python3"), "objective.py"}})
	if err != nil {
		t.Fatal(err)
	}
	objective, _ := p.Open()
	t.Cleanup(objective.Close)
	return objective
}

// jsonlite's defaults write f as [25.2], NULL as {} and NA as "NA"; auto_unbox makes g a scalar.
func TestRepliesOfR(t *testing.T) {
	rscript := fixture.RequireRPackages(t, "jsonlite")
	directory := writeDirectory(t, map[string]string{"f.R": `input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  request <- jsonlite::fromJSON(line)
  x <- request$x
  reply <- if (x < 0) list(f = NA_real_, g = NA) else list(f = x^2, g = if (request$gradient) 2 * x)
  cat(jsonlite::toJSON(reply, auto_unbox = as.logical(commandArgs(TRUE))), "\n")
}`})
	for _, autoUnbox := range []string{"TRUE", "FALSE"} {
		p, err := (&Loader{Directory: directory}).Build(Spec{Kind: "command", Dim: 1, Command: []string{rscript, "f.R", autoUnbox}})
		if err != nil {
			t.Fatal(err)
		}
		o, _ := p.Open()
		defer o.Close()
		f, g, outside := o.Value([]float64{1.5}), evaluateInto(1, o.Gradient, []float64{1.5}), o.Value([]float64{-1})
		if f != 2.25 || g[0] != 3 || !math.IsNaN(outside) {
			t.Errorf("auto_unbox = %s: f = %v, g = %v, f(-1) = %v", autoUnbox, f, g, outside)
		}
	}
}

func TestServeObjectiveUsesBinaryForm(t *testing.T) {
	const dim = 20_000
	directory := writeDirectory(t, map[string]string{"f.py": "import stepsweep\nstepsweep.serve_objective(lambda x: x[-1], lambda x: [-v for v in x])"})
	p, err := (&Loader{Directory: directory}).Build(Spec{Kind: "command", Dim: dim, Command: []string{fixture.RequirePythonModules(t, "numpy"), "f.py"}})
	if err != nil {
		t.Fatal(err)
	}
	o, _ := p.Open()
	defer o.Close()
	x := floats.Span(make([]float64, dim), -1, math.Pi)
	for range 3 { // the first request is JSON
		assertClose(t, "f", 0, 0, evaluateValue(o, x), x[dim-1])
		assertClose(t, "g", 0, 0, evaluateInto(dim, o.Gradient, x), floats.ScaleTo(make([]float64, dim), -1, x)...)
	}
}

func TestPythonExampleIsRosenbrock(t *testing.T) {
	objective, x, g := openPythonExample(t, "print({'x': x})"), []float64{1.5, 2}, make([]float64, 2)
	objective.Gradient(g, x)
	if f := objective.Value(x); f != 6.5 || g[0] != 151 || g[1] != -50 {
		t.Errorf("f = %v, g = %v", f, g)
	}
}

func TestPythonExampleDistinguishesDomainErrorsFromBugs(t *testing.T) {
	objective := openPythonExample(t, "return math.log(x[0]) + math.exp(x[0]) + x[1] ** 0.5 / x[1] + [0][int(x[1])], None")
	for _, x := range [][]float64{{-1, 0.5}, {1000, 0.5}, {1, -0.5}, {1, 0}} {
		if f := objective.Value(x); !math.IsNaN(f) {
			t.Errorf("f(%v) = %v", x, f)
		}
	}
	defer func() {
		err, _ := recover().(error)
		for _, expected := range []string{"IndexError", "in objective", "at x = [1.0, 7.0]"} {
			if err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("got %v, expected %q", err, expected)
			}
		}
	}()
	objective.Value([]float64{1, 7})
}
