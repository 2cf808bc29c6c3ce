package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/store"
)

func init() {
	registerCommand(cli.Command{
		Name:     "sweeps",
		Usage:    "[flags]",
		Summary:  "List the sweeps in the database. The last is the latest, which the other commands use by default.",
		Examples: []string{"inspect sweeps", "inspect sweeps -db other.db -format json"},
		Setup:    func(flags *pflag.FlagSet) cli.Action { return newScopedAction(flags, formatFlag, listSweeps) },
	})
}

func listSweeps(ctx context.Context, s *scope) error {
	sweeps, err := s.Reader.Sweeps(ctx)
	if err != nil {
		return err
	}
	t := &table.Table{Columns: []table.Column{
		{Name: "sweep_id", Heading: "id"}, {Name: "name"}, {Name: "status"}, {Name: "runs"}, {Name: "planned_runs", Heading: "planned"},
		{Name: "started_at", Heading: "started (UTC)", Formatter: formatTimestamp, Drop: 1}, {Name: "overrides", Heading: "-set", Wrap: true},
	}}
	t.Columns = slices.Concat(t.Columns, table.New("finished_at", "grid_path", "version", "kind").Columns,
		[]table.Column{{Name: "parent_sweep_id", Heading: "from"}})
	for _, sweep := range sweeps {
		runCount, err := s.Reader.CountRuns(ctx, store.Selection{Sweep: sweep.ID})
		if err != nil {
			return err
		}
		var finishedAt, parentID any
		if sweep.FinishedAt != "" {
			finishedAt = sweep.FinishedAt
		}
		if sweep.ParentID != 0 {
			parentID = sweep.ParentID
		}
		t.AddRow(sweep.ID, sweep.Name, sweep.Status, runCount, sweep.Cells, sweep.StartedAt, strings.Join(sweep.Overrides, " "),
			finishedAt, sweep.GridPath, sweep.Version, string(sweep.Kind), parentID)
	}
	if s.Format.IsForPeople() {
		names := []string{"sweep_id", "name", "status", "runs", "planned_runs", "started_at"}
		if slices.ContainsFunc(sweeps, func(sweep store.Sweep) bool { return sweep.Kind != store.KindGrid }) {
			names = append(names, "kind")
		}
		if slices.ContainsFunc(sweeps, func(sweep store.Sweep) bool { return sweep.ParentID != 0 }) {
			names = append(names, "parent_sweep_id")
		}
		t = selectColumns(t, append(names, "overrides"))
	}
	return s.writeTable(t)
}

func selectColumns(t *table.Table, names []string) *table.Table {
	selected := &table.Table{Rows: make([][]any, len(t.Rows))}
	for _, name := range names {
		index := slices.Index(t.ListColumnNames(), name)
		selected.Columns = append(selected.Columns, t.Columns[index])
		for i, row := range t.Rows {
			selected.Rows[i] = append(selected.Rows[i], row[index])
		}
	}
	return selected
}

func formatTimestamp(timestamp any) string {
	return fmt.Sprintf("%.16s", strings.Replace(table.FormatExact(timestamp), "T", " ", 1))
}
