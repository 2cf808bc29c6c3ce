package diagnosis

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/suggest"
	"github.com/stepsweep/stepsweep/store"
)

// SelectCause narrows a selection to the flagged runs that have the cause with this Name.
func SelectCause(runs store.Selection, name string, band health.Band) (store.Selection, error) {
	index := findRuleIndex(name)
	if index < 0 {
		var names []string
		for _, r := range rules {
			names = append(names, r.Name)
		}
		return runs, input.Errorf("unknown cause %q; %s", name, suggest.FormatHint(name, slices.Compact(slices.Sorted(slices.Values(names)))))
	}
	return runs.And(fmt.Sprint(buildRuleIndexSQL(band), " = ", index)), nil
}

// SelectRunIDs returns the ids of the selected runs in ascending order. Unless cause is empty, it
// keeps only the runs with that cause.
func SelectRunIDs(ctx context.Context, db *store.Reader, runs store.Selection, cause string, band health.Band) (ids []int64, err error) {
	if err := cmp.Or(band.Validate(), db.CheckFilter(ctx, runs)); err != nil {
		return nil, err
	}
	selected, err := band.ApplyTo(ctx, db, runs)
	if err == nil && cause != "" {
		selected, err = SelectCause(selected, cause, band)
	}
	if err != nil {
		return nil, err
	}
	err = db.ScanRuns(ctx, selected, store.NewRunScanner([]string{"run_id"},
		func(row []any) int64 { return store.ToInt64(row[0]) }, func(id *int64) { ids = append(ids, *id) }))
	return ids, runs.WrapFilterError(err)
}
