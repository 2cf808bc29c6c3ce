package figure

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/stepsweep/stepsweep/internal/numeric"
)

// A panel is one pair of axes and what is drawn between them.
type panel struct {
	title    string
	x, y     axis
	drawData func(frame)
	data     []dataPoint
}

// A frame is a panel's plot. Both axes run from 0 to 1, because the scales of package plot overflow
// on very wide ranges and misplace the label of a logarithmic axis.
type frame struct {
	*plot.Plot
	x, y axis
	size vg.Point // approximate size of the data area
}

type point struct{ x, y float64 }

func (p point) isFinite() bool { return numeric.IsFinite(p.x) && numeric.IsFinite(p.y) }

// buildPlot lays out the panel at a width, and returnCount the height that it needs.
func (p panel) buildPlot(width, dataHeight vg.Length) (*plot.Plot, vg.Length) {
	const labelRotation = math.Pi / 5
	f := frame{plot.New(), p.x, p.y, vg.Point{X: width - p.y.getMaxTickWidth() - 22, Y: dataHeight}}
	f.Title.Text, f.Title.TextStyle, f.Title.Padding = headingText.truncateText(p.title, width), headingText.withAlignment(draw.XCenter, draw.YTop), 3
	height, minTickSpacing := dataHeight+44, p.x.getMaxTickWidth()+3
	if p.x.isCategorical && minTickSpacing > f.size.X/vg.Length(len(p.x.ticks)) {
		f.X.Tick.Label.Rotation, f.X.Tick.Label.XAlign = labelRotation, draw.XRight
		height, minTickSpacing = height+minTickSpacing*vg.Length(math.Sin(labelRotation)), 14
	}
	p.x.configureAxis(&f.X, f.size.X, minTickSpacing)
	p.y.configureAxis(&f.Y, f.size.Y, 10)
	if !p.x.hasNoGrid {
		gridLine := draw.LineStyle{Color: gridColor, Width: 0.5}
		f.Add(&plotter.Grid{Vertical: gridLine, Horizontal: gridLine})
	}
	p.drawData(f)
	f.X.Min, f.X.Max, f.Y.Min, f.Y.Max = 0, 1, 0, 1 // Add has widened them to the data
	return f.Plot, height
}

// normalizePoints maps the finite points to frame coordinates.
func (f frame) normalizePoints(points ...point) (positions plotter.XYs) {
	for _, p := range points {
		if p.isFinite() {
			positions = append(positions, plotter.XY{X: f.x.normalizeValue(p.x), Y: f.y.normalizeValue(p.y)})
		}
	}
	return positions
}

// addLine connects points, with a gap at each nonfinite one.
func (f frame) addLine(style seriesStyle, points ...point) {
	from := 0
	for i := range len(points) + 1 {
		if i == len(points) || !points[i].isFinite() {
			f.Add(&plotter.Line{XYs: f.normalizePoints(points[from:i]...), LineStyle: style.getLineStyle()})
			from = i + 1
		}
	}
}

func (f frame) addMarkers(style seriesStyle, radius vg.Length, points ...point) {
	f.Add(&plotter.Scatter{XYs: f.normalizePoints(points...), GlyphStyle: style.getGlyphStyle(radius)})
}

// addLabel centres text on a position, shifted up by offset.
func (f frame) addLabel(p textStyle, position plotter.XY, offset vg.Length, s string) {
	f.Add(&plotter.Labels{XYs: plotter.XYs{position}, Labels: []string{s}, Offset: vg.Point{Y: offset + 0.1*p.Font.Size},
		TextStyle: []draw.TextStyle{p.withAlignment(draw.XCenter, draw.YCenter)}})
}

// addRectangles fills rectangles, given by opposite corners, as one shape so that no seam shows.
func (f frame) addRectangles(fill color.Color, rectangles [][2]point) {
	shape := &plotter.Polygon{Color: fill}
	for _, b := range rectangles {
		shape.XYs = append(shape.XYs, f.normalizePoints(b[0], point{b[1].x, b[0].y}, b[1], point{b[0].x, b[1].y}))
	}
	f.Add(shape)
}

// addSeries draws a line with a marker on its last point, or on all points if they are few. A line
// that oscillates too densely to read is drawn as dots, or thinner if isAlwaysConnected is true.
func (f frame) addSeries(style seriesStyle, points []point, isAlwaysConnected bool) {
	turnCount := 0
	for i := 2; i < len(points); i++ {
		if (points[i].y-points[i-1].y)*(points[i-1].y-points[i-2].y) < 0 {
			turnCount++
		}
	}
	switch {
	case vg.Length(turnCount) <= f.size.X/4:
		f.addLine(style, points...)
	case isAlwaysConnected:
		f.addLine(seriesStyle{color: style.color, width: 0.6}, points...)
	default:
		f.addMarkers(seriesStyle{color: style.color, shape: box}, 0.8, points...)
	}
	if vg.Length(len(points)) <= f.size.X/10 {
		f.addMarkers(style, 1.7, points...)
	}
	for _, p := range slices.Backward(points) {
		if p.isFinite() {
			f.addMarkers(style, markerSize, p)
			return
		}
	}
}
