package web

import (
	"cmp"
	"maps"
	"math"
	"net/url"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/facet"
	"github.com/stepsweep/stepsweep/analysis/series"
	"github.com/stepsweep/stepsweep/store"
)

// A filterForm holds the controls with which a user edits the filter.
type filterForm struct {
	Where    string
	Expanded string // Where as SQL, if it has shorthands
	Hints    []string
	Chips    []link // each removes one part of the filter
	ClearURL string
	Controls []control

	PlotControls []plotControl

	MatchCount, RunCount int
}

// A control has checkboxes for the values of a column, fields for a range, or both.
type control struct {
	Column       string
	Choices      []choice
	OmittedCount int // values that have no checkbox
	Range        *rangeFields
	IsOpen       bool
}

type choice struct {
	option
	ID    string
	Count int
}

type rangeFields struct{ Min, Max, MinPlaceholder, MaxPlaceholder string }

// A plotControl selects the column for an option of the plots.
type plotControl struct {
	Name, Label string
	Options     []option
}

// rangeColumns are the results that have a control.
var rangeColumns = []string{"rejection_rate", "steps", "trials", "f_evals", "f_final", "grad_norm"}

func (form *filterForm) addChips(p *page, f *filter) {
	addChip := func(text string, pairs ...any) {
		form.Chips = append(form.Chips, link{Text: p.cleanText(80, text), URL: p.BuildLink(p.Path, allParameters, append(pairs, "page", nil)...)})
	}
	for _, condition := range f.conditions {
		addChip(formatCondition(condition), encodeConditions(store.Condition{Column: condition.Column})...)
	}
	for _, part := range []field{
		{Name: "cause", Value: "cause " + p.Query.Get("cause")}, {Name: "capped", Value: formatCapped(p.Query.Get("capped"))}, {Name: "where", Value: form.Where},
	} {
		if p.Query.Get(part.Name) != "" {
			addChip(part.Value, part.Name, nil)
		}
	}
	form.ClearURL = p.BuildLink(p.Path, sweepParameter, "order", p.Query["order"])
}

func (form *filterForm) addControls(p *page, f *filter, result facet.Result) {
	const maxOpenCount = 8
	form.MatchCount, form.RunCount = result.RunCount, f.index.CountRuns()
	for _, counted := range result.Facets {
		c := buildControl(p, counted)
		c.IsOpen = len(form.Controls) < maxOpenCount && c.Column != "initial_point"
		form.Controls = append(form.Controls, c)
	}
	for _, column := range rangeColumns {
		form.Controls = append(form.Controls, control{Column: column, Range: &rangeFields{MinPlaceholder: "min", MaxPlaceholder: "max"}})
	}
	for i := range form.Controls {
		c := &form.Controls[i]
		if c.Range != nil {
			c.Range.Min, c.Range.Max = p.Query.Get(c.Column+".min"), p.Query.Get(c.Column+".max")
		}
		c.IsOpen = c.IsOpen || slices.ContainsFunc(f.conditions, func(condition store.Condition) bool { return condition.Column == c.Column })
	}
}

func (form *filterForm) addPlotControls(query url.Values, columns []string) {
	for _, c := range []plotControl{{Name: "x", Label: "Heat map x"}, {Name: "y", Label: "Heat map y"}, {Name: "by", Label: "Lines and panels by"}} {
		for _, column := range columns {
			c.Options = append(c.Options, option{column, column, query.Get(c.Name) == column})
		}
		form.PlotControls = append(form.PlotControls, c)
	}
}

// buildControl gives a checkbox to each selected value, and to the first maxChoiceCount values. A
// column with more values than that also gets a range, if it is numeric.
func buildControl(p *page, counted facet.Facet) control {
	const maxChoiceCount, minRangeValueCount = 50, 9
	c, selected := control{Column: counted.Column}, slices.Clone(p.Query[counted.Column])
	addChoice := func(key, label string, count int) {
		c.Choices = append(c.Choices, choice{option{key, p.cleanText(60, label), slices.Contains(selected, key)}, "value-" + hashText(c.Column+"="+key), count})
		selected = slices.DeleteFunc(selected, func(other string) bool { return other == key })
	}
	for i, value := range counted.Values {
		if len(c.Choices) < maxChoiceCount && (counted.Counts[i] > 0 || len(counted.Values) <= maxChoiceCount) ||
			len(selected) > 0 && slices.Contains(selected, store.FormatKey(value)) {
			addChoice(store.FormatKey(value), series.FormatLabel(value), counted.Counts[i])
		} else if counted.Counts[i] > 0 {
			c.OmittedCount++
		}
	}
	for len(selected) > 0 { // values that no run has
		addChoice(selected[0], cmp.Or(selected[0], "none"), 0)
	}
	firstNumber := slices.IndexFunc(counted.Values, func(value any) bool { return !math.IsNaN(store.ToNumber(value)) })
	if firstNumber >= 0 && len(counted.Values)-firstNumber >= minRangeValueCount && c.Column != "problem" {
		c.Range = &rangeFields{MinPlaceholder: series.FormatLabel(counted.Values[firstNumber]), MaxPlaceholder: series.FormatLabel(counted.Values[len(counted.Values)-1])}
	}
	return c
}

// ListHiddenFields returns the parameters that the filter form must keep although it has no control for them.
func (p *page) ListHiddenFields() (fields []field) {
	editable := []string{"sweep", "where", "page"}
	for _, c := range p.Filter.Controls {
		if len(c.Choices) > 0 {
			editable = append(editable, c.Column)
		}
		if c.Range != nil {
			editable = append(editable, c.Column+".min", c.Column+".max")
		}
	}
	if len(p.Filter.PlotControls) > 0 {
		editable = append(editable, "x", "y", "by")
	}
	for _, key := range slices.Sorted(maps.Keys(p.Query)) {
		for _, value := range p.Query[key] {
			if !slices.Contains(editable, key) {
				fields = append(fields, field{Name: key, Value: value})
			}
		}
	}
	return fields
}
