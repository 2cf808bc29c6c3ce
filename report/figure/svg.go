package figure

import (
	"bytes"
	"fmt"
	"html"
	"image"
	"image/color"
	"io"
	"math"
	"strconv"
	"strings"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// An svgCanvas writes SVG with presentation attributes only. Unlike the style attributes of vgsvg,
// these are allowed inline by a page's content security policy, and a style sheet can override them.
type svgCanvas struct {
	svgState
	stack    []svgState
	size     vg.Point
	scale    vg.Length
	body     bytes.Buffer
	isInline bool                // it has hover regions
	buildURL func(Target) string // nil for no links
}

type svgState struct {
	color, dashes string
	lineWidth     vg.Length
	origin        vg.Point
	angle         float64
}

func (c *svgCanvas) Size() (width, height vg.Length) { return c.size.X, c.size.Y }
func (c *svgCanvas) SetLineWidth(width vg.Length)    { c.lineWidth = width }
func (c *svgCanvas) Rotate(angle float64)            { c.angle += angle }
func (c *svgCanvas) Translate(offset vg.Point)       { c.origin = c.transformPoint(offset) }
func (c *svgCanvas) Push()                           { c.stack = append(c.stack, c.svgState) }

func (c *svgCanvas) Pop() { c.svgState, c.stack = c.stack[len(c.stack)-1], c.stack[:len(c.stack)-1] }

// No plot of this package scales its canvas or draws an image.
func (c *svgCanvas) Scale(_, _ float64) { panic("svgCanvas does not support Scale") }
func (c *svgCanvas) DrawImage(vg.Rectangle, image.Image) {
	panic("svgCanvas does not support DrawImage")
}

func (c *svgCanvas) SetLineDash(pattern []vg.Length, _ vg.Length) {
	if c.dashes = ""; len(pattern) > 0 {
		c.dashes = ` stroke-dasharray="` + strings.Trim(fmt.Sprint(pattern), "[]") + `"`
	}
}

func (c *svgCanvas) SetColor(value color.Color) {
	if c.color = "none"; value != nil {
		rgb := color.NRGBAModel.Convert(value).(color.NRGBA)
		c.color = fmt.Sprintf("#%02x%02x%02x", rgb.R, rgb.G, rgb.B)
	}
}

func (c *svgCanvas) transformPoint(p vg.Point) vg.Point {
	sin, cos := math.Sincos(c.angle)
	return c.origin.Add(p.Scale(vg.Length(cos))).Add(vg.Point{X: -p.Y, Y: p.X}.Scale(vg.Length(sin)))
}

func formatLength(length vg.Length) string {
	return strconv.FormatFloat(math.Round(float64(length)*100)/100, 'f', -1, 64)
}

// formatPoint converts to the coordinates of SVG, in which y points down.
func (c *svgCanvas) formatPoint(p vg.Point) string {
	p = c.transformPoint(p)
	return formatLength(p.X) + " " + formatLength(c.size.Y-p.Y)
}

// formatPath supports lines and full circles, which are all that the plots draw.
func (c *svgCanvas) formatPath(path vg.Path) string {
	var data strings.Builder
	for _, part := range path {
		switch radius := formatLength(part.Radius); part.Type {
		case vg.MoveComp:
			data.WriteString("M" + c.formatPoint(part.Pos))
		case vg.LineComp:
			data.WriteString("L" + c.formatPoint(part.Pos))
		case vg.ArcComp:
			for _, end := range []vg.Length{-part.Radius, part.Radius} {
				fmt.Fprintf(&data, "A%s %[1]s 0 0 0 %s", radius, c.formatPoint(part.Pos.Add(vg.Point{X: end})))
			}
		case vg.CloseComp:
			data.WriteString("Z")
		}
	}
	return data.String()
}

func (c *svgCanvas) Stroke(path vg.Path) {
	if c.lineWidth > 0 && len(path) > 0 {
		fmt.Fprintf(&c.body, `<path d="%s" stroke="%s" stroke-width="%s"%s/>`+"\n", c.formatPath(path), c.color, formatLength(c.lineWidth), c.dashes)
	}
}

func (c *svgCanvas) Fill(path vg.Path) {
	fmt.Fprintf(&c.body, `<path d="%s" fill="%s"/>`+"\n", c.formatPath(path), c.color)
}

// FillString fixes the width of the text, so that the layout holds in whatever font the viewer has.
func (c *svgCanvas) FillString(face font.Face, origin vg.Point, text string) {
	transform, weight := "translate("+c.formatPoint(origin)+")", ""
	if c.angle != 0 {
		transform += fmt.Sprintf(" rotate(%.4g)", -c.angle*180/math.Pi)
	}
	if face.Font.Weight == xfont.WeightBold {
		weight = ` font-weight="bold"`
	}
	fmt.Fprintf(&c.body, `<text transform="%s" fill="%s" font-size="%s"%s textLength="%s" lengthAdjust="spacingAndGlyphs">%s</text>`+"\n",
		transform, c.color, formatLength(face.Font.Size), weight, formatLength(face.Width(text)), escapeXML(text))
}

// escapeXML also replaces the two noncharacters that XML forbids. The text has no control characters.
func escapeXML(text string) string {
	return html.EscapeString(strings.NewReplacer("\uFFFE", "\uFFFD", "\uFFFF", "\uFFFD").Replace(text))
}

// addHoverRegion adds an invisible rectangle with a tooltip, which links to target if it has a URL.
func (c *svgCanvas) addHoverRegion(region vg.Rectangle, tooltip string, target *Target) {
	element := fmt.Sprintf(`<path class="hover" d="%s"><title>%s</title></path>`, c.formatPath(region.Path()), escapeXML(tooltip))
	if target != nil && c.buildURL != nil {
		element = fmt.Sprintf(`<a href="%s" tabindex="-1">%s</a>`, html.EscapeString(c.buildURL(*target)), element)
	}
	c.body.WriteString(element + "\n")
}

func (c *svgCanvas) WriteTo(w io.Writer) (int64, error) {
	header := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%spt" height="%spt" viewBox="0 0 %s %s" fill="none" `+
		`stroke-linejoin="round" text-rendering="geometricPrecision" font-family="Liberation Sans,Arial,Helvetica,sans-serif">`+"\n",
		formatLength(c.size.X*c.scale), formatLength(c.size.Y*c.scale), formatLength(c.size.X), formatLength(c.size.Y))
	return io.Copy(w, io.MultiReader(strings.NewReader(header), &c.body, strings.NewReader("</svg>\n")))
}
