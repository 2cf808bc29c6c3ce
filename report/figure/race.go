package figure

import (
	"context"
	"fmt"

	"github.com/stepsweep/stepsweep/analysis/race"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
)

func init() {
	Kinds = append(Kinds, Kind{Name: "race", Summary: "the best setting of a tune against its evaluations", SweepKind: store.KindTune, load: loadRace})
}

func loadRace(ctx context.Context, s *Source) (*Figure, error) {
	r, err := race.ReadRace(ctx, s.DB, s.Selection.Sweep)
	if err != nil {
		return nil, err
	}
	if len(r.Incumbents) == 0 {
		return nil, input.Errorf("no run of the search converged, so there is nothing to draw")
	}
	f := &Figure{Title: "The best setting so far", dataColumns: []string{"evaluations", "cost", "setting"}}
	var data []dataPoint
	var line, markers []point
	var evaluations, costs valueRange
	for i, incumbent := range r.Incumbents {
		position, end := point{float64(incumbent.Evaluations), incumbent.Cost}, r.SearchEvaluations
		if i+1 < len(r.Incumbents) {
			end = r.Incumbents[i+1].Evaluations
		}
		line, markers = append(line, position, point{float64(end), position.y}), append(markers, position)
		data = append(data, dataPoint{position: position, cells: []any{incumbent.Evaluations, incumbent.Cost, incumbent.Label}})
		evaluations.addValues(0.9*position.x, 1.1*float64(end))
		costs.addValues(0.9*position.y, 1.1*position.y)
	}
	f.panels = []panel{{
		x: newLogAxis("evaluations of the search", evaluations), y: newValueAxis("estimated evaluations of a run", costs), data: data,
		drawData: func(fr frame) {
			fr.addLine(getSeriesStyle(0), line...)
			fr.addMarkers(getSeriesStyle(0), markerSize, markers...)
		},
	}}
	f.addNote(fmt.Sprintf("Each marker is a change of the best setting, at the cost that the search estimated in the end, "+
		"so the line can rise. The winner is %s.", r.Incumbents[len(r.Incumbents)-1].Label))
	return f, nil
}
