package main

import (
	"context"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/store"
)

var (
	defaultResultColumns = []string{"outcome", "steps", "trials", "rejection_rate", "health", "f_evals", "f_final", "grad_norm"}
	// dropRanks holds table.Column.Drop for the default layout.
	dropRanks = map[string]int{"run_id": -1, "outcome": -1, "rejection_rate": -1,
		"steps": 1, "f_final": 3, "f_evals": 4, "grad_norm": 5, "trials": 6}
	// determinants maps an input column to the column that often determines its value.
	determinants = map[string]string{"dim": "problem", "alpha_init": "method", "solver_version": "solver"}
)

func newListingTable(names, viewColumns []string) *table.Table {
	t := table.New(names...)
	for i, name := range names {
		switch column := &t.Columns[i]; {
		case slices.Contains(store.ListInputColumns(viewColumns), name):
			column.Formatter = table.FormatInput
		case name == "rejection_rate":
			column.Heading, column.Formatter = "rate", table.FormatPercent
		case name == "convergence_rate":
			column.Heading, column.Formatter = "converged", table.FormatPercent
		case name == "median_evals":
			column.Drop = 1
		}
	}
	return t
}

// buildDefaultLayout returns an empty table of the inputs, the main results and the sort keys. In a
// text table, the constant inputs are the title.
func buildDefaultLayout(ctx context.Context, s *scope, sortKeys []store.SortKey, viewColumns []string) (*table.Table, error) {
	inputs, err := s.Reader.ReadInputs(ctx, s.Selection)
	if err != nil {
		return nil, err
	}
	names := []string{"run_id"}
	var constants []string
	for _, in := range inputs {
		if in.Varies || !s.Format.IsForPeople() {
			names = append(names, in.Name)
		} else {
			constants = append(constants, in.Name+"="+runewidth.Truncate(table.FormatInput(in.Value), 40, "…"))
		}
	}
	names = append(names, defaultResultColumns...)
	for _, key := range sortKeys {
		if !slices.Contains(names, key.Column) {
			names = append(names, key.Column)
		}
	}
	t := newListingTable(names, viewColumns)
	t.Title = strings.Join(constants, ", ")
	for i, name := range names {
		t.Columns[i].Drop = dropRanks[name]
	}
	for _, key := range sortKeys {
		t.Columns[slices.Index(names, key.Column)].Drop = -1
	}
	return t, nil
}

// markDependentColumns allows dropping a column whose values are a function of its determinant.
func markDependentColumns(t *table.Table) {
	for name, determinant := range determinants {
		i, j := slices.Index(t.ListColumnNames(), name), slices.Index(t.ListColumnNames(), determinant)
		if i < 0 || j < 0 || t.Columns[i].Drop != 0 {
			continue
		}
		pairs, determinantValues := map[[2]any]bool{}, map[any]bool{}
		for _, row := range t.Rows {
			pairs[[2]any{row[i], row[j]}], determinantValues[row[j]] = true, true
		}
		if len(pairs) == len(determinantValues) {
			t.Columns[i].Drop = 2
		}
	}
}
