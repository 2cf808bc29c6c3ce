package store

import (
	"context"

	"github.com/stepsweep/stepsweep/record"
)

// UpdateProblemRevision stores the Revision of a problem, if the database has the problem.
func (w *Writer) UpdateProblemRevision(ctx context.Context, problem *record.Problem) error {
	return w.runTransaction(ctx, func(context.Context) error {
		return w.exec("UPDATE problem_rows SET code_revision = ? WHERE key = ?", problem.Revision, []byte(problem.Key))
	})
}
