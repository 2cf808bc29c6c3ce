package problems

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/stepsweep/stepsweep/problems/logistic"
)

// prepareData computes the digest and the notes from the raw data, and then optionally standardizes
// it.
func (d *labelledData) prepareData(file string, standardize bool) {
	d.digest = d.ComputeDigest()
	columns := d.SummarizeColumns()
	d.notes = slices.Insert(d.notes, 0, file+": "+d.formatLabelNote())
	if constant := d.formatColumns(columns, logistic.Column.IsConstant); constant != "" {
		d.notes = append(d.notes, file+": constant, and so of no use to the model: "+constant)
	}
	separatingColumns := d.formatColumns(columns, logistic.Column.SeparatesClasses)
	d.separationNotes = sync.OnceValue(func() []string {
		const consequence = "so with l2 = 0 the loss has no minimum and the weights grow without bound; set l2 above 0"
		if separatingColumns != "" {
			return []string{fmt.Sprintf("%s: the classes are separable, ties aside, by %s alone, %s", file, separatingColumns, consequence)}
		}
		if d.IsSeparable() {
			return []string{file + ": the classes are separable, " + consequence}
		}
		return nil
	})
	if standardize {
		d.Standardize(columns)
	}
}

func (d *labelledData) formatLabelNote() string {
	positives := 0
	for _, sign := range d.labels.Signs {
		if sign > 0 {
			positives++
		}
	}
	return fmt.Sprintf("in %s, %s counts as +1 (%d of %d rows) and %s as -1",
		d.labelName, d.labels.Positive, positives, d.RowCount, d.labels.Negative)
}

// formatColumns lists the first few features that match, and is empty if none does.
func (d *labelledData) formatColumns(columns []logistic.Column, match func(logistic.Column) bool) string {
	const maxListed = 5
	var names []string
	count := 0
	for j, c := range columns {
		if match(c) {
			if count++; count <= maxListed {
				names = append(names, d.featureName(j))
			}
		}
	}
	switch list := strings.Join(names, ", "); {
	case count == 0:
		return ""
	case count == 1:
		return "column " + list
	case count <= maxListed:
		return "columns " + list
	default:
		return fmt.Sprintf("columns %s and %d more", list, count-maxListed)
	}
}

var labelNamePattern = regexp.MustCompile(`(?i)^(label|class|target|outcome|response)$`)

// listLabelWarnings returns a note on a default feature whose name suggests that it is the label.
func listLabelWarnings(spec Spec, features []string) []string {
	if i := slices.IndexFunc(features, labelNamePattern.MatchString); i >= 0 && spec.Label == "" && spec.Columns == nil {
		return []string{fmt.Sprintf("%s: column %q is a feature; if it holds the classes, set label = %[2]q", spec.Logistic, features[i])}
	}
	return nil
}
