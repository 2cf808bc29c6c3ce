package store

import (
	"strings"
	"testing"
)

// The driver is the oracle: it returns the rows of the last statement that it finds.
func FuzzSQLText(f *testing.F) {
	for _, seed := range []string{"1", "';'", "1; SELECT 2", "1 -- ;", "1) AS a, (2", "1 /* ; */", "[a;b]", "1 /*/ ; */", "$a(;)", "$a(')) AS a, (1 --'"} {
		f.Add(seed)
	}
	db := openDatabase("unused", "mode=memory", true)
	defer db.Close()
	readColumnNames := func(query string) string {
		rows, err := db.Query(query)
		if err != nil {
			return "first"
		}
		defer rows.Close()
		names, _ := rows.Columns()
		return strings.Join(names, " ")
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "with") { // it might never end
			t.Skip()
		}
		if checkFragment(text) == nil && readColumnNames("SELECT ("+text+"\n) AS first") != "first" {
			t.Errorf("the fragment %q reshaped its statement", text)
		}
		if query, err := onlyStatement("SELECT 0 AS first, " + text); err == nil && !strings.HasPrefix(readColumnNames(query), "first") {
			t.Errorf("%q is more than one statement", query)
		}
	})
}
