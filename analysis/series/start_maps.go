package series

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// A StartMap counts the outcomes of a problem's runs by the first two coordinates of their starts.
type StartMap struct {
	Problem string
	Dim     int
	Points  []StartPoint
	// TileSize is nonzero if there are over maxPointCount starts, which are then merged into tiles.
	TileSize [2]float64

	problemID       int64
	low, high       [2]float64
	outcomesByPoint map[[2]float64]map[record.Outcome]int
}

// A StartPoint is a start, or the centre of a tile. The second coordinate is 0 in one dimension.
type StartPoint struct {
	Coordinates [2]float64
	RunCounts   map[record.Outcome]int
}

const (
	maxPointCount = 1600
	// tilesPerAxis is at most the side of a lattice of maxPointCount, so a lattice leaves no tile empty.
	tilesPerAxis = 40
)

// BuildStartMaps returns the maps of the first maxCount problems, and the count of all problems.
func BuildStartMaps(ctx context.Context, db *store.Reader, selection store.Selection, maxCount int) ([]*StartMap, int, error) {
	problems, err := selectMostConvergedStarts(ctx, db, selection)
	if err != nil {
		return nil, 0, err
	}
	problems = slices.DeleteFunc(problems, func(p problemStart) bool { return p.dim == 0 }) // an imported table has no points
	var startMaps []*StartMap
	for _, p := range problems[:min(maxCount, len(problems))] {
		inf := math.Inf(1)
		startMaps = append(startMaps, &StartMap{
			Problem: p.title, Dim: p.dim, problemID: p.problemID,
			low: [2]float64{inf, inf}, high: [2]float64{-inf, -inf},
		})
	}
	if err := fillStartMaps(ctx, db, selection, startMaps); err != nil {
		return nil, 0, err
	}
	// Tiles need the bounds, which only a first pass can give in bounded memory.
	tiled := slices.DeleteFunc(slices.Clone(startMaps), func(m *StartMap) bool { return len(m.outcomesByPoint) <= maxPointCount })
	for _, m := range tiled {
		for i := range m.TileSize {
			m.TileSize[i] = cmp.Or(m.high[i]/tilesPerAxis-m.low[i]/tilesPerAxis, 1)
		}
	}
	if err := fillStartMaps(ctx, db, selection, tiled); err != nil {
		return nil, 0, err
	}
	for _, m := range startMaps {
		for _, point := range slices.SortedFunc(maps.Keys(m.outcomesByPoint), func(a, b [2]float64) int { return slices.Compare(a[:], b[:]) }) {
			m.Points = append(m.Points, StartPoint{point, m.outcomesByPoint[point]})
		}
	}
	return startMaps, len(problems), nil
}

func fillStartMaps(ctx context.Context, db *store.Reader, selection store.Selection, startMaps []*StartMap) error {
	if len(startMaps) == 0 {
		return nil
	}
	byID := map[int64]*StartMap{}
	for _, m := range startMaps {
		byID[m.problemID], m.outcomesByPoint = m, map[[2]float64]map[record.Outcome]int{}
	}
	for row, err := range db.StreamStartOutcomes(ctx, selection) {
		if err != nil {
			return err
		}
		if m := byID[store.ToInt64(row[0])]; m != nil && numeric.IsFinite(store.ToFloat64(row[1])) && numeric.IsFinite(store.ToFloat64(row[2])) {
			m.addRuns([2]float64{store.ToFloat64(row[1]), store.ToFloat64(row[2])}, record.Outcome(store.ToString(row[3])), int(store.ToInt64(row[4])))
		}
	}
	return nil
}

func (m *StartMap) addRuns(point [2]float64, outcome record.Outcome, runs int) {
	for i, size := range m.TileSize {
		if size == 0 {
			m.low[i], m.high[i] = min(m.low[i], point[i]), max(m.high[i], point[i])
		} else if m.high[i] > m.low[i] {
			point[i] = m.low[i] + size*(0.5+min(max(math.Floor(point[i]/size-m.low[i]/size), 0), tilesPerAxis-1))
		}
	}
	if m.outcomesByPoint[point] == nil {
		if len(m.outcomesByPoint) > maxPointCount {
			return
		}
		m.outcomesByPoint[point] = map[record.Outcome]int{}
	}
	m.outcomesByPoint[point][outcome] += runs
}
