package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/solver"
	"github.com/stepsweep/stepsweep/solver/linesearch"
)

func TestWolfeExampleShowsEveryHealthAndPassesTheAudit(t *testing.T) {
	t.Parallel()
	s := sweepExample(t, "wolfe")
	for _, health := range []string{"low", "healthy", "high"} {
		s.assertAtLeast("the fraction of "+health+" runs", s.queryAggregate("avg(health = '"+health+"')", "true"), 0.05)
	}
	s.auditDatabase(resultsPath)
}

func TestLogisticExamplePassesTheAudit(t *testing.T) {
	t.Parallel()
	sweepExample(t, "logistic").auditDatabase(resultsPath)
}

func TestEveryMethodSearchAndProblemPassesTheAudit(t *testing.T) {
	t.Parallel()
	var searches, methods, problemNames []string
	for _, rule := range linesearch.Rules {
		searches = append(searches, rule.Name)
	}
	for _, method := range solver.Methods {
		if method.Name != "gauss-newton" {
			methods = append(methods, method.Name)
		}
	}
	for _, builtin := range problems.ListBuiltins() {
		problemNames = append(problemNames, builtin.Name)
	}
	withResiduals := append(problems.ListProblemSet("mgh"), "quartic", "himmelblau", "cubic-root")

	s := sweepResults{newWorkspace(t)}
	s.writeFile("product.toml", fmt.Sprintf(`
		search    = %s
		max_steps = 15
		[[grid]]
		method  = %s
		problem = %s
		[[grid]]
		method  = "gauss-newton"
		problem = %s`, formatTOMLStrings(searches), formatTOMLStrings(methods), formatTOMLStrings(problemNames), formatTOMLStrings(withResiduals)))
	s.runCommand("sweep", "-grid", "product.toml")

	expected := float64(len(searches) * (len(methods)*len(problemNames) + len(withResiduals)))
	s.assertBetween("the number of runs", s.queryAggregate("count(*)", "true"), expected, expected)
	s.assertAllRuns("true", "steps > 0")
	s.auditDatabase(resultsPath)
}

func formatTOMLStrings(words []string) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, strconv.Quote(word))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
