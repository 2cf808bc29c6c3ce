package logistic

import (
	"runtime"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"
)

// maxBlock is the maximum number of rows in a block. It keeps a product of factors up to 2 in range.
const maxBlock = 256

// A rowSum adds up a vector over the rows. It splits them into chunks by the size of the data
// alone and adds the chunks in order, so the bits do not depend on how many cores take part.
type rowSum struct {
	rowCount  int
	blockRows int // rows that are handled together, while they are in the cache
	partials  [][]float64
}

func newRowSum(d *Data, width, block int) *rowSum {
	const maxChunks, minEntries = 32, 1 << 17
	// A chunk's own vector must stay small relative to its part of the data.
	chunks := min(maxChunks, d.EntryCount/max(minEntries, 8*width))
	s := &rowSum{rowCount: d.RowCount, blockRows: block, partials: make([][]float64, max(1, chunks))}
	for i := range s.partials {
		s.partials[i] = make([]float64, width)
	}
	return s
}

// A term adds the contribution of the rows from first up to end to a sum.
type term interface {
	addRows(sum []float64, first, end int)
}

// computeSum returns the first width elements of the sum, which are valid until the next call.
func (s *rowSum) computeSum(t term, width int) []float64 {
	if len(s.partials) == 1 {
		s.addChunk(t, 0, width)
	} else {
		s.addChunks(t, width)
	}
	sum := s.partials[0][:width]
	for _, partial := range s.partials[1:] {
		floats.Add(sum, partial[:width])
	}
	return sum
}

func (s *rowSum) addChunks(t term, width int) {
	var next atomic.Int64
	work := func() {
		for chunk := int(next.Add(1)) - 1; chunk < len(s.partials); chunk = int(next.Add(1)) - 1 {
			s.addChunk(t, chunk, width)
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(s.partials)) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
}

func (s *rowSum) addChunk(t term, chunk, width int) {
	sum := s.partials[chunk][:width]
	clear(sum)
	end := (chunk + 1) * s.rowCount / len(s.partials)
	for first := chunk * s.rowCount / len(s.partials); first < end; first += s.blockRows {
		t.addRows(sum, first, min(first+s.blockRows, end))
	}
}
