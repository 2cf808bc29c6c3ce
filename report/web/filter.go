package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/stepsweep/stepsweep/analysis/diagnosis"
	"github.com/stepsweep/stepsweep/analysis/facet"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
)

// A runIndex is the index of a sweep, with the masks of its recent SQL filters.
type runIndex struct {
	*facet.Index
	masks *cache[facet.Mask]
}

// A filter is the part of a URL that selects among the runs of a sweep:
//
//	COLUMN=VALUE            repeatable; an empty value is NULL
//	COLUMN.min, COLUMN.max  inclusive bounds
//	where                   SQL, with the shorthands of store.ExpandFilter
//	cause                   the runs of a finding
//	capped                  0 or 1: whether a tuner stopped the run
type filter struct {
	index      *runIndex
	columns    []string // of the runs view
	conditions []store.Condition
	unindexed  store.Selection // the part that the index cannot evaluate
}

// applyFilter narrows the selection of the page by the filter of its URL.
func (r *request) applyFilter(ctx context.Context) (f *filter, err error) {
	f, r.Filter = &filter{unindexed: r.Selection}, &filterForm{Where: strings.ToValidUTF8(strings.TrimSpace(r.Query.Get("where")), "\uFFFD")}
	if f.columns, err = r.DB.ListColumns(ctx, "runs"); err != nil {
		return nil, err
	}
	defer r.Filter.addChips(&r.page, f) // also after an error, so that the form can be corrected
	if f.conditions, err = parseConditions(r.Query, f.columns); err != nil {
		return nil, err
	}
	f.index, err = r.server.indexes.getOrBuild(fmt.Sprint(r.Selection.Sweep), r.dataRevision, func() (*runIndex, error) {
		// The index serves all filters, so it is not subject to the timeout of one.
		index, err := facet.BuildIndex(r.http.Context(), r.DB, r.Selection)
		return &runIndex{index, newCache[facet.Mask](8)}, err
	})
	if err != nil {
		return nil, err
	}
	f.unindexed.Where, r.Filter.Hints = store.ExpandFilter(r.Filter.Where, f.index.Vocabulary)
	if f.unindexed.Where != r.Filter.Where {
		r.Filter.Expanded = f.unindexed.Where
	}
	if err := r.DB.CheckFilter(ctx, f.unindexed); err != nil {
		return nil, cmp.Or(f.index.Vocabulary.CheckWord(r.Filter.Where), err)
	}
	var descriptions []string
	if f.unindexed.Where != "" {
		descriptions = []string{f.unindexed.Where}
	}
	if capped := r.Query.Get("capped"); capped != "" {
		f.unindexed, descriptions = f.unindexed.AndCapped(capped != "0"), append(descriptions, formatCapped(capped))
	}
	if cause := r.Query.Get("cause"); cause != "" {
		if f.unindexed, err = diagnosis.SelectCause(f.unindexed, cause, r.Band); err != nil {
			return nil, err
		}
		descriptions = append(descriptions, "cause "+cause)
	}
	r.Selection = f.unindexed
	for _, condition := range f.conditions {
		r.Selection, descriptions = r.Selection.And(condition.FormatSQL()), append(descriptions, formatCondition(condition))
	}
	r.Description = strings.Join(descriptions, "; ")
	return f, nil
}

// queryIndex returns one page of the filtered runs, and adds the controls to the filter form.
func (r *request) queryIndex(ctx context.Context, f *filter, query facet.Query) (result facet.Result, err error) {
	query.Conditions = f.conditions
	query.Mask, err = f.index.masks.getOrBuild(f.unindexed.Where, "", func() (facet.Mask, error) { return f.index.BuildMask(ctx, r.DB, f.unindexed) })
	if err == nil {
		result, err = f.index.RunQuery(ctx, r.DB, query)
	}
	if err == nil {
		r.Filter.addControls(&r.page, f, result)
	}
	return result, err
}

func parseConditions(query url.Values, columns []string) (conditions []store.Condition, err error) {
	for _, key := range slices.Sorted(maps.Keys(query)) {
		column, suffix, _ := strings.Cut(key, ".")
		if slices.Contains(pageParameters, key) || slices.Contains([]string{"sweep", "order", "where", "cause", "capped"}, key) {
			continue
		} else if !slices.Contains(columns, column) || !slices.Contains([]string{"", "min", "max"}, suffix) {
			_, err := store.ParseColumns(key, columns)
			return nil, input.Errorf("the URL has the unknown parameter %q: %v", key, cmp.Or(err, errors.New("columns are in lower case")))
		}
		if suffix != "" && strings.TrimSpace(query.Get(key)) == "" {
			continue
		}
		if len(conditions) == 0 || conditions[len(conditions)-1].Column != column {
			conditions = append(conditions, store.Condition{Column: column})
		}
		switch condition := &conditions[len(conditions)-1]; suffix {
		case "min":
			condition.Min, err = parseBound(key, query.Get(key))
		case "max":
			condition.Max, err = parseBound(key, query.Get(key))
		default:
			condition.Values = query[key]
		}
		if err != nil {
			return nil, err
		}
	}
	return conditions, nil
}

func parseBound(key, text string) (*float64, error) {
	number, isPercent := strings.CutSuffix(strings.TrimSpace(text), "%")
	if isPercent {
		number = strings.TrimSpace(number) + "e-2"
	}
	bound, err := strconv.ParseFloat(number, 64)
	if err != nil || math.IsNaN(bound) {
		return nil, input.Errorf("%s = %q is not a number, such as 0.3, 1e-4 or 30%%", key, text)
	}
	return &bound, nil
}

// encodeConditions returns the pairs for BuildLink that set conditions, replacing any on their columns.
func encodeConditions(conditions ...store.Condition) (pairs []any) {
	encodeBound := func(bound *float64) any {
		if bound == nil {
			return nil
		}
		return store.FormatKey(*bound)
	}
	for _, c := range conditions {
		pairs = append(pairs, c.Column, c.Values, c.Column+".min", encodeBound(c.Min), c.Column+".max", encodeBound(c.Max))
	}
	return pairs
}

func formatCondition(c store.Condition) string {
	var parts, values []string
	for _, value := range c.Values {
		values = append(values, cmp.Or(value, "none"))
	}
	if len(values) > 0 {
		parts = append(parts, "= "+strings.Join(values, " or "))
	}
	switch {
	case c.Min != nil && c.Max != nil && *c.Min == *c.Max:
		parts = append(parts, "= "+store.FormatKey(*c.Min))
	case c.Min != nil && c.Max != nil:
		parts = append(parts, "from "+store.FormatKey(*c.Min)+" to "+store.FormatKey(*c.Max))
	case c.Min != nil:
		parts = append(parts, "≥ "+store.FormatKey(*c.Min))
	case c.Max != nil:
		parts = append(parts, "≤ "+store.FormatKey(*c.Max))
	}
	return c.Column + " " + strings.Join(parts, " and ")
}

func formatCapped(value string) string {
	if value == "0" {
		return "not capped by the tuner"
	}
	return "capped by the tuner"
}
