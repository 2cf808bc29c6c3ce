package figure

import (
	"image/color"
	"sort"
	"strings"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/stepsweep/stepsweep/internal/redact"
	"github.com/stepsweep/stepsweep/internal/terminal"
)

func newColor(hex uint32) color.NRGBA {
	return color.NRGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 255}
}

// The hues are the colour-blind-safe palette of Okabe and Ito.
var (
	blue      = newColor(0x0072b2)
	vermilion = newColor(0xd55e00)
	green     = newColor(0x009e73)
	purple    = newColor(0xcc79a7)
	orange    = newColor(0xe69f00)
	sky       = newColor(0x56b4e9)
	yellow    = newColor(0xf0e442)

	textColor       = newColor(0x1c2430)
	mutedColor      = newColor(0x5b6573)
	gridColor       = newColor(0xe8ebef)
	backgroundColor = newColor(0xffffff)
)

// A seriesStyle is the appearance of a series in its panel and in the legend.
type seriesStyle struct {
	color  color.Color
	width  vg.Length // of its line; 0 for none
	dashes []vg.Length
	shape  draw.GlyphDrawer // of its markers; nil for none
}

func (style seriesStyle) getLineStyle() draw.LineStyle {
	return draw.LineStyle{Color: style.color, Width: style.width, Dashes: style.dashes}
}

const markerSize = 2.9

func (style seriesStyle) getGlyphStyle(radius vg.Length) draw.GlyphStyle {
	return draw.GlyphStyle{Color: style.color, Radius: radius, Shape: style.shape}
}

// Thumbnail implements plot.Thumbnailer.
func (style seriesStyle) Thumbnail(c *draw.Canvas) {
	c.StrokeLine2(style.getLineStyle(), c.Min.X, c.Center().Y, c.Max.X, c.Center().Y)
	c.DrawGlyph(style.getGlyphStyle(markerSize+0.5), c.Center())
}

var (
	circle, box, pyramid   = draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}
	ring, square, triangle = boldGlyph{draw.RingGlyph{}}, boldGlyph{draw.SquareGlyph{}}, boldGlyph{draw.TriangleGlyph{}}
	plus, cross            = boldGlyph{draw.PlusGlyph{}}, boldGlyph{draw.CrossGlyph{}}
)

// boldGlyph thickens an open glyph, whose half-point stroke is too faint to carry a colour.
type boldGlyph struct{ draw.GlyphDrawer }

func (h boldGlyph) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, position vg.Point) {
	h.GlyphDrawer.DrawGlyph(&draw.Canvas{Canvas: fixedWidthCanvas{c, 0.4 * style.Radius}}, style, position)
}

type fixedWidthCanvas struct {
	vg.Canvas
	width vg.Length
}

func (c fixedWidthCanvas) SetLineWidth(vg.Length) { c.Canvas.SetLineWidth(c.width) }

// seriesStyles also differ in dashes and markers, for greyscale printing.
var seriesStyles = []seriesStyle{
	{blue, 1.4, nil, circle},
	{vermilion, 1.4, []vg.Length{5, 1.5}, box},
	{green, 1.4, []vg.Length{1.6, 1.2}, pyramid},
	{purple, 1.4, []vg.Length{6, 1.5, 1.5, 1.5}, square},
	{orange, 1.4, nil, triangle},
	{sky, 1.4, []vg.Length{3, 1.5}, ring},
	{textColor, 1.1, []vg.Length{8, 2}, plus},
	{mutedColor, 1.1, []vg.Length{1, 2}, box},
	{newColor(0x882255), 1.1, nil, pyramid},
	{newColor(0x999933), 1.4, []vg.Length{4, 1, 1, 1}, cross},
	{newColor(0xaa4499), 1.4, []vg.Length{7, 2}, circle},
	{newColor(0x8c6d31), 1.4, []vg.Length{2, 2}, triangle},
	{newColor(0x6666dd), 1.4, nil, square},
}

// MaxSeriesCount limits the lines of a panel.
const MaxSeriesCount = 9

// getSeriesStyle returns a style for any index. Beyond seriesStyles it recombines colours and dashes.
func getSeriesStyle(index int) seriesStyle {
	style := seriesStyles[(index+index/len(seriesStyles))%len(seriesStyles)]
	style.color = seriesStyles[index%len(seriesStyles)].color
	return style
}

// A textStyle is the font and colour of single-line text.
type textStyle struct{ draw.TextStyle }

func newTextStyle(size vg.Length, weight xfont.Weight, c color.Color) textStyle {
	sans := font.Font{Typeface: "Liberation", Variant: "Sans", Weight: weight, Size: size}
	return textStyle{draw.TextStyle{Color: c, Font: sans, Handler: plot.DefaultTextHandler}}
}

var (
	titleText   = newTextStyle(11.5, xfont.WeightBold, textColor)
	headingText = newTextStyle(9, xfont.WeightBold, textColor)
	labelText   = newTextStyle(9, xfont.WeightNormal, textColor)
	legendText  = newTextStyle(8.5, xfont.WeightNormal, textColor)
	valueText   = newTextStyle(7.5, xfont.WeightNormal, textColor)
	noteText    = newTextStyle(8, xfont.WeightNormal, mutedColor)
)

func (p textStyle) withAlignment(x draw.XAlignment, y draw.YAlignment) draw.TextStyle {
	p.XAlign, p.YAlign = x, y
	return p.TextStyle
}

// cleanText removes control characters, secrets and absolute paths, because plots are shared.
func cleanText(label string) string {
	if strings.ContainsAny(label, `/\=`) || strings.Contains(label, "--") { // redaction is slow, and most labels are numbers
		label = redact.ShortenPaths(redact.MaskText(label))
	}
	return terminal.SanitizeLine(label)
}

// truncateText sanitizes s, and truncates it to maxWidth.
func (p textStyle) truncateText(s string, maxWidth vg.Length) string {
	runes := []rune(cleanText(s))
	if runes = runes[:min(len(runes), 400)]; p.Width(string(runes)) <= maxWidth {
		return string(runes)
	}
	getPrefix := func(n int) string { return string(runes[:n]) + "…" }
	return getPrefix(max(0, sort.Search(len(runes), func(n int) bool { return p.Width(getPrefix(n)) > maxWidth })-1))
}

// wrapText wraps s into at most maxLineCount lines of maxWidth.
func (p textStyle) wrapText(s string, maxWidth vg.Length) []string {
	const maxLineCount = 8
	var lines []string
	for word := range strings.FieldsSeq(cleanText(s)) {
		last := len(lines) - 1
		if last < 0 || len(lines) < maxLineCount && p.Width(lines[last]+" "+word) > maxWidth {
			lines = append(lines, word)
		} else {
			lines[last] += " " + word
		}
	}
	for i, line := range lines {
		lines[i] = p.truncateText(line, maxWidth)
	}
	return lines
}

// An exponentHandler draws horizontal text in which what follows ^ is a superscript.
type exponentHandler struct{ text.Handler }

const exponentScale = 0.8

func (h exponentHandler) Box(label string, face font.Font) (width, height, depth vg.Length) {
	base, exponent, _ := strings.Cut(label, "^")
	width, height, depth = h.Handler.Box(base, face)
	exponentWidth, _, _ := h.Handler.Box(exponent, face)
	return width + exponentScale*exponentWidth, height, depth
}

func (h exponentHandler) Draw(c vg.Canvas, label string, style text.Style, origin vg.Point) {
	base, exponent, hasExponent := strings.Cut(label, "^")
	origin.X += vg.Length(style.XAlign) * style.Width(label)
	style.XAlign, style.Handler = draw.XLeft, h.Handler
	h.Handler.Draw(c, base, style, origin)
	if hasExponent {
		origin = origin.Add(vg.Point{X: style.Width(base), Y: 0.3 * style.Font.Size})
		style.Font.Size *= exponentScale
		h.Handler.Draw(c, exponent, style, origin)
	}
}
