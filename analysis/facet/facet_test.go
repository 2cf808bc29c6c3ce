package facet_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stepsweep/stepsweep/analysis/analysistest"
	"github.com/stepsweep/stepsweep/analysis/facet"
	"github.com/stepsweep/stepsweep/store"
)

// The index must agree with SQL, from which the overview and the downloads select the same runs.
func TestIndexMatchesSQL(t *testing.T) {
	db := analysistest.SweepGrids(t, `problem = ["beale", { formula = "sqrt(x) + y^2", name = "it's" }]; initial_points = [[1, 1], [-1, 2]]
method = ["bfgs", "steepest"]; search = ["armijo", "golden"]; alpha_init = ["unit", 1e-5, 2, 10]; rho = [0.1, 0.30000000000000004]; max_steps = 9`)
	index := analysistest.Must(facet.BuildIndex(t.Context(), db, store.Selection{Sweep: 1}))
	facets := analysistest.Must(index.RunQuery(t.Context(), db, facet.Query{})).Facets
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		filtered := store.Selection{Sweep: 1, Where: []string{"", "run_id % 3 > 0"}[random.IntN(2)]}
		query := facet.Query{Mask: analysistest.Must(index.BuildMask(t.Context(), db, filtered)), Limit: 1000,
			Order: store.SortKey{Column: []string{"rho", "rejection_rate", "method", "message"}[random.IntN(4)], Descending: random.IntN(2) == 0}}
		if random.IntN(2) == 0 {
			query.Conditions = append(query.Conditions, store.Condition{Column: "steps", Min: new(2.0), Max: new(9.0)})
		}
		for _, i := range random.Perm(len(facets))[:random.IntN(3)] {
			condition := store.Condition{Column: facets[i].Column}
			for range 2 {
				condition.Values = append(condition.Values, store.FormatKey(facets[i].Values[random.IntN(len(facets[i].Values))]))
			}
			if condition.Column == "alpha_init" && random.IntN(2) == 0 {
				condition.Values, condition.Min = nil, new(2.0)
			}
			query.Conditions = append(query.Conditions, condition)
		}
		selectExcept := func(column string) store.Selection {
			selection := filtered
			for _, condition := range query.Conditions {
				if condition.Column != column {
					selection = selection.And(condition.FormatSQL())
				}
			}
			return selection
		}
		var expected []int64
		for row, err := range db.StreamListing(t.Context(), store.RunListing{Selection: selectExcept(""), Columns: []string{"run_id"}, OrderBy: []store.SortKey{query.Order}}, -1) {
			expected = append(expected, store.ToInt64(analysistest.Must(row, err)[0]))
		}
		result := analysistest.Must(index.RunQuery(t.Context(), db, query))
		if !slices.Equal(result.RunIDs, expected) || result.RunCount != len(expected) {
			t.Fatalf("%+v by %v: got %v, expected %v", selectExcept(""), query.Order, result.RunIDs, expected)
		}
		counted := result.Facets[random.IntN(len(facets))]
		for i, value := range counted.Values {
			selection := selectExcept(counted.Column).And(store.Condition{Column: counted.Column, Values: []string{store.FormatKey(value)}}.FormatSQL())
			if count := analysistest.Must(db.CountRuns(t.Context(), selection)); int(count) != counted.Counts[i] {
				t.Fatalf("%+v: the facet counts %d runs, expected %d", selection, counted.Counts[i], count)
			}
		}
	}
}
