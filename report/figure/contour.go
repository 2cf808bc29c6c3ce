package figure

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/stepsweep/stepsweep/internal/numeric"
)

// A surfaceGrid holds f on a square grid that spans a panel.
type surfaceGrid struct {
	x, y   valueRange
	values [][]float64 // by row, from the bottom
}

func sampleSurface(x, y valueRange, gridSize int, f func(point) float64) surfaceGrid {
	s := surfaceGrid{x, y, make([][]float64, gridSize)}
	for row := range s.values {
		for column := range gridSize {
			s.values[row] = append(s.values[row], f(s.getPoint(float64(column), float64(row))))
		}
	}
	return s
}

func (s surfaceGrid) getPoint(column, row float64) point {
	last := float64(len(s.values) - 1)
	return point{s.x.interpolateValue(column / last), s.y.interpolateValue(row / last)}
}

// computeLevels returns quantiles of the values, denser near the minimum, so that the contours
// resolve it at any scale of f.
func (s surfaceGrid) computeLevels() (levels []float64) {
	const count = 10
	values := slices.DeleteFunc(slices.Concat(s.values...), func(v float64) bool { return !numeric.IsFinite(v) })
	slices.Sort(values)
	for i := 1.0; i <= count && len(values) > 0; i++ {
		levels = append(levels, values[int(math.Pow(i/(count+0.5), 1.8)*float64(len(values)))])
	}
	return slices.Compact(levels)
}

// traceContour returns the segments of one contour, by marching squares. It skips cells with a
// nonfinite corner. plotter.Contour panics on |x| + |y|, stalls on constant or noisy f, and is not
// deterministic.
func (s surfaceGrid) traceContour(level float64) (segments [][2]point) {
	corners := [5][2]int{{0, 0}, {1, 0}, {1, 1}, {0, 1}, {0, 0}}
	for row := range len(s.values) - 1 {
		for column := range len(s.values) - 1 {
			crossings := make([]point, 0, 4)
			for edge := range 4 {
				from, to := corners[edge], corners[edge+1]
				a, b := s.values[row+from[1]][column+from[0]], s.values[row+to[1]][column+to[0]]
				if !numeric.IsFinite(a) {
					crossings = crossings[:0]
					break
				}
				if (a > level) != (b > level) {
					t := getNonzeroOr(valueRange{low: a, high: b}.computeFraction(level), 0)
					crossings = append(crossings, s.getPoint(float64(column+from[0])+t*float64(to[0]-from[0]),
						float64(row+from[1])+t*float64(to[1]-from[1])))
				}
			}
			for pair := range slices.Chunk(crossings, 2) {
				segments = append(segments, [2]point(pair))
			}
		}
	}
	return segments
}

// findNonfiniteRegions returns, as opposite corners, the intervals of each row where f is not finite.
func (s surfaceGrid) findNonfiniteRegions() (boxes [][2]point) {
	clampIndex := func(index int, shift float64) float64 {
		return min(max(float64(index)+shift, 0), float64(len(s.values)-1))
	}
	for row, values := range s.values {
		for column := 0; column < len(values); column++ {
			from := column
			for column < len(values) && !numeric.IsFinite(values[column]) {
				column++
			}
			if column > from {
				boxes = append(boxes, [2]point{
					s.getPoint(clampIndex(from, -0.5), clampIndex(row, -0.5)), s.getPoint(clampIndex(column, -0.5), clampIndex(row, 0.5)),
				})
			}
		}
	}
	return boxes
}

var nonfiniteStyle = seriesStyle{color: newColor(0xdfe3e8), shape: box}

// Plot strokes the contours across the whole panel.
func (s surfaceGrid) Plot(c draw.Canvas, _ *plot.Plot) {
	maxSegmentCount := 8 * len(s.values) // for each level; limits the file size for a noisy f
	toCanvas := func(p point) vg.Point {
		return vg.Point{X: c.X(s.x.computeFraction(p.x)), Y: c.Y(s.y.computeFraction(p.y))}
	}
	for i, level := range s.computeLevels() {
		segments := s.traceContour(level)
		var path vg.Path
		for j := 0; j < len(segments); j += 1 + len(segments)/maxSegmentCount {
			path.Move(toCanvas(segments[j][0]))
			path.Line(toCanvas(segments[j][1]))
		}
		c.SetLineStyle(draw.LineStyle{Color: color.Gray{Y: uint8(145 + 7*i)}, Width: 0.45}) // a style sheet selects contours by this width
		c.Stroke(path)
	}
}
