package web

import (
	"cmp"
	"context"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/facet"
	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/store"
)

const pageSize = 100

var listedResults = []string{"outcome", "steps", "trials", "rejection_rate", "health", "f_evals", "f_final", "grad_norm"}

type runList struct {
	Table              htmlTable
	First, Last, Count int
	Previous, Next     string
	Exports            []exportGroup
}

// loadRunList lists one page of the selected runs. The parameter order is a column, with a leading
// minus sign for descending order.
func (r *request) loadRunList(ctx context.Context) error {
	r.Template = "runs"
	if err := r.loadHeader(ctx); err != nil {
		return err
	}
	f, err := r.applyFilter(ctx)
	if err != nil {
		return err
	}
	pageNumber, pageErr := r.parseCount("page")
	sortKeys, orderErr := store.ParseSortKeys(r.Query.Get("order"), f.columns)
	if err := cmp.Or(pageErr, orderErr); err != nil {
		return err
	}
	order := append(sortKeys, store.SortKey{})[0]
	result, err := r.queryIndex(ctx, f, facet.Query{Order: order, Offset: max(pageNumber-1, 0) * pageSize, Limit: pageSize})
	if err != nil || result.RunCount == 0 {
		return err
	}
	list := runList{First: result.Offset + 1, Last: result.Offset + len(result.RunIDs), Count: result.RunCount, Exports: r.listExports()}
	inputs := slices.DeleteFunc(store.ListVaryingInputs(f.index.Inputs), func(name string) bool { return len(r.Query[name]) == 1 }) // the filter shows it
	columns := slices.Concat([]string{"outcome", "problem"}, inputs, listedResults, []string{order.Column})
	if list.Table, columns, err = r.buildRunTable(ctx, result.RunIDs, columns); err != nil {
		return err
	}
	for i, name := range columns {
		heading := &list.Table.Head[i]
		if order.Column == name && order.Descending {
			heading.Sort = "descending"
		} else if order.Column == name {
			heading.Sort, name = "ascending", "-"+name
		}
		heading.URL = r.BuildLink("/runs", filterParameters, "order", name)
	}
	if pageNumber = 1 + result.Offset/pageSize; pageNumber > 1 {
		list.Previous = r.BuildLink("/runs", filterParameters, "page", pageNumber-1)
	}
	if list.Last < list.Count {
		list.Next = r.BuildLink("/runs", filterParameters, "page", pageNumber+1)
	}
	r.Body = list
	return nil
}

// buildRunTable returns a row for each run, and its columns: run_id and the distinct, nonempty names.
func (p *page) buildRunTable(ctx context.Context, runIDs []int64, names []string) (_ htmlTable, columns []string, err error) {
	columns = []string{"run_id"}
	for _, name := range names {
		if name != "" && !slices.Contains(columns, name) {
			columns = append(columns, name)
		}
	}
	t, selection := table.New(columns...), p.Selection
	selection.Sweep, selection.Where = 0, ""
	listing := store.RunListing{Selection: selection.AndIn("run_id", runIDs...), Columns: append(slices.Clone(columns), "outcome", "stop_reason")}
	var rows [][]any
	for row, err := range p.DB.StreamListing(ctx, listing, -1) {
		if err != nil {
			return htmlTable{}, nil, err
		}
		rows = append(rows, slices.Clone(row))
	}
	slices.SortFunc(rows, func(a, b []any) int {
		return slices.Index(runIDs, store.ToInt64(a[0])) - slices.Index(runIDs, store.ToInt64(b[0]))
	})
	for _, row := range rows {
		t.AddRow(row[:len(columns)]...)
	}
	for i, name := range columns {
		if name == "rejection_rate" {
			t.Columns[i].Heading, t.Columns[i].Formatter = "rate", table.FormatPercent
		} else if !slices.Contains(listedResults, name) {
			t.Columns[i].Formatter = table.FormatInput
		}
	}
	t.Columns[0].Heading = "run"
	formatted := p.formatTable(t)
	for i, values := range rows {
		row := &formatted.Rows[i]
		row.RunID = store.ToInt64(values[0])
		row.Cells[0].URL = p.buildRunLink(row.RunID)
		outcome, stopReason := record.Outcome(store.ToString(values[len(columns)])), store.ToString(values[len(columns)+1])
		for j, name := range columns {
			if cell := &row.Cells[j]; name == "outcome" {
				cell.Text, cell.Class = formatOutcome(outcome, stopReason)
			} else if name == "health" && values[j] != nil {
				cell.Text, cell.Class = formatHealth(cell.Text, outcome)
			}
		}
	}
	return formatted, columns, nil
}

func formatOutcome(outcome record.Outcome, stopReason string) (text, class string) {
	if stopReason == string(record.StopCapped) {
		return "capped", "quiet"
	}
	return string(outcome), getOutcomeClass(outcome)
}

// formatHealth avoids calling a run healthy if only its rejection rate is.
func formatHealth(name string, outcome record.Outcome) (text, class string) {
	if name == health.Healthy && outcome != record.Converged {
		return "in band", "quiet"
	}
	return name, name
}
