package figure

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/store"
)

// A dataPoint is a row of a figure's data. It is also a hover region, unless its position is not finite.
type dataPoint struct {
	position point
	size     point // of a rectangle centred on position; zero for a marker
	cells    []any // one for each of the figure's dataColumns
	target   *Target
}

// A Target identifies the runs behind a data point: one run, or those that meet some conditions.
type Target struct {
	RunID      int64
	Step       int // of that run; 0 for none
	Conditions []store.Condition
}

// BuildDataTable returns the data points of the plot.
func (f *Figure) BuildDataTable() *table.Table {
	t := table.New(f.dataColumns...)
	for _, p := range f.panels {
		for _, datum := range p.data {
			t.AddRow(f.cleanCells(datum.cells)...)
		}
	}
	return t
}

// cleanCells applies cleanText to each string, once for all the points that share it.
func (f *Figure) cleanCells(cells []any) []any {
	if f.cleanedTexts == nil {
		f.cleanedTexts = map[string]string{}
	}
	cells = slices.Clone(cells)
	for i, cell := range cells {
		if text, isText := cell.(string); isText {
			if _, isKnown := f.cleanedTexts[text]; !isKnown {
				f.cleanedTexts[text] = cleanText(text)
			}
			cells[i] = f.cleanedTexts[text]
		}
	}
	return cells
}

// addHoverRegions covers the data of a panel with tooltips. Of markers that overlap, the first gets one.
func (f *Figure) addHoverRegions(svg *svgCanvas, p panel, area draw.Canvas) {
	const maxMarkerCount = 900 // in a figure; limits the size of a page
	const markerRadius = 4
	toCanvas := func(x, y float64) vg.Point {
		return vg.Point{X: area.X(p.x.normalizeValue(x)), Y: area.Y(p.y.normalizeValue(y))}
	}
	var markers []dataPoint
	isOccupied := map[[2]int]bool{}
	for _, datum := range p.data {
		x, y := datum.position.x, datum.position.y
		if !datum.position.isFinite() || !area.Contains(toCanvas(x, y)) {
			continue
		}
		if datum.size != (point{}) {
			region := vg.Rectangle{Min: toCanvas(x-datum.size.x/2, y-datum.size.y/2), Max: toCanvas(x+datum.size.x/2, y+datum.size.y/2)}
			svg.addHoverRegion(region, f.formatTooltip(datum), datum.target)
		} else if cell := [2]int{int(toCanvas(x, y).X / markerRadius), int(toCanvas(x, y).Y / markerRadius)}; !isOccupied[cell] {
			markers, isOccupied[cell] = append(markers, datum), true
		}
	}
	for i := 0; i < len(markers); i += 1 + len(markers)*len(f.panels)/maxMarkerCount {
		centre, offset := toCanvas(markers[i].position.x, markers[i].position.y), vg.Point{X: markerRadius, Y: markerRadius}
		svg.addHoverRegion(vg.Rectangle{Min: centre.Sub(offset), Max: centre.Add(offset)}, f.formatTooltip(markers[i]), markers[i].target)
	}
}

func (f *Figure) formatTooltip(datum dataPoint) string {
	const maxValueLength = 80
	var lines []string
	for i, cell := range f.cleanCells(datum.cells) {
		text := table.FormatBrief(cell)
		if x, isFloat := cell.(float64); isFloat && !math.IsInf(x, 0) && !math.IsNaN(x) {
			text = formatNumber(x, 6)
		}
		if text != "" {
			lines = append(lines, f.dataColumns[i]+": "+fmt.Sprintf("%.*s", maxValueLength, text))
		}
	}
	return strings.Join(lines, "\n")
}
