package solver_test

import (
	"math"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/problems"
)

func TestQuasiNewtonFitsBadlyScaledVariables(t *testing.T) {
	for _, row := range fixture.ReadSharedRows(t, "reference/nist/index.csv") {
		if strings.HasPrefix(row["name"], "Lanczos") { // two of its terms may merge, at a stationary point
			continue
		}
		data := fixture.RequireSharedFile(t, "reference/nist/"+row["name"]+".csv")
		p := buildProblem(t, problems.Spec{Kind: "fit", Fit: row["model"], Data: data, Response: "y"})
		for _, method := range []string{"bfgs", "lbfgs"} {
			tr := runSetting(t, p, setting{"method": method, "gtol": 0, "max_steps": 3000}, fixture.ParseNumbers(t, row["start2"])...)
			if expected := parseNumber(t, row["certified_rss"]); !isClose(tr.FFinal, expected, 1e-6) {
				t.Errorf("%s on %s: %v, expected f = %v", method, row["name"], tr, expected)
			}
		}
	}
}

func TestLogisticMinimaAreReached(t *testing.T) {
	for _, row := range fixture.ReadSharedRows(t, "reference/logistic/optima.csv") {
		p := buildProblem(t, problems.Spec{
			Kind: "logistic", Logistic: fixture.RequireSharedFile(t, "reference/logistic/"+row["dataset"]+".csv"),
			L2: parseNumber(t, row["lambda"]), Standardize: row["scaling"] != "raw",
		})
		for _, method := range []string{"newton", "newton-cg", "bfgs", "lbfgs"} {
			tr := runSetting(t, p, setting{"method": method, "gtol": 1e-8, "max_steps": 100_000})
			if expected := parseNumber(t, row["f_min"]); math.Abs(tr.FFinal-expected) > 1e-9 {
				t.Errorf("%s on %s, %s, l2 = %s: %v, expected f = %v", method, row["dataset"], row["scaling"], row["lambda"], tr, expected)
			}
		}
	}
}
