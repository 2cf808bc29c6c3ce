package store_test

import (
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/store"
)

var vocabulary = store.Vocabulary{
	{Column: "method", Values: []string{"bfgs", "newton-cg", "CG", "cg"}},
	{Column: "search", Values: []string{"wolfe"}},
	{Column: "problem", Values: []string{"it's"}},
	{Column: "outcome", Values: []string{"max_steps", "converged"}},
}

func TestExpandFilter(t *testing.T) {
	for filter, expected := range map[string]string{
		"bfgs":                           "method = 'bfgs'",
		"BFGS wolfe rate<5%":             "method = 'bfgs' AND search = 'wolfe' AND rejection_rate<0.05",
		"not (newton-cg or cg)":          "not (method = 'newton-cg' or method = 'cg')",
		"rate > 0.3":                     "rejection_rate > 0.3",
		"rate between 7% and 30%":        "rejection_rate between 0.07 and 0.3",
		"method = 'BFGS'":                "method = 'bfgs'",
		"method not in (bfgs, 'CG')":     "method not in ('bfgs', 'CG')",
		"'IT''S'":                        "problem = 'it''s'",
		"max_steps":                      "outcome = 'max_steps'",
		"outcome = max_steps":            "outcome = 'max_steps'",
		"steps = max_steps":              "",
		"max_steps between 1 and 9":      "",
		"abs(max_steps) > 5":             "",
		"steps between 1 and max_steps":  "",
		"converged = 0":                  "",
		"run_id % 2 = 0 or 7%2 = 1":      "",
		"message like '%rate%' -- bfgs":  "",
		"f_start-f_final > 1e-3 and 'un": "",
	} {
		if expected == "" {
			expected = filter
		}
		if actual, hints := store.ExpandFilter(filter, vocabulary); actual != expected || hints != nil {
			t.Errorf("ExpandFilter(%q) = %q, %q; expected %q", filter, actual, hints, expected)
		}
	}
	if _, hints := store.ExpandFilter("method = 'bfg'", vocabulary); len(hints) != 1 || !strings.Contains(hints[0], `did you mean "bfgs"`) {
		t.Errorf("the hints for a misspelt method are %q", hints)
	}
}

func FuzzExpandFilter(f *testing.F) {
	f.Add("bfgs and method in ('x', cg) or rate > 3% /* ' */")
	f.Fuzz(func(t *testing.T, filter string) {
		if actual, _ := store.ExpandFilter(filter, nil); actual != filter && !strings.Contains(strings.ToLower(filter), "rate") && !strings.Contains(filter, "%") {
			t.Errorf("%q has no shorthand, but became %q", filter, actual)
		}
		store.ExpandFilter(filter, vocabulary)
	})
}
