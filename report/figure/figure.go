// Package figure draws the plots of a sweep as SVG, PNG or PDF.
package figure

import (
	"fmt"
	"slices"

	"gonum.org/v1/plot/vg"
)

// A Figure is a plot that can be written in any Format.
type Figure struct {
	Title    string
	Subtitle string // describes the selection
	Layout   Layout

	dataColumns    []string // name the cells of each dataPoint
	cleanedTexts   map[string]string
	panels         []panel
	legend         []legendEntry
	maxPanelHeight vg.Length // 0 for no limit
	notes          []string  // what was omitted or aggregated
}

type legendEntry struct {
	label string
	style seriesStyle
}

// addLegendEntry adds an entry unless the legend already has that label.
func (f *Figure) addLegendEntry(label string, style seriesStyle) {
	if !slices.ContainsFunc(f.legend, func(k legendEntry) bool { return k.label == label }) {
		f.legend = append(f.legend, legendEntry{label, style})
	}
}

func (f *Figure) addNote(sentence string) {
	if !slices.Contains(f.notes, sentence) {
		f.notes = append(f.notes, sentence)
	}
}

// addTruncationNote adds a note if shown is less than total.
func (f *Figure) addTruncationNote(shown, total int, noun string) {
	if shown < total {
		f.addNote(fmt.Sprintf("The first %d of %d %s are shown; a filter selects others.", shown, total, noun))
	}
}
