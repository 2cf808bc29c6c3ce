package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// An Input is a column of the runs view that belongs to the problem, the start or the setting.
type Input struct {
	Name    string
	Setting bool // it is a parameter of the solver, not part of the problem or the start
	// Varies is true if the selected runs have several values. NULL counts as a value only for an
	// optional parameter, such as xtol.
	Varies bool
	Value  any // the value that is not NULL, unless Varies
}

// ListInputColumns returns the columns of the runs view that describe the problem, start and setting.
func ListInputColumns(runsColumns []string) []string {
	getRange := func(first, last string) []string {
		return runsColumns[slices.Index(runsColumns, first) : slices.Index(runsColumns, last)+1]
	}
	return slices.Concat(getRange("problem", "constants"), getRange("solver", "safeguards"))
}

// implicitInputs holds the values that listings omit unless they vary.
var implicitInputs = map[string]any{"solver": "builtin", "options": "{}", "x_scale": "none", "f_scale": "none", "safeguards": int64(1)}

// IsImplicitInput reports whether an input has a value that a listing omits unless it varies.
func IsImplicitInput(name string, value any) bool {
	return name == "solver_version" || implicitInputs[name] == value
}

// IsOptionalParameter reports whether NULL is a value of a parameter, as it is of a limit
// that is off or at an external solver's default.
func IsOptionalParameter(key string) bool {
	return slices.Contains([]string{"max_steps", "gtol", "xtol", "ftol", "max_evals", "timeout"}, key)
}

// ReadInputs describes the input columns of the selected runs, in the view's order. It omits those
// that are NULL or implicit throughout, and reads each setting and start once, not once per run.
func (r *Reader) ReadInputs(ctx context.Context, s Selection) ([]Input, error) {
	viewColumns, err := r.ListColumns(ctx, "runs")
	if err != nil {
		return nil, err
	}
	settingColumns, err := r.ListColumns(ctx, "settings")
	if err != nil {
		return nil, err
	}
	ids, err := r.QueryFirstRow(ctx, "SELECT json_group_array(DISTINCT setting_id), json_group_array(DISTINCT start_id) FROM "+s.BuildRunRowsSQL())
	if err != nil {
		return nil, err
	}
	names, ranges := ListInputColumns(viewColumns), ColumnRanges{}
	isSetting := func(name string) bool { return slices.Contains(settingColumns, name) }
	err = r.readRanges(ctx, ranges, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isSetting(name) }), listedSettingsSQL, ids[0])
	if err == nil {
		err = r.readRanges(ctx, ranges, append(slices.DeleteFunc(slices.Clone(names), isSetting), "differenced"),
			idListSQL+"starts ON start_id = id JOIN problem_rows USING (problem_id)", ids[1])
	}
	if err == nil && ranges["differenced"].Max == int64(1) { // then the view's gradient is not the setting's
		err = r.readRanges(ctx, ranges, []string{"gradient"}, s.BuildRunsSQL())
	}
	var inputs []Input
	for _, name := range names {
		switch values := ranges[name]; {
		case values.Min == nil:
		case values.Min != values.Max || values.HasNull && IsOptionalParameter(name):
			inputs = append(inputs, Input{Name: name, Setting: isSetting(name), Varies: true})
		case !IsImplicitInput(name, values.Min):
			inputs = append(inputs, Input{Name: name, Setting: isSetting(name), Value: values.Min})
		}
	}
	return inputs, err
}

// ListVaryingInputs returns the names of the inputs that vary.
func ListVaryingInputs(inputs []Input) (names []string) {
	for _, in := range inputs {
		if in.Varies {
			names = append(names, in.Name)
		}
	}
	return names
}

// A ColumnRange bounds the values of a column. Min and Max are nil if all values are NULL.
type ColumnRange struct {
	Min, Max any
	HasNull  bool
}

// ColumnRanges maps column names to their ranges.
type ColumnRanges map[string]ColumnRange

const (
	idListSQL         = "(SELECT value AS id FROM json_each(?)) CROSS JOIN "
	listedSettingsSQL = idListSQL + "settings ON setting_id = id"
)

// readRanges adds the range of each column of source to ranges.
func (r *Reader) readRanges(ctx context.Context, ranges ColumnRanges, columns []string, source string, args ...any) error {
	var terms []string
	for _, name := range columns {
		terms = append(terms, fmt.Sprintf("min(%s), max(%[1]s), count(%[1]s) < count(*)", name))
	}
	row, err := r.QueryFirstRow(ctx, "SELECT "+strings.Join(terms, ", ")+" FROM "+source, args...)
	for i := range len(row) / 3 {
		ranges[columns[i]] = ColumnRange{row[3*i], row[3*i+1], ToInt64(row[3*i+2]) == 1}
	}
	return err
}
