package web

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"mime"
	"path"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/report/export"
	"github.com/stepsweep/stepsweep/report/figure"
)

var (
	exportFormats = []string{"csv", "xlsx", "parquet"}
	contentTypes  = map[string]string{
		".csv": "text/csv; charset=utf-8", ".parquet": "application/vnd.apache.parquet",
		".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
		".svg":  "image/svg+xml", ".png": "image/png", ".pdf": "application/pdf",
	}
)

// An exportGroup links to one kind of row in each format.
type exportGroup struct {
	Rows  string
	Links []link
}

func (p *page) listExports(pairs ...any) (groups []exportGroup) {
	for _, rows := range record.DepthNames {
		group := exportGroup{Rows: rows}
		for _, format := range exportFormats {
			group.Links = append(group.Links, link{Text: format, URL: p.BuildLink("/exports/"+rows+"."+format, filterParameters, pairs...)})
		}
		groups = append(groups, group)
	}
	return groups
}

// selectDownloadedRuns returns the runs that the URL names. If there are none, it applies the filter.
func (r *request) selectDownloadedRuns(ctx context.Context) (runIDs []int64, err error) {
	if runIDs, err = r.parseRunIDs(ctx, r.Query["run"]); err == nil && len(runIDs) == 0 {
		_, err = r.applyFilter(ctx)
		r.Filter = nil
	}
	return runIDs, err
}

func (r *request) beginDownload(file string) {
	if r.isSent = true; r.Sweep != nil {
		file = fmt.Sprintf("sweep-%d-%s", r.Sweep.ID, file)
	}
	r.response.Header().Set("Content-Type", contentTypes[path.Ext(file)])
	r.response.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file}))
}

// sendExport answers /exports/ROWS.FORMAT.
func (r *request) sendExport(ctx context.Context) error {
	rows, format, _ := strings.Cut(r.http.PathValue("file"), ".")
	depth := slices.Index(record.DepthNames, rows)
	if depth < 0 || !slices.Contains(exportFormats, format) {
		return errNoPage
	}
	runIDs, err := r.selectDownloadedRuns(ctx)
	if err != nil {
		return err
	}
	request := export.Request{Depth: record.Depth(depth), Selection: r.Selection}
	if len(runIDs) > 0 {
		request.Selection, request.Competitors = r.Selection.AndIn("run_id", runIDs...), &r.Selection
	}
	e, err := export.New(ctx, r.DB, request)
	var options export.CSVOptions
	if err == nil && format == "csv" {
		options.BOM, err = e.HasNonASCII(ctx)
	}
	if err != nil {
		return err
	}
	r.beginDownload(rows + "." + format)
	return e.Write(r.http.Context(), r.response, format, options) // a download may outlast FilterTimeout
}

// sendPlot answers /plots/KIND.FORMAT.
func (r *request) sendPlot(ctx context.Context) error {
	file := r.http.PathValue("file")
	kind, kindErr := figure.FindKind(strings.TrimSuffix(file, path.Ext(file)))
	writeFigure, formatErr := figure.FindWriter(file)
	if kindErr != nil || formatErr != nil {
		return errNoPage
	}
	runIDs, err := r.selectDownloadedRuns(ctx)
	step, stepErr := r.parseCount("step")
	if err = cmp.Or(err, stepErr); err != nil {
		return err
	}
	source := r.newPlotSource()
	source.Runs, source.Step = runIDs, step
	if kind.HasOption("baseline") {
		if source.Baseline, err = r.findBaseline(ctx); err != nil {
			return err
		}
	}
	f, err := kind.Load(ctx, source)
	if err != nil {
		return err
	}
	var content bytes.Buffer
	if err := writeFigure(f, &content); err != nil {
		return err
	}
	r.beginDownload(strings.ToLower(file))
	_, err = content.WriteTo(r.response)
	return err
}
