package grid

import (
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/stepsweep/stepsweep/record"
)

// A pointSet holds the initial points of one problem, and computes them on demand.
type pointSet struct {
	count    int
	getPoint func(index int) []float64
	key      string // equal for equal sets
}

// newPointSet drops duplicate points.
func newPointSet(points ...[]float64) *pointSet {
	hashes, hash := map[xxh3.Uint128]bool{}, xxh3.New()
	points = slices.DeleteFunc(slices.Clone(points), func(point []float64) bool {
		count := len(hashes)
		if hashes[hashPoint(point)] = true; len(hashes) > count {
			hash.Write(record.AppendNumbers(nil, point...))
		}
		return len(hashes) == count
	})
	return &pointSet{count: len(points), getPoint: func(i int) []float64 { return points[i] }, key: fmt.Sprint(hash.Sum128())}
}

func hashPoint(point []float64) xxh3.Uint128 {
	return xxh3.Hash128(record.AppendNumbers(nil, point...))
}
