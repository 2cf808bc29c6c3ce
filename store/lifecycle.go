package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/stepsweep/stepsweep/record"
)

const nowSQL = "strftime('%Y-%m-%dT%H:%M:%SZ')"

// nextRunIDSQL is the lowest run id above all that are used or reserved.
var nextRunIDSQL = "max((SELECT coalesce(max(run_id_limit), 1) FROM main.sweep_rows), " + buildNextIDSQL("run_rows") + ")"

// A GradientFault is a finding of the gradient check that precedes a sweep.
type GradientFault struct {
	Problem *record.Problem
	Finding string
}

// BeginSweep inserts a sweep, or resumes the one with the same Fingerprint, and makes it the latest.
// It sets the fields of sweep that the database determines.
func (w *Writer) BeginSweep(ctx context.Context, sweep *Sweep, problems []*record.Problem, faults []GradientFault) error {
	return w.runTransaction(ctx, func(ctx context.Context) error {
		if err := w.upsertSweep(ctx, sweep); err != nil {
			return err
		}
		if sweep.Status == Running {
			if err := w.claimSweep(sweep); err != nil {
				return err
			}
		}
		ids, err := w.internProblems(len(faults), func(i int) *record.Problem { return faults[i].Problem })
		if err != nil {
			return err
		}
		insert := newBulkStatement(w.conn, "INSERT OR REPLACE INTO gradient_faults VALUES ", 3, "")
		for i, fault := range faults {
			insert.addValues(sweep.ID, ids[i], fault.Finding)
		}
		return cmp.Or(insert.flush(), w.updateProblems(problems))
	})
}

// upsertSweep inserts or updates a sweep's row. A new sweep reserves one run id for each cell, so
// that a grid's run ids do not depend on the order in which its runs complete.
func (w *Writer) upsertSweep(ctx context.Context, s *Sweep) error {
	s.Kind = cmp.Or(s.Kind, KindGrid)
	return w.conn.QueryRowContext(ctx, `
		INSERT INTO main.sweep_rows (cells, fingerprint, name, grid, grid_path, overrides, notes, version, kind, arguments,
			shards, parent_sweep_id, started_at, status, recency, first_run, run_id_limit)
		VALUES (?1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, coalesce(?, `+nowSQL+`), ?,
			(SELECT coalesce(max(recency), 0) + 1 FROM main.sweep_rows), `+nextRunIDSQL+`, `+nextRunIDSQL+` + ?1)
		ON CONFLICT (fingerprint) DO UPDATE SET grid = excluded.grid, grid_path = excluded.grid_path,
			overrides = excluded.overrides, notes = excluded.notes, arguments = coalesce(nullif(excluded.arguments, '[]'), arguments),
			cells = max(cells, excluded.cells), shards = coalesce(excluded.shards, shards),
			parent_sweep_id = coalesce(excluded.parent_sweep_id, parent_sweep_id),
			recency = iif(recency = excluded.recency - 1, recency, excluded.recency)
		RETURNING sweep_id, first_run, cells, started_at, coalesce(finished_at, ''), status`,
		s.Cells, s.Fingerprint, s.Name, s.Grid, s.GridPath, stringList(s.Overrides), stringList(s.Notes), s.Version, s.Kind,
		stringList(s.Arguments), nullIfZero(s.Shards), nullIfZero(s.ParentID), nullIfZero(s.StartedAt), Running,
	).Scan(&s.ID, &s.firstRunID, &s.Cells, &s.StartedAt, &s.FinishedAt, &s.Status)
}

// updateSweep runs body in a transaction, after checking that the sweep still exists: a later sweep
// may take the id and the reserved run ids of a deleted one.
func (w *Writer) updateSweep(ctx context.Context, sweep *Sweep, body func(context.Context) error) error {
	return w.runTransaction(ctx, func(ctx context.Context) error {
		if err := w.checkSweepExists(sweep); err != nil {
			return err
		}
		return body(ctx)
	})
}

func (w *Writer) checkSweepExists(sweep *Sweep) error {
	count, err := w.queryInt("SELECT count(*) FROM sweep_rows WHERE sweep_id = ? AND first_run = ? AND fingerprint = ?",
		sweep.ID, sweep.firstRunID, sweep.Fingerprint)
	if err == nil && count == 0 {
		return errors.New("another process deleted or superseded this sweep while it ran; repeat the command to restart it")
	}
	return err
}

// growSweep extends a sweep that is not a grid to include count cells, and replaces each NextCell
// with a new index.
func (w *Writer) growSweep(sweep *Sweep, count int, getCell func(int) *int64) (err error) {
	if sweep.Kind == KindGrid {
		return nil
	}
	if sweep.Cells, err = w.queryInt("SELECT cells FROM sweep_rows WHERE sweep_id = ?", sweep.ID); err != nil {
		return err
	}
	for i := range count {
		cell := getCell(i)
		if *cell == NextCell {
			*cell = sweep.Cells
		}
		sweep.Cells = max(sweep.Cells, *cell+1)
	}
	return w.exec("UPDATE sweep_rows SET cells = ? WHERE sweep_id = ?", sweep.Cells, sweep.ID)
}

// reserveRevisionIDs reserves a second run id for each cell, on its first call for a Sweep. These
// ids go to recomputed runs whose previous revision remains in another sweep.
func (w *Writer) reserveRevisionIDs(sweep *Sweep) (err error) {
	if sweep.firstRevisionID == 0 {
		sweep.firstRevisionID, err = w.queryInt("UPDATE main.sweep_rows SET run_id_limit = "+nextRunIDSQL+
			" + cells WHERE sweep_id = ? RETURNING run_id_limit - cells", sweep.ID)
	}
	return err
}

// SetStatus updates the status of a sweep. Partial becomes Finished if a grid has all its runs.
func (w *Writer) SetStatus(ctx context.Context, sweep *Sweep, status Status) error {
	if status == sweep.Status && status == Finished {
		return nil
	}
	return w.updateSweep(ctx, sweep, func(context.Context) error {
		if status == Running {
			return w.claimSweep(sweep)
		}
		w.runningSweeps = slices.DeleteFunc(w.runningSweeps, func(id int64) bool { return id == sweep.ID })
		if status == Partial && sweep.Kind == KindGrid {
			runCount, err := w.queryInt("SELECT count(*) FROM members WHERE sweep_id = ?", sweep.ID)
			if err != nil {
				return err
			}
			if runCount == sweep.Cells {
				status = Finished
			}
		}
		sweep.Status = status
		return w.exec(`UPDATE sweep_rows SET status = ?1,
			finished_at = iif(?2, coalesce(iif(status = ?1, finished_at, NULL), `+nowSQL+`), NULL) WHERE sweep_id = ?3`,
			status, status == Finished || status == Partial, sweep.ID)
	})
}

// SaveRace replaces the history of a tune. race is JSON without database ids, which a merge changes.
func (w *Writer) SaveRace(ctx context.Context, sweep *Sweep, race string) error {
	return w.updateSweep(ctx, sweep, func(context.Context) error {
		return w.exec("UPDATE sweep_rows SET race = ? WHERE sweep_id = ?", race, sweep.ID)
	})
}

// InvalidateProblem prevents the reuse of a problem's runs and the resumption of their sweeps.
// Both remain stored.
func (w *Writer) InvalidateProblem(ctx context.Context, problemKey string) error {
	return w.runTransaction(ctx, func(context.Context) error {
		w.cache = idCache{}
		const problemID = "(SELECT problem_id FROM problem_rows WHERE key = ?)"
		key := []byte(problemKey)
		return w.exec(`
			UPDATE sweep_rows SET fingerprint = randomblob(16) WHERE sweep_id IN (
				SELECT sweep_id FROM members JOIN run_rows USING (run_id) JOIN starts USING (start_id)
				WHERE problem_id = `+problemID+`);
			UPDATE starts SET key = randomblob(16) WHERE problem_id = `+problemID+`;
			UPDATE problem_rows SET key = randomblob(16) WHERE key = ?`, key, key, key)
	})
}

// updateProblems stores the current paths of problems, so that their runs can be replayed after files
// have moved, and the suffixed names of problems that share a name in this grid. A problem that was
// only tracked so far also gets the findings of its checks.
func (w *Writer) updateProblems(problems []*record.Problem) error {
	locations := newBulkStatement(w.conn, `UPDATE problem_rows
		SET definition = column2, directory = column3, problem = coalesce(column4, problem) FROM (VALUES `, 4,
		") WHERE key = column1 AND (definition, directory, problem) IS NOT (column2, column3, coalesce(column4, problem))")
	findings := newBulkStatement(w.conn, `UPDATE problem_rows
		SET code_revision = column2, differenced = column3, precision_relative = column4, precision_absolute = column5
		FROM (VALUES `, 5, ") WHERE key = column1 AND code_revision = '' AND column2 != ''")
	for _, p := range problems {
		locations.addValues([]byte(p.Key), nullIfNil(p.Definition), p.Directory, nullIf(!p.Renamed, p.Name))
		findings.addValues([]byte(p.Key), p.Revision, p.Differenced, p.Precision.Relative, p.Precision.Absolute)
	}
	return cmp.Or(locations.flush(), findings.flush())
}
