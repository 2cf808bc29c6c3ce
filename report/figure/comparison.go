package figure

import (
	"context"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/stepsweep/stepsweep/analysis/comparison"
	"github.com/stepsweep/stepsweep/analysis/series"
	"github.com/stepsweep/stepsweep/internal/input"
)

// pairLegend is indexed by 2*(A solved) + (B solved).
var pairLegend = []legendEntry{
	{"neither solved", seriesStyle{color: mutedColor, shape: cross}},
	{"only B solved", seriesStyle{color: green, shape: pyramid}},
	{"only A solved", seriesStyle{color: vermilion, shape: box}},
	{"both solved", seriesStyle{color: blue, shape: circle}},
}

// LoadComparison returns the pairs of the baseline, A, and the selection, B.
func (s *Source) LoadComparison(ctx context.Context) (_ *comparison.Comparison, err error) {
	if s.Baseline == nil {
		return nil, input.Errorf("this plot compares two sweeps; name the earlier one with -baseline")
	}
	if s.comparison == nil {
		baseline := s.Selection
		baseline.Sweep = s.Baseline.ID
		if s.comparison, err = comparison.CompareSweeps(ctx, s.DB, baseline, s.Selection, s.Band); err != nil {
			return nil, err
		}
	}
	if s.comparison.PairCount == 0 {
		return nil, input.Errorf("the two sweeps have the same runs, so there is nothing to compare")
	}
	return s.comparison, nil
}

func (s *Source) formatComparisonSubject() string {
	return "A: " + s.Baseline.FormatLabel() + ". B: " + s.Subject
}

func loadPairs(ctx context.Context, s *Source) (*Figure, error) {
	const maxPairCount = 2000
	compared, err := s.LoadComparison(ctx)
	if err != nil {
		return nil, err
	}
	f := &Figure{Title: "Evaluations of paired runs", Subtitle: s.formatComparisonSubject(),
		dataColumns: []string{"run_id_a", "run_id_b", "evaluations_a", "evaluations_b", "result"}}
	f.addNote("A marker is a pair of runs from one start. Below the diagonal, B used fewer evaluations.")
	stride, index := 1+(compared.PairCount-1)/maxPairCount, int64(0)
	if stride > 1 {
		f.addNote(fmt.Sprintf("A sample of about one pair in %d is shown.", stride))
	}
	var costs valueRange
	var p panel
	groups := make([][]point, len(pairLegend))
	for a, b := range compared.ListRunPairs {
		// The hash keeps the sample from following a period of the grid.
		if index++; stride > 1 && xxh3.HashString(fmt.Sprint(index))%uint64(stride) != 0 {
			continue
		}
		group := 0
		if a.Solved {
			group += 2
		}
		if b.Solved {
			group++
		}
		position := point{float64(a.Cost), float64(b.Cost)}
		costs.addValues(position.x, position.y)
		groups[group] = append(groups[group], position)
		p.data = append(p.data, dataPoint{position: position, cells: []any{a.RunID, b.RunID, a.Cost, b.Cost, pairLegend[group].label}, target: &Target{RunID: b.RunID}})
	}
	for i, points := range groups {
		if len(points) > 0 {
			f.addLegendEntry(pairLegend[i].label, pairLegend[i].style)
		}
	}
	p.x, p.y = newLogAxis("evaluations of A", costs), newLogAxis("evaluations of B", costs)
	p.drawData = func(fr frame) {
		fr.addLine(tangentStyle, point{costs.low / 4, costs.low / 4}, point{4 * costs.high, 4 * costs.high})
		for i, points := range groups {
			fr.addMarkers(pairLegend[i].style, 2, points...)
		}
	}
	f.panels = []panel{p}
	return f, nil
}

func loadBudget(ctx context.Context, s *Source) (*Figure, error) {
	compared, err := s.LoadComparison(ctx)
	if err != nil {
		return nil, err
	}
	f := drawProfiles("Paired runs solved within a budget", "evaluations", series.ComputeBudgetProfiles(compared), seriesStyles)
	f.Subtitle, f.panels[0].y.label = s.formatComparisonSubject(), "runs solved"
	return f, nil
}
