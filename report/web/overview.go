package web

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/stepsweep/stepsweep/analysis"
	"github.com/stepsweep/stepsweep/analysis/diagnosis"
	"github.com/stepsweep/stepsweep/analysis/facet"
	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/race"
	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/analysis/scoring"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/report/figure"
	"github.com/stepsweep/stepsweep/report/text"
	"github.com/stepsweep/stepsweep/store"
	"github.com/stepsweep/stepsweep/tuning/verification"
)

// WriteReport writes the findings, the best settings and every plot as one HTML file.
func WriteReport(ctx context.Context, w io.Writer, v View) (err error) {
	p := &page{View: v, Template: "overview"}
	if err := p.loadHeader(ctx); err != nil {
		return err
	}
	if p.Body, err = p.buildOverview(ctx); err != nil {
		return err
	}
	return p.writeHTML(w)
}

type overview struct {
	RunCount                int64
	Description             string
	OutcomeTiles, RateTiles []tile
	Race                    *raceSection
	Findings                []finding
	HasUnknownOutcomes      bool
	Ranking                 rankingSection
	Gallery                 gallery
	Grid, Notes             string
}

type tile struct {
	link
	Count int64
	Class string
}

type rankingSection struct {
	Instances, Legend, EffectsLegend, Ineffective, Winner string
	Caveats                                               []string
	Best, Effects                                         htmlTable
}

type raceSection struct {
	Search, Verdict, Legend string
	Grid, Code              string // of the winner
	Contenders              htmlTable
}

func (r *request) loadOverview(ctx context.Context) error {
	r.Template = "overview"
	if err := r.loadHeader(ctx); err != nil {
		return err
	}
	f, err := r.applyFilter(ctx)
	if err != nil {
		return err
	}
	result, err := r.queryIndex(ctx, f, facet.Query{})
	if err != nil {
		return err
	}
	if varying := store.ListVaryingInputs(f.index.Inputs); len(varying) > 1 && result.RunCount > 0 {
		r.Filter.addPlotControls(r.Query, varying)
	}
	return r.loadCachedBody(r.dataRevision, f.index.CountRuns(), func() (any, error) { return r.buildOverview(ctx) })
}

func (p *page) buildOverview(ctx context.Context) (*overview, error) {
	o := &overview{Description: p.cleanText(1000, p.Description)}
	if p.Sweep != nil {
		o.Grid, o.Notes = p.cleanText(20000, p.Sweep.Grid), p.cleanText(5000, strings.Join(p.Sweep.Notes, "; "))
	}
	summary, err := analysis.Summarize(ctx, p.DB, p.Selection, p.Band, ranking.RankOptions{Top: figure.MaxProfiles, Fold: true})
	if err != nil {
		return nil, err
	}
	d := summary.Diagnosis
	if o.RunCount = d.Runs + d.CappedCount; o.RunCount == 0 {
		return o, nil
	}
	var linkPairs []any // the counts exclude capped runs, so their links do too
	if d.CappedCount > 0 {
		linkPairs = []any{"capped", 0}
	}
	p.addTiles(o, d, linkPairs)
	o.HasUnknownOutcomes = d.Unknown > 0
	if p.Sweep == nil || p.Sweep.Status != store.Running { // verification would compete with the sweep
		if err := verification.VerifyRemedies(ctx, p.DB, d.Findings, p.RunPrograms); err != nil {
			return nil, err
		}
	}
	if o.Findings, err = p.formatFindings(ctx, d); err != nil {
		return nil, err
	}
	if o.Ranking, err = p.formatRanking(ctx, summary.Ranking); err != nil {
		return nil, err
	}
	if p.Sweep != nil && p.Sweep.Kind == store.KindTune {
		// The race has the validated winner, and an adaptive search biases the pooled effects.
		o.Ranking.Winner, o.Ranking.Effects, o.Ranking.Ineffective = "", htmlTable{}, ""
		if o.Race, err = p.formatRace(ctx); err != nil {
			return nil, err
		}
	}
	source := p.newPlotSource()
	source.Ranking = summary.Ranking
	o.Gallery, err = p.buildGallery(ctx, source, func(kind figure.Kind) bool {
		isProfile := kind.HasOption("tolerance")
		return !kind.HasOption("baseline") && (!isProfile || summary.Ranking.SettingCount > 1) && (kind.SweepKind == "" || p.Sweep != nil && kind.SweepKind == p.Sweep.Kind)
	}, linkPairs, nil)
	return o, err
}

func (p *page) addTiles(o *overview, d *diagnosis.Diagnosis, linkPairs []any) {
	newTile := func(label string, count int64, class, column, value string) tile {
		return tile{link{Text: label, URL: p.BuildLink("/runs", filterParameters, append([]any{column, value}, linkPairs...)...)}, count, class}
	}
	o.OutcomeTiles = []tile{{Text: english.PluralWord(int(o.RunCount), "run", ""), URL: p.BuildLink("/runs", filterParameters), Count: o.RunCount}}
	for _, counted := range d.Outcomes {
		o.OutcomeTiles = append(o.OutcomeTiles, newTile(string(counted.Outcome), counted.RunCount, getOutcomeClass(counted.Outcome), "outcome", string(counted.Outcome)))
	}
	if d.CappedCount > 0 {
		o.OutcomeTiles = append(o.OutcomeTiles, tile{link{Text: formatCapped("1"), URL: p.BuildLink("/runs", filterParameters, "capped", 1)}, d.CappedCount, "quiet"})
	}
	o.RateTiles = []tile{
		newTile("low: below the band", d.Low, health.Low, "health", health.Low),
		newTile("healthy: "+d.Band.String()+" rejected", d.Healthy, "", "health", health.Healthy),
		newTile("high: above the band", d.High, health.High, "health", health.High),
	}
	if unratedCount := d.Runs - d.Healthy - d.CountOutsideBand(); unratedCount > 0 {
		o.RateTiles = append(o.RateTiles, newTile("no rejection rate", unratedCount, "quiet", "health", ""))
	}
}

func getOutcomeClass(outcome record.Outcome) string {
	switch outcome {
	case record.Converged:
		return "converged"
	case record.Unknown:
		return "quiet"
	}
	return "failed"
}

// formatRace returns nil for a tune that has not stored its history yet.
func (p *page) formatRace(ctx context.Context) (*raceSection, error) {
	r, err := race.ReadRace(ctx, p.DB, p.Sweep.ID)
	if input.IsInputError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	section := &raceSection{Search: text.FormatSearch(r), Legend: text.RaceLegend, Contenders: p.formatTable(text.BuildContendersTable(r))}
	if r.StopReason != race.Unfinished {
		section.Verdict, section.Grid, section.Code = text.FormatRaceVerdict(r), p.cleanText(20000, r.Grid), p.cleanText(20000, r.Code)
	}
	return section, nil
}

func (p *page) formatRanking(ctx context.Context, r *ranking.Ranking) (rankingSection, error) {
	effects := text.BuildEffectsTable(r)
	section := rankingSection{
		Instances: text.FormatInstances(r), Legend: text.FormatLegend(r), Caveats: text.ListCaveats(r),
		EffectsLegend: text.EffectsLegend, Ineffective: text.FormatIneffectiveParameters(r),
		Winner: p.cleanText(20000, r.FormatWinner()), Best: p.formatTable(text.BuildRankingTable(r)), Effects: p.formatTable(effects),
	}
	columns, err := p.DB.ListColumns(ctx, "runs")
	buildRunsLink := func(parameters ...scoring.Parameter) string {
		var pairs []any
		for _, parameter := range parameters {
			if !slices.Contains(columns, parameter.Key) {
				return ""
			}
			pairs = append(pairs, encodeConditions(store.NewEqualityCondition(parameter.Key, parameter.Value))...)
		}
		return p.BuildLink("/runs", filterParameters, pairs...)
	}
	for i, ranked := range r.Best {
		section.Best.Rows[i].Cells[0].URL = buildRunsLink(ranked.Parameters...)
	}
	for i, values := range effects.Rows {
		effect := r.Effects[slices.IndexFunc(r.Effects, func(e ranking.Effect) bool { return e.Key == values[0] })]
		best, worst := effect.FindBestAndWorst()
		for name, level := range map[string]ranking.Level{"best": best, "worst": worst} {
			if j := slices.Index(effects.ListColumnNames(), name); j >= 0 {
				section.Effects.Rows[i].Cells[j].URL = buildRunsLink(scoring.Parameter{Key: effect.Key, Value: level.Value})
			}
		}
	}
	return section, err
}
