package grid

import (
	"context"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/internal/input"
)

var invalidGrids = []struct{ text, set, expected string }{
	{"", "", "g.toml: the grid is empty"},
	{"# only a comment\n", "", "the grid is empty"},
	{"rho = 0.5", "", "no problem is given"},
	{rosenbrock + "\nmax_itr = 3", "", `g.toml, line 3: unknown key "max_itr"; did you mean "max_iter"?`},
	{rosenbrock + "[[grid]]\nrho = 0.5\n[[grid]]\nroh = 0.5", "", `line 5: unknown key "roh"; did you mean "rho"?`},
	{"[[grid]]\nproblem = 'beale'\n[[grid]]\n[grid.problem]\nbuiltin = 'watson'\ndimm = 3", "", `line 6: unknown key "dimm"; did you mean "dim"?`},
	{"problem = [\n 'beale',\n { builtin = 'watson', dim = 0 },\n]", "", "line 3: dim is 0, but must be a whole number"},
	{rosenbrock + "maxiter = 5", "", `line 2: unknown key "maxiter"; did you mean "max_steps"?`},
	{rosenbrock, "maxls=5", `did you mean "max_iter"?`},
	{rosenbrock + "solver = 'scypi'", "", `did you mean "scipy"?`},
	{rosenbrock + "solver = { name = 'mine' }", "", "needs a command"},
	{rosenbrock + "solver = { command = ['a'], name = 'scipy' }", "", "is reserved"},
	{rosenbrock + "options = 3", "", "must be a table"},
	{rosenbrock + "options = { ftol = nan }", "", "a finite number"},
	{rosenbrock + "options = { a = { from = 1, to = 200, step = 1 }, b = { from = 1, to = 200, step = 1 } }", "", "over 10000 combinations"},
	{rosenbrock + "safeguards = 1", "", "one of true, false"},
	{rosenbrock + "search = 'hager-zhang'\nc1 = 0.5", "", "no run is left"},
	{rosenbrock + "l2 = 0.1", "", "belongs inside the problem"},
	{rosenbrock + "c1 = 0.1\nC1 = 0.2", "", "line 3: C1 repeats c1"},
	{rosenbrock + "c1 = 0.1\nc1 = 0.2", "", "line 3"},
	{rosenbrock + "[[grid]]\nrecord = 'runs'", "", "line 3: record holds for the whole sweep"},
	{rosenbrock + "record = ['runs', 'steps']", "", "must be one of runs, steps, trials"},
	{rosenbrock + "rho = [0.5, 1]", "", "line 2: rho is 1, but must be a number above 0 and below 1"},
	{rosenbrock + "rho = nan", "", "must be a finite number"},
	{rosenbrock + "rho = '0.5'", "", "without quotes"},
	{rosenbrock + "max_iter = 2.5", "", "must be a whole number"},
	{rosenbrock + "rho = []", "", "line 2: rho is an empty list"},
	{rosenbrock + "initial_points = []", "", "empty list"},
	{rosenbrock + "initial_points = [[]]", "", "empty list"},
	{rosenbrock + "method = 'lbgfs'", "", `did you mean "lbfgs"?`},
	{"problem = 'rosenbrok'", "", `"rosenbrock"`},
	{"problem = 'x^2 + y^2'", "", `{ formula = "x^2" }`},
	{"problem = { builtin = 'log-barrier', dim = { from = 1, to = 15000, step = 1 } }", "", "over 100,000,000 variables"},
	{"problem = { dim = 2 }", "", "exactly one of the keys"},
	{rosenbrock + "initial_points = [[1, 2], [1, 2, 3]]", "", "point 2 of initial_points has dimension 3, but rosenbrock has dimension 2"},
	{rosenbrock + "initial_points = { random = 5 }", "", "needs low and high"},
	{rosenbrock + "initial_points = { randon = 5 }", "", `did you mean "random"?`},
	{rosenbrock + "initial_points = { random = 5, low = 1, high = 1 }", "", "make low the smaller"},
	{rosenbrock + "initial_points = { lattice = 5, low = [0, 0, 0], high = 1 }", "", "has 3 numbers"},
	{rosenbrock + `initial_points = { file = "C:\temp\new.csv" }`, "", "single quotes"},
	{"problem = { builtin = 'quadratic', dim = 100 }\ninitial_points = { lattice = 9, low = 0, high = 1 }", "", "9^100 points"},
	{rosenbrock + "c1 = 0.9\nc2 = 0.5", "", "no run is left"},
	{rosenbrock + "rho = { from = 0.1, to = 0.5 }", "", "{ from, to, step }"},
	{rosenbrock + "rho = { from = 0.5, to = 0.1, step = 0.1 }", "", "never gets from"},
	{rosenbrock + "rho = { from = 0.1, to = 0.5, step = 1e-300 }", "", "over the limit"},
	{rosenbrock + "gtol = { from = 0, to = 1, count = 3, log = true }", "", "must be above 0"},
	{rosenbrock + "rho = .5", "", "a digit on both sides"},
	{rosenbrock + "rho = 0,5", "", "write decimals with a point"},
	{rosenbrock + "method = bfgs", "", "line 2, column 10"},
	{rosenbrock + "method = “bfgs”", "", "straight quotes"},
	{rosenbrock + "rho = " + strings.Repeat("[", 100_000), "", "line 2"},
	{"problem = { command = 'python3 f.py', dim = 2 }", "", `["python3","f.py"]`},
	{"problem = { quadratic = [1, 2] }\nmethod = 'gauss-newton'", "", "needs residuals"},
	{rosenbrock, "c2=0.1,0.9", "a list in brackets"},
	{rosenbrock, "problem=logistic", "write problem = { logistic = … }"},
	{"problem = { builtin = 'extended-rosenbrock', dim = 1_000_000 }\nmemory = [5, 1000]", "", "memory = 1000 needs more than 4 GiB"},
	{rosenbrock, "rho", "-set rho: write KEY=VALUE"},
	{rosenbrock, "roh=0.5", `-set roh=0.5: unknown key "roh"`},
	{rosenbrock, "rho={from=", "not valid TOML"},
	{rosenbrock, "problem.l2=1", "no problem of the grid has the key l2"},
	{rosenbrock + `c1 = { from = 1e-6, to = 0.1, count = 65536 }
		c2 = { from = 0.2, to = 0.9, count = 65536 }
		rho = { from = 0.1, to = 0.9, count = 65536 }
		max_iter = { from = 1, to = 65536, step = 1 }`, "", "18,446,744,073,709,551,616 cells, over the limit of 1,000,000,000"},
}

func TestInvalidGridsAreRejected(t *testing.T) {
	for _, c := range invalidGrids {
		_, err := readGrid(c.text, strings.Fields(c.set)...)
		if !input.IsInputError(err) || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%.200q %s\n got %v\nexpected bad input with %q", c.text, c.set, err, c.expected)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range invalidGrids {
		if len(c.text) < 150 {
			f.Add(c.text, c.set)
		}
	}
	f.Add(rosenbrock+"[[grid]]\nrho = { from = 0.1, to = 0.3, step = 0.1 }\n[[grid]]\ninitial_points = { scale = [1, 2] }", "method=[cg,bfgs]")
	f.Fuzz(func(t *testing.T, text, set string) {
		if lower := strings.ToLower(text + set); strings.Contains(lower, "solver") || strings.Contains(lower, "script") {
			return // reading these starts a program
		}
		p, err := Read(context.Background(), Source{Text: text, Directory: t.TempDir(), Overrides: strings.Fields(set)})
		if err != nil {
			if !input.IsInputError(err) {
				t.Fatalf("not marked as bad input: %v", err)
			}
			return
		}
		if p.ListAxes(); p.RunCount < 1000 && int64(len(listJobs(p))) != p.RunCount {
			t.Fatalf("counted %d runs, expanded %d", p.RunCount, len(listJobs(p)))
		}
	})
}
