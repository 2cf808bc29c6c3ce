package grid

import "sort"

// A gapList records the excluded intervals of a sequence, and maps between positions in the
// whole sequence and indexes among the items that remain.
type gapList []gap

type gap struct {
	nextIndex     int64 // of the first remaining item after the gap
	excludedCount int64 // in this gap and all before it
}

// add excludes count items from position on. Positions must ascend.
func (g *gapList) add(position, count int64) {
	excludedCount := g.countExcluded(len(*g))
	if last := len(*g) - 1; last >= 0 && (*g)[last].nextIndex == position-excludedCount {
		(*g)[last].excludedCount += count
	} else {
		*g = append(*g, gap{position - excludedCount, excludedCount + count})
	}
}

// countExcluded returns the number of items in the first gapCount gaps.
func (g gapList) countExcluded(gapCount int) int64 {
	if gapCount == 0 {
		return 0
	}
	return g[gapCount-1].excludedCount
}

func (g gapList) toPosition(index int64) int64 {
	return index + g.countExcluded(sort.Search(len(g), func(i int) bool { return g[i].nextIndex > index }))
}

// toIndex returns false for an excluded position.
func (g gapList) toIndex(position int64) (int64, bool) {
	gapCount := sort.Search(len(g), func(i int) bool { return g[i].nextIndex+g[i].excludedCount > position })
	index := position - g.countExcluded(gapCount)
	return index, gapCount == len(g) || index < g[gapCount].nextIndex
}
