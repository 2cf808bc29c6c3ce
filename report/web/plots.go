package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"html/template"
	"strconv"
	"strings"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/report/figure"
)

// A gallery holds the plots of a page, and the reason for each that could not be drawn.
type gallery struct {
	Plots   []plotImage
	Omitted []field
}

// A plotImage has either SVG or PNG.
type plotImage struct {
	Kind, Description string
	SVG               template.HTML
	PNG               template.URL
	Downloads         []link
}

func (p *page) newPlotSource() *figure.Source {
	return &figure.Source{
		DB: p.DB, Selection: p.Selection, Subject: figure.FormatSubject(p.Sweep, p.Description), Band: p.Band, RunPrograms: p.RunPrograms,
		X: p.Query.Get("x"), Y: p.Query.Get("y"), By: p.Query.Get("by"),
	}
}

// buildGallery draws the kinds that isIncluded accepts. One that fails does not affect the others.
// linkPairs are added to the links to runs, and downloadPairs to those of the downloads.
func (p *page) buildGallery(ctx context.Context, source *figure.Source, isIncluded func(figure.Kind) bool, linkPairs, downloadPairs []any) (g gallery, err error) {
	var buildURL func(figure.Target) string
	if p.IsLive() {
		buildURL = func(target figure.Target) string {
			switch {
			case target.Step != 0:
				return p.buildRunLink(target.RunID, "step", target.Step) + "#trials"
			case target.RunID != 0:
				return p.buildRunLink(target.RunID)
			}
			return p.BuildLink("/runs", filterParameters, append(encodeConditions(target.Conditions...), linkPairs...)...)
		}
	}
	for _, kind := range figure.Kinds {
		if !isIncluded(kind) {
			continue
		}
		f, err := kind.Load(ctx, source)
		if ctx.Err() != nil {
			return g, ctx.Err()
		} else if err != nil {
			g.Omitted = append(g.Omitted, field{Name: kind.Name, Value: p.cleanText(1000, err.Error())})
			continue
		}
		f.Layout.FontSize = 10 // a page shows a plot at less than its printed width
		image, err := encodePlot(f, buildURL)
		if err != nil {
			return g, err
		}
		image.Kind, image.Description = kind.Name, p.cleanText(300, f.Title+": "+f.Subtitle)
		for _, extension := range []string{"svg", "png", "pdf", "csv"} {
			if url := p.BuildLink("/plots/"+kind.Name+"."+extension, allParameters, downloadPairs...); url != "" {
				image.Downloads = append(image.Downloads, link{Text: strings.ToUpper(extension), URL: url})
			}
		}
		g.Plots = append(g.Plots, image)
	}
	return g, nil
}

// encodePlot returns inline SVG, or PNG if the plot has so many elements that SVG would be too large.
func encodePlot(f *figure.Figure, buildURL func(figure.Target) string) (plotImage, error) {
	maxByteCount := 500_000 // keeps a report under 5 MB
	if buildURL != nil {
		maxByteCount *= 6
	}
	var file bytes.Buffer
	if err := f.Write(&file, figure.NewInlineSVG(buildURL)); err != nil || file.Len() <= maxByteCount {
		return plotImage{SVG: template.HTML(file.String())}, err // the canvas escapes all text
	}
	for dpi := 160; ; dpi = dpi * 3 / 4 {
		file.Reset()
		if err := f.Write(&file, figure.PNG(dpi)); err != nil || base64.StdEncoding.EncodedLen(file.Len()) <= maxByteCount {
			return plotImage{PNG: template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes()))}, err
		}
	}
}

// parseCount returns a parameter that is a nonnegative integer, or 0 if the URL lacks it.
func (r *request) parseCount(key string) (int, error) {
	count, err := strconv.ParseInt(cmp.Or(r.Query.Get(key), "0"), 10, 32)
	if err != nil || count < 0 {
		return 0, input.Errorf("%s = %q is not a positive integer", key, r.Query.Get(key))
	}
	return int(count), nil
}
