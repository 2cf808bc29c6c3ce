package tracking

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/stepsweep/stepsweep/record"
)

// Both inputs describe one step on (x − 3)² from 0, where α = 1 is rejected and α = 0.5 accepted.
const (
	validLog = `{"event": "start", "x0": [0], "options": {"c1": 0.01, "lr": 2}}
a line that is ignored
{"x": [0], "f": 9, "g": [-6]}
{"x": [6], "f": 9}
{"x": [3], "f": 0, "g": [0]}
{"event": "step", "alpha": 0.5}
{"event": "end", "x": [3], "converged": true}
`
	validTable = `step,alpha,f,accepted,c1,lr,outcome
1,0,9,,0.01,2,converged
1,1,9,false,0.01,2,converged
1,0.5,0,true,0.01,2,converged
`
)

func describeRuns(text string) string {
	runs, _, err := parseRuns("in", strings.NewReader(text))
	if err != nil {
		return err.Error()
	}
	var parts []string
	for _, run := range runs {
		part := fmt.Sprintf("%s %v→%v c1=%v %s", run.result.Outcome, run.result.FStart, run.result.FFinal, run.setting.GetNumber(record.ParameterC1), run.setting.Options)
		for _, step := range run.steps {
			for _, trial := range step.Trials {
				part += fmt.Sprintf(" %v:%v", trial.Alpha, trial.Verdict)
			}
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

func TestEquivalentInputsGiveTheSameRun(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(validLog)
	for _, text := range []string{
		validLog, validTable, utf16, "\ufeff" + strings.ReplaceAll(validLog, "\n", "\r\n"),
		strings.NewReplacer(",", ";", ".", ",", "false", "FALSE", "true", "1", "alpha", "Alpha").Replace(validTable),
		strings.NewReplacer(`"start"`, `["start"]`, "0.01", "[0.01]", `"f": 9`, `"f": [9]`, "true", "[true]", "[6]", "6").Replace(validLog),
	} {
		if actual, expected := describeRuns(text), `converged 9→0 c1=0.01 {"lr":2} 1:armijo 0.5:accepted`; actual != expected {
			t.Errorf("%q: got %s, expected %s", text, actual, expected)
		}
	}
}

func TestOutcomesAndErrors(t *testing.T) {
	const header = "run_id,step,alpha,f,verdict\n"
	for text, expected := range map[string]string{
		`{"x": [0], "f": 9, "g": [-6]}` + "\n" + `{"x": [3], "f": 0, "g": [0]}`:  "converged 9→0 c1=0  1:accepted",
		`{"x": [0], "f": 9, "g": [-6]}` + "\n" + `{"x": [1], "f": 4, "g": [-4]}`: "unknown 9→4",
		`{"x": [NaN], "f": 1}` + "\n" + `{"x": [3], "f": NaN}`:                   "bad_start",
		`{"x": [0], "f": 9}` + "\n" + `{"event": "step", "x": [1]}`:              "unknown 9→9",
		`{"x": [0], "f": NaN}`: "bad_start",
		`{"x": [0], "g": [-6]}` + "\n" + `{"x": [6], "f": 9}` + "\n" + `{"x": [3], "f": 0}` + "\n" + `{"event": "step"}`: "unknown NaN→0 c1=0  1:armijo 0.5:accepted",
		"Unnamed: 0,step,alpha,f,accepted\n0,1,1,5,Y\n":                                                                  "unknown NaN→5 c1=0  1:accepted",
		header + "a,1,1,5,accepted\nb,1,1,inf,rejected\na,2,1,4,rejected\na,2,2,3,accepted\n":                            "unknown NaN→3 c1=0  1:accepted 1:curvature 2:accepted; search_failed NaN→NaN c1=0  1:nonfinite",

		validLog + `{"x": [0], "f": 1`:                            "in:8: invalid event: it is not a JSON object",
		validLog + `{"x": [0]}`:                                   `in:8: invalid event: it has neither "f" nor "g"`,
		validLog + `{"f": 1}`:                                     `in:8: invalid event: it has no "x"`,
		validLog + `{"x": [0], "f": "low"}`:                       `in:8: invalid event: the value of "f" has the wrong type`,
		validLog + `{"event": "end"}`:                             "in:8: invalid event: the run ends before",
		strings.Replace(validLog, "[6]", "[6, 1]", 1):             `in:4: invalid event: "x" has length 2`,
		strings.Replace(validLog, `"step"`, `"stop"`, 1):          `in:6: invalid event: "event" is "stop"`,
		`[{"x": [0], "f": 9}]`:                                    "in:1: a log has one JSON object on each line",
		"step,f,verdict\n1,2,accepted\n":                          `in: it has no column "alpha"`,
		header + "a,1,one,5,accepted\n":                           `in:2: alpha is "one"`,
		header + "a,1,1,5,maybe\n":                                `in:2: verdict is "maybe"`,
		header + "a,1,1,5,accepted\na,1,2,4,accepted\n":           "in:3: step 1 has a second accepted trial",
		header + "a,2,1,5,accepted\na,1,2,4,accepted\n":           "in:3: step decreases",
		strings.ReplaceAll(validTable, "converged", "successful"): `in:2: outcome is "successful"`,
	} {
		if actual := describeRuns(text); !strings.HasPrefix(actual, expected) {
			t.Errorf("%q: got %s, expected %s", text, actual, expected)
		}
	}
}

func TestImportingTwiceAddsNothing(t *testing.T) {
	destination := Destination{DB: filepath.Join(t.TempDir(), "results.db"), Name: "log", Note: func(string) {}}
	for _, c := range []struct {
		text    string
		sweepID int64
		isNew   bool
	}{{validLog + validLog, 1, true}, {validTable, 2, true}, {validLog + validLog, 1, false}} {
		destination.Name += "2"
		summary, isNew, err := Import(t.Context(), destination, "in", strings.NewReader(c.text))
		if err != nil || summary.Sweep.ID != c.sweepID || isNew != c.isNew || summary.Sweep.Cells != summary.RunCount {
			t.Errorf("got %+v, %t, %v, expected sweep %d", summary, isNew, err, c.sweepID)
		}
	}
}

func TestCatalogSharesAStartOnlyBetweenSettingsOfOneObjective(t *testing.T) {
	catalog := newCatalog("fit", nil)
	findKey := func(settingKey string, f float64, g ...float64) string {
		run := &observedRun{start: []float64{0}, startGradient: g, setting: &record.Setting{Solver: "scipy", Key: settingKey}}
		run.result.FStart = f
		return catalog.findStart(run).Key
	}
	first := findKey("nelder-mead", 1)
	if findKey("bfgs", 1, 2) != first || findKey("cg", 1, 2) != first {
		t.Error("the methods of one objective have different starts")
	}
	if findKey("lbfgs", 5, 2) == first || findKey("lbfgs", 1, 5) == first || findKey("bfgs", 1, 2) == first {
		t.Error("another f, another g or a repeated call has the same start")
	}
}

func FuzzParseRuns(f *testing.F) {
	f.Add(validLog)
	f.Add(validTable)
	f.Add(`{"x":[1,1],"f":2}` + "\n" + `{"x":[1.001,1],"f":3}` + "\n" + `{"x":[1,1.001],"f":1}` + "\n" + `{"event":"step","x":[2,2]}`)
	f.Add(`{"event":"batch","dim":1,"x":[3,9,0,0,-6,1,9,0,6,2,0,0,7,1,4,0,0.5,3]}` + "\n" + `{"event":"pause","f_evals":9}`)
	f.Fuzz(func(t *testing.T, text string) {
		runs, _, _ := parseRuns("in", strings.NewReader(text))
		for _, run := range runs {
			trialCount := 0
			for _, step := range run.steps {
				trialCount += len(step.Trials)
			}
			if result := run.result; result.Steps != len(run.steps) || result.Trials != trialCount || result.Outcome == "" {
				t.Errorf("%+v does not match %d steps with %d trials", result, len(run.steps), trialCount)
			}
		}
	})
}
