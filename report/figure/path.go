package figure

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/runtrace"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
)

var startStyle = seriesStyle{color: textColor, shape: ring}

func loadPath(ctx context.Context, s *Source) (*Figure, error) {
	runs := s.getSelection()
	if len(s.Runs) > 0 || !slices.ContainsFunc(s.inputs, func(in store.Input) bool { return in.Name == "dim" && in.Value == int64(2) }) {
		runs = runs.AndIn("dim", 2)
		if n, err := s.DB.CountRuns(ctx, runs); err != nil {
			return nil, err
		} else if n == 0 || n < int64(len(slices.Compact(slices.Sorted(slices.Values(s.Runs))))) {
			return nil, input.Errorf("a path can be drawn only for a problem in two variables")
		}
	}
	f, panels, err := s.loadPanels(ctx, runs, true)
	if err != nil {
		return nil, err
	}
	f.Title, f.dataColumns = "Path on the contours of f", listRunDataColumns("x1", "x2", "f")
	f.addLegendEntry("start", startStyle)
	for _, data := range panels {
		lines := data.buildLines(runSeries.buildPath)
		x, y := data.computeViewport(lines)
		surface, err := s.evaluateSurface(ctx, data.runs[0].Run.ID, x, y, len(panels))
		if err != nil {
			return nil, wrapReplayError(data.runs[0].Run.ID, err)
		}
		drawPath(f, data, lines, surface)
		f.panels[len(f.panels)-1].data = data.buildData(lines, func(step runtrace.TraceStep, position point) []any { return []any{position.x, position.y, step.F} })
	}
	return f, nil
}

func (a runSeries) buildPath() []point {
	start := a.Run.InitialPoint()
	points := []point{{start[0], start[1]}}
	for _, step := range a.Steps {
		points = append(points, point{step.X[0], step.X[1]})
	}
	return points
}

func (data panelData) computeViewport(lines [][]point) (x, y valueRange) {
	x, y = data.computeRanges(lines)
	return x.addPadding(0.15), y.addPadding(0.15)
}

// evaluateSurface samples a run's objective on x × y, more coarsely if it is expensive or the panel small.
func (s *Source) evaluateSurface(ctx context.Context, runID int64, x, y valueRange, panels int) (surface surfaceGrid, err error) {
	problem, err := s.newReplayer().RebuildProblem(ctx, runID)
	if err != nil {
		return surfaceGrid{}, err
	}
	objective, err := problem.Open()
	if err != nil {
		return surfaceGrid{}, err
	}
	if objective.Close != nil {
		defer objective.Close()
	}
	defer func() { // an objective reports failure by panicking
		if cause := recover(); cause != nil {
			err = fmt.Errorf("evaluating %s for its contours: %v", problem.Name, cause)
		}
	}()
	if objective.BeginRun != nil {
		objective.BeginRun(ctx)
	}
	gridSize := 60 + 140/min(panels, 3)
	if problem.Expensive || problem.External {
		gridSize = 40
	}
	surface = sampleSurface(x, y, gridSize, func(p point) float64 {
		if ctx.Err() != nil {
			return math.NaN()
		}
		return objective.Value([]float64{p.x, p.y})
	})
	return surface, ctx.Err()
}

func drawPath(f *Figure, data panelData, lines [][]point, surface surfaceGrid) {
	if len(surface.findNonfiniteRegions()) > 0 {
		f.addLegendEntry("f is not finite", nonfiniteStyle)
	}
	data.isAlwaysConnected = true
	p := data.buildPanel(newLinearAxis("coordinate 1", surface.x, 0), newLinearAxis("coordinate 2", surface.y, 0), lines)
	p.x.hasNoGrid = true
	drawLines := p.drawData
	p.drawData = func(fr frame) {
		fr.addRectangles(nonfiniteStyle.color, surface.findNonfiniteRegions())
		fr.Add(surface)
		drawLines(fr)
		for _, line := range lines {
			fr.addMarkers(startStyle, markerSize+0.5, line[0])
		}
	}
	f.panels = append(f.panels, p)
}
