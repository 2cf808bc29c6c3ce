package store

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/record"
)

// LoadRun returns the inputs and the result of a stored run.
func (r *Reader) LoadRun(ctx context.Context, runID int64) (spec record.RunSpec, result record.Result, err error) {
	var xFinal string
	p, setting, fields := new(record.Problem), new(record.Setting), bindResultFields(&result, &xFinal)
	spec = record.RunSpec{Start: &record.Start{Problem: p}, Setting: setting}
	var point any
	cells, dest := newCells(len(fields) + int(record.ParameterCount))
	err = r.db.QueryRowContext(ctx, `SELECT `+strings.Join(append(listResultColumns(), settingTable.columns...), ", ")+`,
		settings.key, starts.key, initial_point, depth, p.key, `+strings.Join(problemTable.columns, ", ")+`
		FROM run_rows JOIN settings USING (setting_id) JOIN starts USING (start_id) JOIN problem_rows p USING (problem_id)
		WHERE run_id = ?`, runID).Scan(slices.Concat(dest, []any{&setting.Solver, &setting.SolverVersion, &setting.Options, &setting.SolverDefinition,
		&setting.Key, &spec.Start.Key, &point, &spec.Depth}, listProblemFields(p))...)
	if errors.Is(err, sql.ErrNoRows) {
		return spec, result, r.newMissingRunError(runID)
	}
	for i, field := range fields {
		field.setValue(cells[i])
	}
	if math.IsNaN(result.ExactFStart) {
		result.ExactFStart = result.FStart
	}
	for i, cell := range cells[len(fields):] {
		switch id := record.ParameterID(i); cell := cell.(type) {
		case string:
			setting.SetValue(id, record.Value{Word: cell})
		case int64, float64:
			if id == record.ParameterSafeguards {
				setting.SetValue(id, record.Value{Word: strconv.FormatBool(toInt(cell) == 1)})
			} else {
				setting.SetValue(id, record.Value{Number: ToFloat64(cell)})
			}
		}
	}
	if setting.Options == "{}" {
		setting.Options = ""
	}
	spec.Start.Point, result.X = parsePointJSON(point), parsePointJSON(xFinal)
	return spec, result, wrapSQLiteError(r.path, err)
}

func (r *Reader) newMissingRunError(runID int64) error {
	return input.Errorf("%s has no run %d; `inspect runs` lists them", r.path, runID)
}
