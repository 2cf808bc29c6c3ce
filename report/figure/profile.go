package figure

import (
	"context"
	"math"
	"slices"
	"sort"

	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/suggest"
	"github.com/stepsweep/stepsweep/report/text"
)

// MaxProfiles is how many settings a Source's Ranking should list.
const MaxProfiles = 8

func loadPerformance(ctx context.Context, s *Source) (*Figure, error) {
	return s.loadProfiles(ctx, "Performance profiles", "evaluations / fewest on the instance",
		(*ranking.Ranking).ComputePerformanceProfiles)
}

func loadData(ctx context.Context, s *Source) (*Figure, error) {
	return s.loadProfiles(ctx, "Data profiles", "evaluations / (dimension + 1)", (*ranking.Ranking).ComputeDataProfiles)
}

func (s *Source) loadProfiles(ctx context.Context, title, budget string, extract func(*ranking.Ranking) []ranking.Profile) (*Figure, error) {
	ranked, note, err := s.selectProfiledSettings(ctx)
	if err != nil {
		return nil, err
	}
	styles, err := s.assignStyles(ctx, len(ranked.Best), func(i int, column string) any {
		for _, parameter := range ranked.Best[i].Setting {
			if parameter.Key == column {
				return parameter.Value
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	f := drawProfiles(title, budget, extract(ranked), styles)
	f.addNote(note + "The ranking has " + text.FormatInstances(ranked) + ".")
	return f, nil
}

// selectProfiledSettings returns the settings to profile, and a note on how they were chosen. The top
// settings tend to be nearly identical, so it prefers the best of each method or search.
func (s *Source) selectProfiledSettings(ctx context.Context) (ranked *ranking.Ranking, note string, err error) {
	if s.Ranking == nil {
		if s.Ranking, err = ranking.RankSettings(ctx, s.DB, s.Selection, ranking.RankOptions{Top: MaxProfiles, Fold: true, Tolerance: s.Tolerance}); err != nil {
			return nil, "", err
		}
	}
	ranked = s.Ranking
	key := s.By
	if key == "" && ranked.SettingCount > MaxProfiles {
		key = append(intersectNames(ranked.Keys, "solver", "method", "search"), "")[0]
	}
	switch {
	case key == "" && len(ranked.Best) == ranked.SettingCount:
		return ranked, "", nil
	case key == "":
		return ranked, "These are the best settings, omitting those with identical results. ", nil
	case !slices.Contains(ranked.Keys, key):
		return nil, "", input.Errorf("-by %s does not vary among these settings; %s", key, suggest.FormatHint(key, ranked.Keys))
	}
	return ranked.SelectBestByValue(key, MaxSeriesCount), "Each line is the best setting of its " + key + ". ", nil
}

func drawProfiles(title, budget string, profiles []ranking.Profile, styles []seriesStyle) *Figure {
	f := &Figure{Title: title, dataColumns: []string{"series", "budget", "solved_fraction"}}
	var data []dataPoint
	var budgets valueRange
	for i, p := range profiles {
		f.legend = append(f.legend, legendEntry{p.Label, styles[i]})
		for _, step := range p.Points {
			budgets.addValues(step.Budget)
			data = append(data, dataPoint{position: point{step.Budget, step.SolvedFraction}, cells: []any{p.Label, step.Budget, step.SolvedFraction}})
		}
	}
	if !budgets.hasValues {
		budgets.addValues(1)
		f.addNote("No instance was solved.")
	}
	budgets.addValues(max(1.15*budgets.high, 4*budgets.low))
	x := newLogAxis(budget, budgets)
	f.panels = []panel{{x: x, y: newPercentAxis("instances solved"), data: data, drawData: func(fr frame) {
		for i, p := range slices.Backward(profiles) {
			fr.addLine(styles[i], buildStepLine(x, p.Points)...)
		}
		// Staggered markers distinguish lines that coincide.
		for i, p := range profiles {
			for _, third := range []float64{0, 1, 2} {
				position := math.Pow(10, x.limits.interpolateValue(0.1+0.29*(third+float64(i)/float64(len(profiles)))))
				fr.addMarkers(styles[i], markerSize, point{position, getSolvedFraction(p.Points, position)})
			}
		}
	}}}
	return f
}

func getSolvedFraction(steps []ranking.ProfilePoint, budget float64) float64 {
	if i := sort.Search(len(steps), func(i int) bool { return steps[i].Budget > budget }); i > 0 {
		return steps[i-1].SolvedFraction
	}
	return 0
}

// buildStepLine spans the whole axis, and merges steps that are too close to resolve.
func buildStepLine(x axis, steps []ranking.ProfilePoint) []point {
	const minSpacing = 1.0 / 800
	points := []point{{math.Pow(10, x.limits.low), 0}}
	for _, step := range steps {
		if last := &points[len(points)-1]; len(points) > 1 && x.normalizeValue(step.Budget)-x.normalizeValue(last.x) < minSpacing {
			last.y = step.SolvedFraction
		} else {
			points = append(points, point{step.Budget, last.y}, point{step.Budget, step.SolvedFraction})
		}
	}
	return append(points, point{math.Pow(10, x.limits.high), points[len(points)-1].y})
}
