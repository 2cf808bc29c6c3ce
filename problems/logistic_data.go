package problems

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/stepsweep/stepsweep/problems/dataset"
	"github.com/stepsweep/stepsweep/problems/logistic"
)

// labelledData is a data file prepared for logistic regression, independent of l2.
type labelledData struct {
	*logistic.Data
	labels      dataset.Labels
	labelName   string
	featureName func(j int) string
	variables   func() []string // nil if the features have no names

	digest          string
	notes           []string
	separationNotes func() []string // additional notes for l2 = 0
}

// loadLabelledData loads the data of a logistic problem, once for all values of l2.
func (l *Loader) loadLabelledData(spec Spec) (*labelledData, error) {
	type labelledKey struct {
		path, label, columns string
		standardize          bool
	}
	key := labelledKey{l.ResolvePath(spec.Logistic), spec.Label, fmt.Sprintf("%q", spec.Columns), spec.Standardize}
	return l.loadOnce(key, func() (*labelledData, error) {
		isLIBSVM, err := dataset.IsLIBSVM(key.path)
		if err != nil {
			return nil, err
		}
		read := l.loadLabelledTable
		if isLIBSVM {
			read = l.loadLabelledLIBSVM
		}
		data, err := read(spec)
		if err == nil {
			data.prepareData(spec.Logistic, spec.Standardize)
		}
		return data, err
	})
}

func (l *Loader) loadLabelledLIBSVM(spec Spec) (*labelledData, error) {
	if spec.Label != "" || spec.Columns != nil {
		return nil, fmt.Errorf("%s is a LIBSVM file, which has no column names; remove label and columns", spec.Logistic)
	}
	s, err := dataset.ReadLIBSVM(l.ResolvePath(spec.Logistic))
	if err != nil {
		return nil, err
	}
	return &labelledData{
		Data:   logistic.NewSparseData(s.Width, s.Starts, s.Columns, s.Values, s.Signs),
		labels: s.Labels, labelName: "the label",
		featureName: func(j int) string { return strconv.Itoa(j + s.Base) },
	}, nil
}

func (l *Loader) loadLabelledTable(spec Spec) (*labelledData, error) {
	table, err := l.loadTable(spec.Logistic)
	if err != nil {
		return nil, err
	}
	label := len(table.Names) - 1
	if spec.Label != "" {
		if label, err = table.FindColumn(spec.Label); err != nil {
			return nil, err
		}
	}
	labels, err := table.ParseLabels(label)
	if err != nil {
		if spec.Label == "" {
			err = fmt.Errorf(`%w; if the labels are not in the last column, set label = "NAME"`, err)
		}
		return nil, err
	}
	features, err := selectFeatureColumns(table, label, spec.Columns)
	if err != nil {
		return nil, err
	}
	var notes []string
	if spec.Columns == nil {
		features, notes = removeRowCounters(table, features, spec.Logistic)
	}
	if len(features) == 0 {
		return nil, fmt.Errorf("%s has no feature beside the label %q; add a column of numbers", spec.Logistic, table.Names[label])
	}
	values, err := table.ParseRowMajor(features)
	if err != nil {
		if spec.Columns == nil {
			err = fmt.Errorf("%w; to leave a column out, list the features in columns = [...]", err)
		}
		return nil, err
	}
	var names []string
	for _, i := range features {
		names = append(names, table.Names[i])
	}
	return &labelledData{
		Data:   logistic.NewDenseData(values, labels.Signs),
		labels: labels, labelName: fmt.Sprintf("column %q", table.Names[label]),
		featureName: func(j int) string { return strconv.Quote(names[j]) },
		variables:   func() []string { return append(slices.Clip(names), "intercept") },
		notes:       append(notes, listLabelWarnings(spec, names)...),
	}, nil
}

// selectFeatureColumns finds the named columns, or without names all but the label.
func selectFeatureColumns(table *dataset.Table, label int, names []string) ([]int, error) {
	var features []int
	if names == nil {
		for i := range table.Names {
			features = append(features, i)
		}
		return slices.Delete(features, label, label+1), nil
	}
	if len(names) == 0 {
		return nil, errors.New("columns is empty; list the features, or remove it to use all")
	}
	seen := map[int]bool{}
	for _, name := range names {
		i, err := table.FindColumn(name)
		switch {
		case err != nil:
			return nil, err
		case i == label:
			return nil, fmt.Errorf("columns lists %q, which is the label; remove it, or set another label", name)
		case seen[i]:
			return nil, fmt.Errorf("columns lists %q twice; remove one", name)
		}
		features, seen[i] = append(features, i), true
	}
	return features, nil
}
