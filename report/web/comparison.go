package web

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/comparison"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/report/figure"
	"github.com/stepsweep/stepsweep/report/text"
	"github.com/stepsweep/stepsweep/store"
)

type sweepComparison struct {
	Baseline         *store.Sweep // A; the sweep of the page is B
	Problem          string       // why the sweeps cannot be compared
	Verdict, Pairing string
	HasIntervals     bool
	VerdictClass     string
	Totals           htmlTable
	Breakdowns       []htmlTable
	Gallery          gallery
}

// findBaseline returns the sweep with which that of the page is compared, or nil if there is none.
func (r *request) findBaseline(ctx context.Context) (*store.Sweep, error) {
	if r.Sweep == nil {
		r.Sweep = &r.Sweeps[len(r.Sweeps)-1]
		r.Selection.Sweep = r.Sweep.ID
	}
	if selector := r.Query.Get("baseline"); selector != "" {
		return r.findSweep(ctx, selector)
	}
	if i := slices.IndexFunc(r.Sweeps, func(s store.Sweep) bool { return s.ID == r.Sweep.ID }); i > 0 {
		return cmp.Or(r.findRelatedSweep(*r.Sweep), &r.Sweeps[i-1]), nil
	}
	return nil, nil
}

func (r *request) loadComparison(ctx context.Context) error {
	r.Template, r.Title = "comparison", "Compare two sweeps"
	baseline, err := r.findBaseline(ctx)
	if err != nil {
		return err
	}
	if baseline == nil && len(r.Sweeps) > 1 { // the first sweep is the natural A
		baseline, r.Sweep = r.Sweep, &r.Sweeps[1]
		r.Query.Set("sweep", fmt.Sprint(r.Sweep.ID))
		if err := r.selectSweep(ctx); err != nil {
			return err
		}
	}
	if baseline == nil || baseline.ID == r.Sweep.ID {
		r.Body = &sweepComparison{Baseline: baseline, Problem: "A comparison needs two different sweeps. Execute a remedy or another grid, and choose both here."}
		return nil
	}
	r.Query.Set("baseline", fmt.Sprint(baseline.ID))
	baselineRevision, err := r.readDataRevision(ctx, baseline)
	if err != nil {
		return err
	}
	runCount, err := r.DB.CountRuns(ctx, r.Selection)
	if err != nil {
		return err
	}
	return r.loadCachedBody(r.dataRevision+baselineRevision, int(runCount), func() (any, error) { return r.buildComparison(ctx, baseline) })
}

func (p *page) buildComparison(ctx context.Context, baseline *store.Sweep) (*sweepComparison, error) {
	const maxBreakdownRowCount = 100
	source, result := p.newPlotSource(), &sweepComparison{Baseline: baseline}
	source.Baseline = baseline
	compared, err := source.LoadComparison(ctx)
	if input.IsInputError(err) {
		result.Problem = p.cleanText(1000, err.Error())
		return result, nil
	} else if err != nil {
		return nil, err
	}
	result.Verdict, result.Pairing = p.cleanText(1000, text.FormatVerdict(compared)), p.cleanText(2000, text.FormatPairing(compared))
	result.VerdictClass = map[comparison.Verdict]string{comparison.Better: "better", comparison.Worse: "worse"}[compared.Verdict]
	totals := text.BuildComparisonTable(compared)
	result.Totals, result.HasIntervals = p.formatTable(totals), slices.Contains(totals.ListColumnNames(), "95%")
	for i, parts := range [][]comparison.Contrast{compared.ByChange, compared.ByProblem} {
		if len(parts) > 1 {
			t := text.BuildBreakdownTable([]string{"change", "problem"}[i], parts[:min(len(parts), maxBreakdownRowCount)])
			result.Breakdowns = append(result.Breakdowns, p.formatTable(t))
		}
	}
	result.Gallery, err = p.buildGallery(ctx, source, func(kind figure.Kind) bool { return kind.HasOption("baseline") }, nil, nil)
	return result, err
}

type overlay struct {
	Table   htmlTable
	Gallery gallery
	Exports []exportGroup
}

// loadOverlay shows the runs that the URL names in common plots, with the inputs in which they differ.
func (r *request) loadOverlay(ctx context.Context) error {
	r.Template, r.Title = "overlay", "Overlay of runs"
	if count := len(r.Query["run"]); count == 0 || count > figure.MaxSeriesCount {
		return input.Errorf("an overlay shows from 1 to %d runs, and %d are selected; go back and tick their boxes in the list of runs", figure.MaxSeriesCount, count)
	}
	runIDs, err := r.parseRunIDs(ctx, r.Query["run"])
	if err != nil {
		return err
	}
	slices.Sort(runIDs)
	return r.loadCachedBody(fmt.Sprint(r.Sweeps), len(runIDs), func() (any, error) {
		inputs, err := r.DB.ReadInputs(ctx, store.SelectRunIDs(runIDs))
		if err != nil {
			return nil, err
		}
		o := overlay{Exports: r.listExports("sweep", "all", "run", r.Query["run"])}
		if o.Table, _, err = r.buildRunTable(ctx, runIDs, slices.Concat([]string{"problem"}, store.ListVaryingInputs(inputs), listedResults)); err != nil {
			return nil, err
		}
		for i := range o.Table.Rows {
			o.Table.Rows[i].RunID = 0
		}
		source := r.newPlotSource()
		source.Runs, source.Subject = runIDs, ""
		o.Gallery, err = r.buildGallery(ctx, source, func(kind figure.Kind) bool { return kind.HasOption("run") && !kind.HasOption("step") }, nil, nil)
		return o, err
	})
}
