package grid

import (
	"container/heap"
	"math"
	"sort"
)

// IterateBalanced yields every cell once, in an order whose every prefix covers settings and starts
// evenly: within a block that has no duplicate cells, the run counts of two settings, or of two
// starts, differ by at most one. Blocks advance in proportion to their sizes.
func (p *Plan) IterateBalanced(yield func(cell int64) bool) {
	var cursors cursorHeap
	for _, b := range p.blocks {
		if c := newBlockCursor(b); c.length > 0 {
			cursors = append(cursors, c)
		}
	}
	for heap.Init(&cursors); len(cursors) > 0; {
		c := cursors[0]
		if cell, ok := c.getCell(); ok && !yield(cell) {
			return
		}
		if c.position++; c.position < c.length {
			heap.Fix(&cursors, 0)
		} else {
			heap.Pop(&cursors)
		}
	}
}

// A blockCursor traverses the diagonals of a block's matrix of settings and starts.
type blockCursor struct {
	block                      *block
	startEnds                  []int64 // cumulative counts of the starts of the block's segments
	startCount                 int64
	settingStride, startStride int64
	diagonalLength             int64
	position, length           int64
}

func newBlockCursor(b *block) *blockCursor {
	c := &blockCursor{block: b}
	for _, s := range b.segments {
		c.startCount += int64(s.starts.count)
		c.startEnds = append(c.startEnds, c.startCount)
	}
	if c.length = b.settingCount * c.startCount; c.length > 0 {
		c.diagonalLength = c.length / computeGCD(b.settingCount, c.startCount)
		c.settingStride, c.startStride = findStride(b.settingCount), findStride(c.startCount)
	}
	return c
}

// getCell returns the cell at the cursor, or false if an earlier block has it.
func (c *blockCursor) getCell() (int64, bool) {
	settingCount := c.block.settingCount
	setting := c.position % settingCount * c.settingStride % settingCount
	start := (c.position + c.position/c.diagonalLength) % c.startCount * c.startStride % c.startCount
	i := sort.Search(len(c.startEnds), func(i int) bool { return c.startEnds[i] > start })
	s := c.block.segments[i]
	index, ok := s.duplicates.toIndex((start-c.startEnds[i]+int64(s.starts.count))*settingCount + setting)
	return s.firstCell + index, ok
}

// findStride returns a step that visits every index below count, with consecutive ones far apart:
// the first number from count/φ on that is coprime to count.
func findStride(count int64) int64 {
	stride := int64(math.Round(float64(count) / math.Phi))
	for computeGCD(stride, count) != 1 {
		stride++
	}
	return stride
}

func computeGCD(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// A cursorHeap has the cursor with the smallest completed fraction on top.
type cursorHeap []*blockCursor

func (h cursorHeap) Len() int      { return len(h) }
func (h cursorHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *cursorHeap) Push(any)     { panic("no cursor is added after heap.Init") }
func (h *cursorHeap) Pop() any     { *h = (*h)[:len(*h)-1]; return nil }

func (h cursorHeap) Less(i, j int) bool {
	if a, b := h[i].position*h[j].length, h[j].position*h[i].length; a != b {
		return a < b
	}
	return h[i].block.index < h[j].block.index
}
