package tracking

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
)

// addSteps sets the steps and the result of a run from its rows. An error comes with its line.
func addSteps(run *observedRun, rows []tableRow, hasTrialIndexes bool) (line int, err error) {
	if hasTrialIndexes {
		slices.SortStableFunc(rows, func(a, b tableRow) int { return cmp.Or(cmp.Compare(a.step, b.step), cmp.Compare(a.index, b.index)) })
	}
	result := &run.result
	if rows[0].Alpha == 0 {
		result.FStart = rows[0].Value
	}
	result.ExactFStart, result.FFinal = result.FStart, result.FStart
	result.Outcome, result.Message = record.Unknown, "the table has no column outcome"
	accumulator := record.NewAccumulator(result)
	c1, maxTrials := cmp.Or(run.setting.GetNumber(record.ParameterC1), 1e-4), int(run.setting.GetNumber(record.ParameterMaxIter))
	for len(rows) > 0 {
		count := 1
		for ; count < len(rows) && rows[count].step <= rows[0].step; count++ {
			if rows[count].step < rows[0].step || hasTrialIndexes && rows[count].index == rows[count-1].index {
				return rows[count].line, errors.New("step decreases, or a trial is repeated; sort the rows, and distinguish runs with a column run_id")
			}
		}
		step, line, err := buildStep(rows[:count], result.FFinal, c1)
		if rows = rows[count:]; err != nil {
			return line, err
		} else if len(step.Trials) == 0 {
			continue
		}
		step.HitMaxIter = math.IsNaN(step.Alpha) && len(step.Trials) == maxTrials
		result.FFinal, result.FEvals, result.GEvals = step.F, result.FEvals+step.FEvals, result.GEvals+step.GEvals
		result.HasDecreaseTest = result.HasDecreaseTest || !slices.ContainsFunc(step.Trials, func(t record.Trial) bool { return t.Verdict == record.Probed })
		accumulator.AddStep(&step)
		run.steps = append(run.steps, step)
	}
	if len(run.steps) > 0 && math.IsNaN(run.steps[len(run.steps)-1].Alpha) {
		result.Outcome, result.Message = record.SearchFailed, "the last step accepted no trial"
	}
	return 0, nil
}

// buildStep returns the step of rows, which begins at the value originF. An error comes with its line.
func buildStep(rows []tableRow, originF, c1 float64) (step record.Step, line int, err error) {
	step.Alpha, step.Slope, step.GradNorm = math.NaN(), math.NaN(), math.NaN()
	if i := slices.IndexFunc(rows, func(row tableRow) bool { return row.Alpha == 0 }); i >= 0 {
		originF, step.Slope = rows[i].Value, rows[i].Slope
	}
	step.F = originF
	for i, row := range rows {
		switch {
		case row.Alpha == 0:
			continue
		case row.Verdict == record.Accepted && !math.IsNaN(step.Alpha):
			return step, row.line, fmt.Errorf("step %v has a second accepted trial; distinguish runs with a column run_id", row.step)
		case row.Verdict == record.Accepted:
			step.Alpha, step.F = row.Alpha, row.Value
		case row.hasVerdict:
		case !numeric.IsFinite(row.Value):
			row.Verdict = record.Nonfinite
		case row.Value <= originF+c1*row.Alpha*step.Slope,
			// Without the slope: a search lengthens only a trial that passed the decrease test.
			math.IsNaN(step.Slope) && i+1 < len(rows) && rows[i+1].Alpha > row.Alpha:
			row.Verdict = record.CurvatureFailed
		}
		step.Trials, step.FEvals = append(step.Trials, row.Trial), step.FEvals+1
		if row.HasSlope {
			step.GEvals++
		}
	}
	return step, 0, nil
}
