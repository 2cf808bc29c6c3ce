package figure

import (
	"cmp"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/stepsweep/stepsweep/internal/input"
)

// A Layout holds the options for the appearance of a figure. The zero value selects the defaults.
type Layout struct {
	Width, FontSize      vg.Length // FontSize is that of the axis labels; all else scales with it
	OmitTitle, OmitNotes bool
}

// The defaults of Layout. The width is the text width of a journal page.
const (
	DefaultWidth    = 7 * vg.Inch
	DefaultFontSize = vg.Length(9)
)

const (
	pageMargin = 10
	// maxPanelCount keeps each panel large enough to read.
	maxPanelCount = 9
)

// getScale returns the magnification of the figure, and its width before magnification.
func (l Layout) getScale() (scale, width vg.Length) {
	scale = cmp.Or(l.FontSize, DefaultFontSize) / DefaultFontSize
	return scale, cmp.Or(l.Width, DefaultWidth) / scale
}

// Validate rejects sizes at which a figure would be unreadable or huge.
func (l Layout) Validate() error {
	const minWidth, maxWidth, minFontSize, maxFontSize = 144, 30 * vg.Inch, 4, 72
	switch scale, width := l.getScale(); {
	case l.FontSize != 0 && !(minFontSize <= l.FontSize && l.FontSize <= maxFontSize):
		return input.Errorf("-font-size %g must be from %d to %d points", l.FontSize, minFontSize, maxFontSize)
	case !(minWidth <= width && l.Width <= maxWidth):
		return input.Errorf("-width %.3gin must be from %.3gin to %gin at this -font-size", width*scale/vg.Inch, minWidth*scale/vg.Inch, maxWidth/vg.Inch)
	}
	return nil
}

// A section is a full-width part of a figure. Sections are stacked from top to bottom.
type section struct {
	height vg.Length
	draw   func(draw.Canvas)
}

func layoutParagraph(style textStyle, text string, width vg.Length) (sections []section) {
	for _, line := range style.wrapText(text, width) {
		sections = append(sections, section{style.Font.Size + 3.5, func(c draw.Canvas) {
			c.FillText(style.TextStyle, c.Min.Add(vg.Point{Y: 4}), line)
		}})
	}
	return sections
}

// layoutPanels arranges the panels in rows, and calls afterDraw with the data area of each.
func (f *Figure) layoutPanels(width vg.Length, afterDraw func(panel, draw.Canvas)) section {
	const minPanelWidth = 140
	tiles := draw.Tiles{Cols: max(1, min(len(f.panels), 3, int(width/minPanelWidth))), PadX: 10, PadY: 11, PadTop: 6, PadBottom: 6}
	if len(f.panels) == 4 {
		tiles.Cols = min(tiles.Cols, 2)
	}
	panelWidth := width/vg.Length(tiles.Cols) - tiles.PadX
	dataHeight := min(0.72*panelWidth, 110+0.22*panelWidth)
	dataHeight = min(dataHeight, cmp.Or(f.maxPanelHeight, dataHeight))
	var rows [][]*plot.Plot
	var rowHeight vg.Length
	for panels := range slices.Chunk(f.panels, tiles.Cols) {
		row := make([]*plot.Plot, tiles.Cols)
		for i, p := range panels {
			var height vg.Length
			row[i], height = p.buildPlot(panelWidth, dataHeight)
			rowHeight = max(rowHeight, height+tiles.PadY)
		}
		rows, tiles.Rows = append(rows, row), tiles.Rows+1
	}
	return section{rowHeight * vg.Length(tiles.Rows), func(c draw.Canvas) {
		for i, cell := range slices.Concat(plot.Align(rows, tiles, c)...)[:len(f.panels)] {
			panelPlot := rows[i/tiles.Cols][i%tiles.Cols]
			panelPlot.Draw(cell)
			afterDraw(f.panels[i], panelPlot.DataCanvas(cell))
		}
	}}
}

// layoutLegend wraps the entries into rows below the panels. A plot.Legend has a single column, so
// each entry is its own plot.Legend.
func (f *Figure) layoutLegend(width vg.Length) section {
	var legends []plot.Legend
	var x, height vg.Length = width, 0
	for _, entry := range f.legend {
		lines := legendText.wrapText(entry.label, width-26)
		for i, line := range lines {
			legend := plot.Legend{TextStyle: legendText.TextStyle, Top: true, Left: true, ThumbnailWidth: 9}
			if entry.style.width > 0 {
				legend.ThumbnailWidth = 22
			}
			if i == 0 {
				legend.Add(line, entry.style)
			} else {
				legend.Add(line)
			}
			entryWidth := legend.Rectangle(draw.Canvas{}).Size().X
			if len(lines) > 1 {
				entryWidth = width
			}
			if x+entryWidth > width {
				x, height = 0, height+13
			}
			legend.XOffs, legend.YOffs = x, 13-height
			legends, x = append(legends, legend), x+entryWidth+12
		}
	}
	return section{height, func(c draw.Canvas) {
		for _, legend := range legends {
			legend.Draw(c)
		}
	}}
}

// renderCanvas draws the figure on a canvas of the size that it needs.
func (f *Figure) renderCanvas(newCanvas Format) (canvas vg.CanvasWriterTo) {
	scale, pageWidth := f.Layout.getScale()
	width := pageWidth - 2*pageMargin
	var sections []section
	if !f.Layout.OmitTitle {
		sections = append(layoutParagraph(titleText, f.Title, width), layoutParagraph(noteText, f.Subtitle, width)...)
	}
	sections = append(sections, f.layoutPanels(width, func(p panel, dataArea draw.Canvas) {
		if svg, isSVG := canvas.(*svgCanvas); isSVG && svg.isInline {
			f.addHoverRegions(svg, p, dataArea)
		}
	}), f.layoutLegend(width))
	if !f.Layout.OmitNotes {
		for _, note := range f.notes {
			sections = append(sections, layoutParagraph(noteText, note, width)...)
		}
	}
	height := vg.Length(2 * pageMargin)
	for _, s := range sections {
		height += s.height
	}
	canvas = newCanvas(pageWidth, height, scale)
	page := draw.NewCanvas(canvas, pageWidth, height)
	page.SetColor(backgroundColor)
	page.Fill(page.Rectangle.Path())
	page = draw.Crop(page, pageMargin, -pageMargin, 0, -pageMargin)
	for _, s := range sections {
		page.Min.Y = page.Max.Y - s.height
		s.draw(page)
		page.Max.Y = page.Min.Y
	}
	return canvas
}
