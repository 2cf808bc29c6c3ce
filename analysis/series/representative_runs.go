package series

import (
	"context"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/analysis/runtrace"
	"github.com/stepsweep/stepsweep/analysis/sqlvalue"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
)

type problemStart struct {
	problemID, startID int64
	title              string
	dim                int
}

// selectMostConvergedStarts returns each problem with the start from which the most runs converged.
func selectMostConvergedStarts(ctx context.Context, db *store.Reader, runs store.Selection) (problems []problemStart, err error) {
	columns := store.ProblemColumns
	var rows [][]any
	for row, err := range db.StreamMostConvergedStarts(ctx, runs) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, slices.Clone(row))
	}
	for i, title := range buildProblemTitles(rows, columns) {
		problems = append(problems, problemStart{store.ToInt64(rows[i][len(columns)]), store.ToInt64(rows[i][len(columns)+1]), title, int(store.ToInt64(rows[i][1]))})
	}
	return problems, nil
}

// buildProblemTitles returns the name of each problem, followed by the columns in which problems of
// that name differ.
func buildProblemTitles(problems [][]any, columns []string) (titles []string) {
	previousByName, differs := map[any][]any{}, map[[2]any]bool{}
	for _, p := range problems {
		for i, other := range previousByName[p[0]] {
			differs[[2]any{p[0], i}] = differs[[2]any{p[0], i}] || other != p[i]
		}
		previousByName[p[0]] = p
	}
	for _, p := range problems {
		title := []string{store.ToString(p[0])}
		for i, column := range columns {
			if differs[[2]any{p[0], i}] {
				title = append(title, column+"="+sqlvalue.FormatValue(p[i]))
			}
		}
		titles = append(titles, strings.Join(title, " "))
	}
	return titles
}

// RepresentativeRuns are the runs that represent a selection in a plot.
type RepresentativeRuns struct {
	Problems []ProblemRuns
	// ProblemCount and ValueCount include those that no run represents.
	ProblemCount, ValueCount int
}

// ProblemRuns are runs of one problem.
type ProblemRuns struct {
	Title string
	IDs   []int64
}

// SelectRepresentativeRuns returns, for each of the first maxCount problems and values of column, the
// cheapest converged run, or else the longest, from the start with the most converged runs.
func SelectRepresentativeRuns(ctx context.Context, db *store.Reader, runs store.Selection, column string, maxCount int) (RepresentativeRuns, error) {
	problems, err := selectMostConvergedStarts(ctx, db, runs)
	if err != nil {
		return RepresentativeRuns{}, err
	}
	e := RepresentativeRuns{ProblemCount: len(problems)}
	var starts []int64
	for _, p := range problems[:min(maxCount, len(problems))] {
		starts, e.Problems = append(starts, p.startID), append(e.Problems, ProblemRuns{Title: p.title})
	}
	if column != "run_id" { // all requested runs are shown
		runs = runs.AndIn("start_id", starts...)
	}
	for row, err := range db.StreamCheapestRuns(ctx, runs, column, maxCount*maxCount) {
		if err != nil {
			return RepresentativeRuns{}, err
		}
		e.ValueCount = int(store.ToInt64(row[3]))
		i := slices.IndexFunc(problems, func(f problemStart) bool { return f.problemID == store.ToInt64(row[1]) })
		if i >= 0 && i < maxCount && store.ToInt64(row[2]) <= int64(maxCount) {
			e.Problems[i].IDs = append(e.Problems[i].IDs, store.ToInt64(row[0]))
		}
	}
	e.Problems = slices.DeleteFunc(e.Problems, func(p ProblemRuns) bool { return len(p.IDs) == 0 })
	return e, nil
}

// SelectSearch returns the run with the most rejected trials, and step or, if that is 0, the step
// with the most trials.
func SelectSearch(ctx context.Context, db *store.Reader, runs store.Selection, step int, replay runtrace.ReplayFunc) (int64, int, error) {
	runID, stepCount, err := db.FindMostRejectedRun(ctx, runs, max(step, 1))
	switch {
	case err != nil:
		return 0, 0, err
	case stepCount == 0:
		return 0, 0, input.Errorf("there is no search to show: no step was taken")
	case step != 0:
		return runID, step, nil
	}
	trace, err := runtrace.ReadTrace(ctx, db, runID, runtrace.TraceOptions{Replay: replay})
	if err != nil || len(trace.Steps) == 0 {
		return runID, 1, err
	}
	return trace.Run.ID, trace.FindStepWithMostTrials(), nil
}
