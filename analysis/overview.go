// Package analysis combines the packages below it, each of which answers one question about stored
// runs. They return values and print nothing.
package analysis

import (
	"context"

	"github.com/stepsweep/stepsweep/analysis/diagnosis"
	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/analysis/scoring"

	"github.com/stepsweep/stepsweep/store"
)

// An Overview is the diagnosis and the ranking of a selection.
type Overview struct {
	Diagnosis *diagnosis.Diagnosis
	Ranking   *ranking.Ranking
}

// Summarize diagnoses and ranks from one pass over the runs.
func Summarize(ctx context.Context, db *store.Reader, runs store.Selection, band health.Band, options ranking.RankOptions) (Overview, error) {
	runSet, err := scoring.NewRunSet(ctx, db)
	if err != nil {
		return Overview{}, err
	}
	accumulator := diagnosis.NewAccumulator(runs, band)
	if err := db.ScanRuns(ctx, runs, accumulator.NewScanner(), runSet.NewScanner()); err != nil {
		return Overview{}, err
	}
	d, err := accumulator.BuildDiagnosis(ctx, db)
	if err != nil {
		return Overview{}, err
	}
	r, err := ranking.RankScannedRuns(ctx, db, runs, runSet, options)
	return Overview{d, r}, err
}
