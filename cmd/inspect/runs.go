package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/store"
)

func init() {
	registerCommand(cli.Command{
		Name:  "runs",
		Usage: "[flags]",
		Summary: "List runs, or aggregate them by group. Constant parameters are printed once, above the table. " +
			"A group has its fraction converged, median steps and evaluations, and pooled α and rejection rate.",
		Examples: []string{
			`inspect runs -where "method = 'bfgs' AND NOT converged"`,
			`inspect runs -order "rejection_rate desc" -limit 10`,
			`inspect runs -by method,rho`,
			`inspect runs -columns run_id,c1,x_final -format csv`,
		},
		Setup: func(flags *pflag.FlagSet) cli.Action {
			var c runsCommand
			flags.StringVar(&c.groupBy, "by", "", "one row for each combination of these `COLS`")
			flags.StringVar(&c.columns, "columns", "", "show these `COLS`, separated by commas")
			flags.StringVar(&c.orderBy, "order", "", "sort by these `COLS`; \"COL desc\" or -COL sorts in descending order")
			flags.Int64Var(&c.limit, "limit", 0, fmt.Sprintf("show at most `N` rows; 0 for all (default %d in a table, else all)", defaultRowLimit))
			return newScopedAction(flags, allFlags, c.listRuns)
		},
	})
}

const defaultRowLimit = 50

// A runsCommand holds the flags of runs.
type runsCommand struct {
	groupBy, columns, orderBy string
	limit                     int64
}

func (c *runsCommand) listRuns(ctx context.Context, s *scope) error {
	if c.limit < 0 {
		return input.Errorf("-limit %d is negative; give a number of rows, or 0 for all", c.limit)
	}
	viewColumns, err := s.Reader.ListColumns(ctx, "runs")
	if err != nil {
		return err
	}
	listing, available := store.RunListing{Selection: s.Selection}, viewColumns
	if listing.GroupBy, err = store.ParseColumns(c.groupBy, viewColumns); err != nil {
		return fmt.Errorf("-by: %w", err)
	} else if len(listing.GroupBy) > 0 {
		available = store.ListGroupColumns(listing.GroupBy)
	}
	if listing.OrderBy, err = store.ParseSortKeys(c.orderBy, available); err != nil {
		return fmt.Errorf("-order: %w", err)
	}
	var t *table.Table
	switch names, err := store.ParseColumns(c.columns, available); {
	case err != nil:
		return fmt.Errorf("-columns: %w", err)
	case len(names) > 0:
		t = newExactTable(names)
	case len(listing.GroupBy) > 0:
		t = newListingTable(available, viewColumns)
	default:
		if t, err = buildDefaultLayout(ctx, s, listing.OrderBy, viewColumns); err != nil {
			return err
		}
	}
	listing.Columns = t.ListColumnNames()
	if slices.Contains(listing.Columns, "mean_alpha") {
		if isRelative, err := s.Reader.HasRelativeAlpha(ctx, s.Selection); err != nil {
			return err
		} else if isRelative {
			t.Notes = append(t.Notes, "in runs with alpha_relative = 1, α is relative to the first trial of each search")
		}
	}
	if len(listing.GroupBy) > 0 && s.Sweep != nil && s.Sweep.Kind == store.KindTune {
		t.Notes = append(t.Notes, "the groups omit the runs that the tuner capped")
	}
	if s.Format != table.Text {
		t.Stream = s.Reader.StreamListing(ctx, listing, cmp.Or(c.limit, -1))
		return s.writeTable(t)
	}
	return c.writeFirstRows(ctx, s, t, listing)
}

// writeFirstRows writes a text table, with a note if the row limit truncated it.
func (c *runsCommand) writeFirstRows(ctx context.Context, s *scope, t *table.Table, listing store.RunListing) error {
	limit := min(cmp.Or(c.limit, table.MaxRows), table.MaxRows)
	if !s.Flags.Changed("limit") {
		limit = defaultRowLimit
	}
	for row, err := range s.Reader.StreamListing(ctx, listing, limit+1) {
		if err != nil {
			return err
		}
		t.AddRow(slices.Clone(row)...)
	}
	if len(t.Rows) == 0 {
		return s.reportNoRuns(ctx)
	}
	if int64(len(t.Rows)) > limit && limit != c.limit {
		total := "groups"
		if len(listing.GroupBy) == 0 {
			runCount, err := s.Reader.CountRuns(ctx, s.Selection)
			if err != nil {
				return err
			}
			total = "of " + humanize.Comma(runCount) + " runs"
		}
		t.Notes = append(t.Notes, fmt.Sprintf("these are the first %s %s; -limit shows up to %s, and -format csv all",
			humanize.Comma(limit), total, humanize.Comma(table.MaxRows)))
	}
	t.Rows = t.Rows[:min(int64(len(t.Rows)), limit)]
	if c.columns == "" && len(listing.GroupBy) == 0 {
		markDependentColumns(t)
	}
	return s.writeTable(t)
}
