package builtin

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/backend/scaling"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver"
)

var updatePage = flag.Bool("update", false, "rewrite docs/parameters.md")

func TestFindConflict(t *testing.T) {
	s := NewSolver()
	for search, expected := range map[string]bool{"wolfe": true, "hager-zhang": true, "more-thuente": false, "armijo": false} {
		if conflict := s.FindConflict(s.NewSetting(Values{"search": search, "c1": 0.1, "c2": 0.1})); (conflict != "") != expected {
			t.Errorf("%s with c1 = c2: conflict %q", search, conflict)
		}
	}
	for c1, expected := range map[float64]bool{0.49: false, 0.5: true} {
		if conflict := s.FindConflict(s.NewSetting(Values{"search": "hager-zhang", "c1": c1})); (conflict != "") != expected {
			t.Errorf("hager-zhang with c1 = %v: conflict %q", c1, conflict)
		}
	}
}

const pageHeader = "# Parameters\n\n" +
	"<!-- Generated: go test ./backend/builtin -update -->\n\n" +
	"Each key is an axis of a [grid](grids.md) and a column of the [`runs` view](record.md), where it is\n" +
	"NULL for a run that does not use it. [Algorithms](algorithms.md) says which methods and searches use\n" +
	"each key.\n\n| key | meaning | values | default |\n|---|---|---|---|\n"

func TestParametersPageIsCurrent(t *testing.T) {
	const path = "../../docs/parameters.md"
	s, page := NewSolver(), pageHeader
	for _, p := range scaling.WrapSolver(s).ListParameters() {
		var values []string
		if p.Range != nil {
			values = append(values, p.Range.String())
		}
		for _, word := range p.Words {
			values = append(values, "`"+word+"`")
		}
		page += fmt.Sprintf("| `%v` | %s | %s | %s |\n", p.ID, strings.ReplaceAll(p.Doc, "|", `\|`), strings.Join(values, ", "), describeDefault(s, p))
	}
	if *updatePage {
		if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(path); err != nil || string(stored) != page {
		t.Errorf("%s is out of date (%v); run this test with -update", path, err)
	}
}

// describeDefault gives the default method's default, and then those that differ.
func describeDefault(s *Solver, p record.Parameter) string {
	if p.Default == nil {
		return "unset"
	}
	var values []record.Value
	methodsByValue := map[record.Value][]string{}
	for _, method := range solver.Methods {
		value := p.Default(s.NewSetting(Values{"method": method.Name}))
		if methodsByValue[value] = append(methodsByValue[value], method.Name); !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	text := fmt.Sprintf("`%v`", values[0])
	for _, value := range values[1:] {
		text += fmt.Sprintf("; `%v` for %s", value, strings.Join(methodsByValue[value], ", "))
	}
	return text
}
