package figure

import (
	"io"
	"math"
	"path/filepath"
	"strings"

	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/report/table"
)

// A Format creates the canvas of an image file format, which magnifies what is drawn on it by scale.
type Format func(width, height, scale vg.Length) vg.CanvasWriterTo

// SVG is the Format that keeps text as text.
func SVG(width, height, scale vg.Length) vg.CanvasWriterTo {
	return &svgCanvas{size: vg.Point{X: width, Y: height}, scale: scale}
}

// NewInlineSVG returns the Format for an HTML page: SVG in which data points have tooltips and,
// unless buildURL is nil, links.
func NewInlineSVG(buildURL func(Target) string) Format {
	return func(width, height, scale vg.Length) vg.CanvasWriterTo {
		return &svgCanvas{size: vg.Point{X: width, Y: height}, scale: scale, isInline: true, buildURL: buildURL}
	}
}

// PNG returns the raster Format with a resolution of dpi.
func PNG(dpi int) Format {
	return func(width, height, scale vg.Length) vg.CanvasWriterTo {
		return vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(int(math.Round(float64(dpi)*float64(scale)))))}
	}
}

func newPDFCanvas(width, height, scale vg.Length) vg.CanvasWriterTo {
	canvas := vgpdf.New(width*scale, height*scale)
	canvas.Scale(float64(scale), float64(scale))
	return pdfCanvas{canvas}
}

// Write draws the figure into w.
func (f *Figure) Write(w io.Writer, format Format) error {
	_, err := f.renderCanvas(format).WriteTo(w)
	return err
}

// FindWriter returns the function that writes a figure in the format of a file's extension: an
// image, or the data points as CSV.
func FindWriter(path string) (func(*Figure, io.Writer) error, error) {
	extension := strings.ToLower(filepath.Ext(path))
	if format := map[string]Format{".svg": SVG, ".png": PNG(300), ".pdf": newPDFCanvas}[extension]; format != nil {
		return func(f *Figure, w io.Writer) error { return f.Write(w, format) }, nil
	} else if extension != ".csv" {
		return nil, input.Errorf("cannot infer a plot format from the name %q; end it in .svg, .png or .pdf, or in .csv for the data points", path)
	}
	return func(f *Figure, w io.Writer) error {
		_, err := f.BuildDataTable().Write(w, table.CSV)
		return err
	}, nil
}

type pdfCanvas struct{ *vgpdf.Canvas }

// FillString draws glyph outlines, because vgpdf corrupts non-ASCII text.
func (c pdfCanvas) FillString(face font.Face, origin vg.Point, s string) {
	var path vg.Path
	var buffer sfnt.Buffer
	em := fixed.Int26_6(face.Face.UnitsPerEm())
	for i, r := range s {
		index, _ := face.Face.GlyphIndex(&buffer, r) // a missing character is glyph 0, an empty box
		segments, _ := face.Face.LoadGlyph(&buffer, index, em, nil)
		corner := origin.Add(vg.Point{X: face.Width(s[:i])})
		toCanvas := func(p fixed.Point26_6) vg.Point {
			return corner.Add(vg.Point{X: vg.Length(p.X), Y: -vg.Length(p.Y)}.Scale(face.Font.Size / vg.Length(em)))
		}
		for _, segment := range segments {
			switch p := toCanvas(segment.Args[0]); segment.Op {
			case sfnt.SegmentOpMoveTo:
				path.Move(p)
			case sfnt.SegmentOpLineTo:
				path.Line(p)
			case sfnt.SegmentOpQuadTo: // PDF has cubic curves only
				from, to := path[len(path)-1].Pos, toCanvas(segment.Args[1])
				path.CubeTo(from.Add(p.Sub(from).Scale(2./3)), to.Add(p.Sub(to).Scale(2./3)), to)
			}
		}
	}
	if len(path) > 0 {
		c.Fill(path)
	}
}
