package figure

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/stepsweep/stepsweep/analysis/series"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/record"
)

var outcomeLegend = []legendEntry{
	{string(record.Converged), seriesStyle{color: sky, shape: circle}},
	{string(record.NotMinimum), seriesStyle{color: newColor(0x882255), shape: circle}},
	{string(record.Stalled), seriesStyle{color: green, shape: ring}},
	{string(record.MaxSteps), seriesStyle{color: orange, shape: pyramid}},
	{string(record.MaxEvals), seriesStyle{color: yellow, shape: box}},
	{string(record.Timeout), seriesStyle{color: blue, shape: square}},
	{string(record.SearchFailed), seriesStyle{color: vermilion, shape: box}},
	{string(record.Diverged), seriesStyle{color: purple, shape: triangle}},
	{string(record.BadStart), seriesStyle{color: mutedColor, shape: plus}},
	{string(record.Unknown), seriesStyle{color: mutedColor, shape: ring}},
	{string(record.Error), seriesStyle{color: textColor, shape: cross}},
}

func loadStarts(ctx context.Context, s *Source) (*Figure, error) {
	startMaps, problems, err := series.BuildStartMaps(ctx, s.DB, s.Selection, maxPanelCount)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(startMaps, func(m *series.StartMap) bool { return len(m.Points) > 0 }) {
		return nil, input.Errorf("none of these runs has a recorded start point")
	}
	f := drawStarts(startMaps)
	f.addTruncationNote(len(startMaps), problems, "problems")
	return f, nil
}

// maxPieCount is the largest number of starts that are drawn as pie charts.
const maxPieCount = 100

func drawStarts(startMaps []*series.StartMap) *Figure {
	f := &Figure{Title: "Outcome by start point", dataColumns: []string{"problem", "x1", "x2"}}
	for _, k := range outcomeLegend {
		for _, m := range startMaps {
			if slices.ContainsFunc(m.Points, func(p series.StartPoint) bool { return p.RunCounts[record.Outcome(k.label)] > 0 }) {
				f.addLegendEntry(k.label, k.style)
			}
		}
	}
	for _, outcome := range f.legend {
		f.dataColumns = append(f.dataColumns, outcome.label)
	}
	for _, m := range startMaps {
		hasMixedOutcomes := slices.ContainsFunc(m.Points, func(p series.StartPoint) bool { return len(p.RunCounts) > 1 })
		drawData := drawMarkers
		switch {
		case m.TileSize[0] > 0:
			drawData = drawTiles
			f.addNote("A tile has one outcome of the runs that started in it, chosen to preserve the proportions of the outcomes.")
		case hasMixedOutcomes && len(m.Points) <= maxPieCount:
			drawData = drawPies
			f.addNote("A disc is divided among the outcomes of the runs from that start.")
		case hasMixedOutcomes:
			f.addNote("A marker has one outcome of the runs from that start, chosen to preserve the proportions of the outcomes.")
		}
		p := buildStartsPanel(m, drawData)
		for _, start := range m.Points {
			cells := []any{m.Problem, start.Coordinates[0], start.Coordinates[1]}
			for _, outcome := range f.legend {
				cells = append(cells, start.RunCounts[record.Outcome(outcome.label)])
			}
			p.data = append(p.data, dataPoint{position: point{start.Coordinates[0], start.Coordinates[1]}, cells: cells})
		}
		f.panels = append(f.panels, p)
	}
	return f
}

func buildStartsPanel(m *series.StartMap, drawData func(frame, *series.StartMap)) panel {
	var x, y valueRange
	for _, start := range m.Points {
		x.addValues(start.Coordinates[0])
		y.addValues(start.Coordinates[1])
	}
	padding := axisMargin
	if len(m.Points) <= maxPieCount {
		padding = 0.14
	}
	dimSuffix := ""
	if m.Dim > 2 {
		dimSuffix = fmt.Sprint(" of ", m.Dim)
	}
	p := panel{
		title:    m.Problem,
		x:        newLinearAxis("start, coordinate 1"+dimSuffix, x.addPadding(padding), 0),
		y:        newLinearAxis("start, coordinate 2"+dimSuffix, y.addPadding(padding), 0),
		drawData: func(f frame) { drawData(f, m) },
	}
	if m.Dim == 1 {
		p.x.label, p.y.label, p.y.ticks = "start", "", nil
	}
	return p
}

// assignOutcomes groups points by the index of an outcome in outcomeLegend. It assigns each point the
// most under-represented of its outcomes (error diffusion): a majority vote would show 51% as 100%.
func assignOutcomes(starts []series.StartPoint) [][]point {
	groups, deficits := make([][]point, len(outcomeLegend)), make([]float64, len(outcomeLegend))
	for _, start := range starts {
		best := -1
		for i, k := range outcomeLegend {
			fraction := pieGlyph(start.RunCounts).getFraction(k)
			if deficits[i] += fraction; fraction > 0 && (best < 0 || deficits[i] >= deficits[best]) {
				best = i
			}
		}
		if best >= 0 {
			deficits[best]--
			groups[best] = append(groups[best], point{start.Coordinates[0], start.Coordinates[1]})
		}
	}
	return groups
}

// computeMarkerRadius returns the radius that n markers can have if they are spread evenly.
func (f frame) computeMarkerRadius(n int) vg.Length {
	return min(7.5, 0.34*min(f.size.X, f.size.Y)/vg.Length(math.Sqrt(float64(n))))
}

func drawMarkers(f frame, m *series.StartMap) {
	for i, points := range assignOutcomes(m.Points) {
		f.addMarkers(outcomeLegend[i].style, f.computeMarkerRadius(len(m.Points)), points...)
	}
}

func drawTiles(f frame, m *series.StartMap) {
	for i, centres := range assignOutcomes(m.Points) {
		var tiles [][2]point
		for _, c := range centres {
			tiles = append(tiles, [2]point{{c.x - m.TileSize[0]/2, c.y - m.TileSize[1]/2}, {c.x + m.TileSize[0]/2, c.y + m.TileSize[1]/2}})
		}
		f.addRectangles(outcomeLegend[i].style.color, tiles)
	}
}

func drawPies(f frame, m *series.StartMap) {
	for _, start := range m.Points {
		f.addMarkers(seriesStyle{shape: pieGlyph(start.RunCounts)}, f.computeMarkerRadius(len(m.Points)), point{start.Coordinates[0], start.Coordinates[1]})
	}
}

// A pieGlyph is a glyph that is divided among outcomes, clockwise from the top.
type pieGlyph map[record.Outcome]int

func (p pieGlyph) getFraction(outcome legendEntry) float64 {
	total := 0
	for _, runs := range p {
		total += runs
	}
	return float64(p[record.Outcome(outcome.label)]) / float64(total)
}

func (p pieGlyph) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, position vg.Point) {
	from := 0.0
	for _, k := range outcomeLegend {
		if angle := 2 * math.Pi * p.getFraction(k); angle > 0 {
			sector := []vg.Point{position} // vgpdf misplaces arcs
			for i := range 25 {
				sin, cos := math.Sincos(from + angle*float64(i)/24)
				sector = append(sector, position.Add(vg.Point{X: vg.Length(sin), Y: vg.Length(cos)}.Scale(style.Radius)))
			}
			c.FillPolygon(k.style.color, sector)
			from += angle
		}
	}
}
