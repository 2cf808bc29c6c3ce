//go:build unix

package program

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Each case has a script, and files that belong to the fingerprint, to the revision only, or to neither.
// ROOT stands for the parent of the working directory.
var loadCases = map[string]struct {
	args                          []string
	files                         map[string]string
	portable, machine, irrelevant string
}{
	"Python": {
		args: []string{"python3", "src/f.py"},
		files: map[string]string{
			"work/src/f.py": "import sys, model as m\nsys.path.insert(0, os.path.join(HERE, 'vendor'))\nfrom pkg.a import (\n b)\n" +
				"def f():\n    import lazy, fast, numpy, mine, onpath\nimportlib.import_module('plugin')\nopen('log.txt', 'a')\nctypes.CDLL('./libf.so')",
			"work/src/model.py":                         "from helpers import g",
			"env/lib/python3.13/site-packages/mine.pth": "ROOT/editable",
		},
		portable:   "work/src/model.py work/src/helpers.py work/src/vendor/lazy.py work/src/pkg/deep/c.py work/src/plugin.py",
		machine:    "env/bin/python3 env/lib/python3.13/site-packages/numpy/core/a.py editable/mine/__init__.py modules/onpath.py work/src/fast.cpython-313.so work/libf.so",
		irrelevant: "work/src/plot.py work/log.txt work/src/pkg/__pycache__/a.pyc env/lib/python3.13/site-packages/pandas/a.py",
	},
	"Python module": {args: []string{"python3", "-m", "app.main"}, portable: "work/app/main.py work/app/model.py", irrelevant: "work/plot.py"},
	"inline code":   {args: []string{"python3", "-c", "import model; model.serve()"}, portable: "work/model.py", irrelevant: "work/plot.py"},
	"R": {
		args: []string{"Rscript", "f.R"},
		files: map[string]string{"work/f.R": `library(mypkg); source(file.path("lib", "my_model.R")); source("../common.R"); source("ROOT/abs/x.R")` +
			"\n" + `for (f in list.files("R", full.names = TRUE)) source(f)`},
		portable: "common.R work/R/any.R work/lib/my_model.R", machine: "abs/x.R env/lib/R/library/mypkg/DESCRIPTION", irrelevant: "work/lib/other.R work/.Rhistory",
	},
	"shell": {
		args:     []string{"./run"},
		files:    map[string]string{"work/run": "#!/bin/sh\n. \"$(dirname \"$0\")/lib.sh\"\nfor f in conf/*.sh; do . $f; done\nsolver | python3 f.py", "work/f.py": "import model", "env/bin/solver": "\x7fELF"},
		portable: "work/lib.sh work/conf/a.sh work/model.py", machine: "env/bin/solver", irrelevant: "work/other.sh",
	},
	"working directory of a wrapper": {
		args:     []string{"./run.sh"},
		files:    map[string]string{"work/run.sh": "cd src && exec python3 f.py", "work/src/f.py": "import math, \\\n  model"},
		portable: "work/src/model.py", irrelevant: "work/src/plot.py",
	},
	"computed module name": {
		args:    []string{"python3", "f.py", "a"},
		files:   map[string]string{"work/f.py": "import_module('model_' + sys.argv[1])\nimport_module(f'losses.{name}')"},
		machine: "work/model_a.py work/losses/huber.py", irrelevant: "work/plots/plot.py",
	},
	"output arguments":   {args: []string{"python3", "f.py", "--out=a.csv", "-o", "b.csv", "c.log"}, portable: "work/f.py", irrelevant: "work/a.csv work/b.csv work/c.log"},
	"executable on PATH": {args: []string{"solver"}, machine: "env/bin/solver", irrelevant: "work/plot.py"},
}

func TestEditsChangeFingerprintOrRevision(t *testing.T) {
	for name, c := range loadCases {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			t.Setenv("PATH", filepath.Join(root, "env/bin"))
			t.Setenv("PYTHONPATH", filepath.Join(root, "modules"))
			appendText := func(name, text string) {
				path := filepath.Join(root, name)
				os.MkdirAll(filepath.Dir(path), 0o755)
				old, _ := os.ReadFile(path)
				if err := os.WriteFile(path, append(old, strings.ReplaceAll(text, "ROOT", root)...), 0o755); err != nil {
					t.Fatal(err)
				}
			}
			for name, text := range c.files {
				appendText(name, text)
			}
			for name := range strings.FieldsSeq("env/bin/python3 env/bin/Rscript " + c.portable + " " + c.machine + " " + c.irrelevant) {
				appendText(name, "")
			}
			command := &Command{Args: c.args, Dir: filepath.Join(root, "work")}
			for expected, names := range map[[2]bool]string{{true, true}: c.portable, {false, true}: c.machine, {false, false}: c.irrelevant} {
				for name := range strings.FieldsSeq(names) {
					fingerprint, _ := command.ComputeFingerprint(nil)
					revision := command.ComputeRevision()
					appendText(name, "\n# edited")
					newFingerprint, err := command.ComputeFingerprint(nil)
					if actual := [2]bool{newFingerprint != fingerprint, command.ComputeRevision() != revision}; actual != expected || err != nil {
						t.Errorf("%s: fingerprint and revision changed: %v, expected %v; error %v", name, actual, expected, err)
					}
				}
			}
		})
	}
}

func TestMissingExecutableHasUnknownRevision(t *testing.T) {
	if revision := (&Command{Args: []string{"./absent"}, Dir: t.TempDir()}).ComputeRevision(); revision != UnknownRevision {
		t.Errorf("revision %q", revision)
	}
}

func TestInputHashCoversDataFilesButNotOutput(t *testing.T) {
	const script = `"""Run it with sweep -grid grid.toml"""
DATA, LOG = Path(__file__).parent / "data", "calls.txt"
config, rows = json.load(open("config.json")), read_csv(DATA / "rows.csv")
folds = [np.load(f"fold{i}.npy") for i in range(3)]
pattern = f"traces/{os.getpid()}.json"
table.to_csv("result.csv")
name = f"{stem}.csv"`
	inputs := strings.Fields("config.json data/rows.csv fold2.npy images/a.npy settings.conf")
	others := strings.Fields("grid.toml calls.txt traces/1.json result.csv runs.csv data/unused.csv out/a.csv")
	command := &Command{Args: []string{"sh", "run.sh", "--images", "images", "--out=out"}, Dir: t.TempDir()}
	writeCount := 0
	writeFile := func(name, text string) {
		path := filepath.Join(command.Dir, name)
		os.MkdirAll(filepath.Dir(path), 0o755)
		if writeCount++; os.WriteFile(path, []byte(text+strings.Repeat("\n", writeCount)), 0o644) != nil {
			t.Fatal("cannot write", path)
		}
	}
	writeFile("run.sh", ". ./settings.conf\npython3 f.py")
	writeFile("f.py", script)
	hashAfterRun := func() string {
		hashInputs := command.WatchInputs()
		writeFile("calls.txt", "")
		writeFile(fmt.Sprintf("traces/%d.json", writeCount), "")
		return hashInputs()
	}
	for _, name := range slices.Concat(inputs, others) {
		before := hashAfterRun()
		writeFile(name, "1")
		if hasChanged := hashAfterRun() != before; hasChanged != slices.Contains(inputs, name) {
			t.Errorf("%s changes the hash: %t", name, hasChanged)
		}
	}
}
