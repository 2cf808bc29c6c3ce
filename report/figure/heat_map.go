package figure

import (
	"context"
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/series"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/store"
)

type bandScale struct{ health.Band }

func (b bandScale) containsRate(rate float64) bool { return b.ClassifyRate(rate) == health.Healthy }

// rateColors are blue below the band and red above it, and darken with distance from it.
var rateColors = []color.Color{newColor(0x62a8d6), newColor(0xb5d7ec), newColor(0xfff5c4), newColor(0xfbcf9f), newColor(0xf0a468), newColor(0xc85a1c), newColor(0x8f2b00)}

// These differ slightly from textColor, backgroundColor and nonfiniteStyle, which a dark theme replaces.
var darkCellText, lightCellText, emptyCellColor = newColor(0x101418), newColor(0xfffffe), newColor(0xdfe3e7)

const (
	bandColorIndex      = 2
	firstDarkColorIndex = 5
)

// getColorEdges returns the rates that bound rateColors: by default 0, 5, 10, 30, 40, 50, 70 and 100%.
func (b bandScale) getColorEdges() []float64 {
	above := (1 - b.High) / 7
	return []float64{0, b.Low / 2, b.Low, b.High, b.High + above, b.High + 2*above, b.High + 4*above, 1}
}

func (b bandScale) getColorIndex(rate float64) int {
	if b.containsRate(rate) {
		return bandColorIndex
	}
	i, _ := slices.BinarySearch(b.getColorEdges()[1:len(rateColors)], rate)
	return i
}

// A heatMap is a table of pooled counts, by row from the bottom. It is both the grid and the
// palette of a plotter.HeatMap.
type heatMap struct {
	bandScale
	counts [][]health.RunCounts
}

func (m heatMap) Dims() (columns, rows int) { return len(m.counts[0]), len(m.counts) }
func (m heatMap) X(column int) float64      { return (float64(column) + 0.5) / float64(len(m.counts[0])) }
func (m heatMap) Y(row int) float64         { return (float64(row) + 0.5) / float64(len(m.counts)) }
func (m heatMap) Colors() []color.Color     { return rateColors }

func (m heatMap) Z(column, row int) float64 {
	if rate := m.counts[row][column].GetRejectionRate(); !math.IsNaN(rate) {
		return float64(m.getColorIndex(rate))
	}
	return math.NaN()
}

func loadRejection(ctx context.Context, s *Source) (*Figure, error) {
	columns, err := s.selectHeatMapColumns(ctx)
	if err != nil {
		return nil, err
	}
	rates, err := series.ComputeRateTables(ctx, s.DB, s.Selection, columns, maxPanelCount)
	if err == nil && s.By == "" && rates.By.ValueCount > maxPanelCount { // pool all values instead of omitting some
		rates, err = series.ComputeRateTables(ctx, s.DB, s.Selection, [3]string{columns[0], columns[1]}, 1)
	}
	if err != nil {
		return nil, err
	}
	if len(rates.Tables) == 0 {
		return nil, input.Errorf("none of these runs has a rejection rate: they made no trial, or their search has no decrease test")
	}
	return drawRejection(rates, bandScale{s.Band}), nil
}

// selectHeatMapColumns returns the x, y and panel columns. It fills unset ones with varying inputs,
// preferring line search parameters.
func (s *Source) selectHeatMapColumns(ctx context.Context) (columns [3]string, err error) {
	varying, err := s.listVaryingColumns(ctx)
	columns = [3]string{s.X, s.Y, s.By}
	fillColumn := func(i int, from ...string) {
		for _, name := range from {
			if columns[i] == "" && !slices.Contains(columns[:], name) {
				columns[i] = name
			}
		}
	}
	for i := range 2 {
		fillColumn(i, intersectNames(varying, "rho", "c1", "c2", "max_iter")...)
		fillColumn(i, varying...)
		fillColumn(i, "method", "search", "problem")
	}
	fillColumn(2, intersectNames(varying, "solver", "method", "search", "problem")...)
	return columns, err
}

func drawRejection(rates *series.RateTables, b bandScale) *Figure {
	f := &Figure{Title: fmt.Sprintf("Rejection rate by %s and %s", rates.X.Column, rates.Y.Column),
		dataColumns: []string{rates.X.Column, rates.Y.Column, "trials", "rejected", "pooled_rejection_rate"}}
	if rates.By.Column != "" {
		f.dataColumns = slices.Insert(f.dataColumns, 0, rates.By.Column)
	}
	x, y := newCategoryAxis(rates.X.Column, rates.X.Labels), newCategoryAxis(rates.Y.Column, rates.Y.Labels)
	f.maxPanelHeight = 20 + 30*vg.Length(len(rates.Y.Labels))
	for i, table := range rates.Tables {
		p := panel{x: x, y: y, drawData: heatMap{b, table}.drawCells, data: buildRateData(rates, i)}
		if rates.By.Column != "" {
			p.title = formatValueLabel(rates.By.Column, rates.By.Labels[i])
		}
		f.panels = append(f.panels, p)
	}
	for i, edges := 0, b.getColorEdges(); i < len(rateColors); i++ {
		if edges[i] < edges[i+1] || i == bandColorIndex {
			f.addLegendEntry(formatNumber(100*edges[i], 3)+"–"+formatNumber(100*edges[i+1], 3)+"%", seriesStyle{color: rateColors[i], shape: box})
		}
	}
	f.addNote("A cell pools the trials of its runs. Cells in the band of " + b.String() + " are outlined.")
	for _, bins := range []series.ColumnBins{rates.X, rates.Y} {
		if len(bins.Labels) < bins.ValueCount {
			f.addNote(fmt.Sprintf("The %d values of %s are pooled with their neighbours, under the first of each pool.", bins.ValueCount, bins.Column))
		}
	}
	f.addTruncationNote(len(rates.Tables), rates.By.ValueCount, "values of "+rates.By.Column)
	return f
}

// buildRateData returns the cells of one table that have trials. A bin is named by its first value.
func buildRateData(rates *series.RateTables, tableIndex int) (data []dataPoint) {
	for y, row := range rates.Tables[tableIndex] {
		for x, counts := range row {
			if counts.Trials == 0 {
				continue
			}
			cells := []any{rates.X.Bins[x][0], rates.Y.Bins[y][0], counts.Trials, counts.Rejected, counts.GetRejectionRate()}
			conditions := []store.Condition{rates.X.BuildCondition(x), rates.Y.BuildCondition(y)}
			if rates.By.Column != "" {
				cells, conditions = slices.Insert(cells, 0, rates.By.Bins[tableIndex][0]), append(conditions, rates.By.BuildCondition(tableIndex))
			}
			data = append(data, dataPoint{point{float64(x) + 0.5, float64(y) + 0.5}, point{1, 1}, cells, &Target{Conditions: conditions}})
		}
	}
	return data
}

func (m heatMap) drawCells(f frame) {
	columns, rows := m.Dims()
	cells := &plotter.HeatMap{GridXYZ: m, Palette: m, Max: float64(len(rateColors) - 1), NaN: emptyCellColor}
	f.Add(struct{ plot.Plotter }{cells}) // hides its glyph boxes, which would offset small cells from the axes
	for _, edge := range m.traceBandOutline() {
		f.addLine(seriesStyle{color: darkCellText, width: 1.3}, edge[:]...)
	}
	if f.size.X < 18*vg.Length(columns) || f.size.Y < 9*vg.Length(rows) {
		return
	}
	for row, counts := range m.counts {
		for column, cell := range counts {
			p := valueText
			p.Color = darkCellText
			if m.Z(column, row) >= firstDarkColorIndex {
				p.Color = lightCellText
			}
			f.addLabel(p, plotter.XY{X: m.X(column), Y: m.Y(row)}, 0, m.formatRate(cell.GetRejectionRate()))
		}
	}
}

// formatRate adds a decimal if rounding would move the rate across a limit of the band.
func (b bandScale) formatRate(rate float64) string {
	switch {
	case math.IsNaN(rate):
		return "–"
	case b.containsRate(math.Round(100*rate)/100) != b.containsRate(rate):
		return numeric.FormatPercent(rate, 1)
	}
	return numeric.FormatPercent(rate, 0)
}

// traceBandOutline returns the edges that have the band on one side only.
func (m heatMap) traceBandOutline() (edges [][2]point) {
	columns, rows := m.Dims()
	isInBand := func(column, row int) bool {
		return row >= 0 && row < rows && column >= 0 && column < columns && m.Z(column, row) == bandColorIndex
	}
	for row := range rows + 1 {
		for column := range columns + 1 {
			x, y := float64(column), float64(row)
			if isInBand(column, row) != isInBand(column, row-1) {
				edges = append(edges, [2]point{{x, y}, {x + 1, y}})
			}
			if isInBand(column, row) != isInBand(column-1, row) {
				edges = append(edges, [2]point{{x, y}, {x, y + 1}})
			}
		}
	}
	return edges
}
