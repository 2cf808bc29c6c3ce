package grid

import (
	"iter"
	"sort"

	"github.com/stepsweep/stepsweep/experiment/executor"
	"github.com/stepsweep/stepsweep/record"
)

// A segment holds the consecutive cells of one problem in one block: each start with each valid
// setting. The settings of one start are adjacent, since their runs evaluate the same points.
type segment struct {
	block       *block
	problem     *Problem
	starts      *pointSet
	firstCell   int64
	parentRunID int64   // in a child sweep
	duplicates  gapList // the cells that an earlier block has
}

// ExpandCells yields the job of each of the given cells, which are indexes from 0 to RunCount−1.
func (p *Plan) ExpandCells(cells iter.Seq[int64]) iter.Seq[*executor.Job] {
	const maxCachedSettings = 1 << 12
	type settingID struct {
		block *block
		index int64
	}
	return func(yield func(*executor.Job) bool) {
		templates := map[settingID]*executor.Job{}
		var start *record.Start
		var startSegment *segment
		var startIndex int64
		for cell := range cells {
			s := p.findSegment(cell)
			position := s.duplicates.toPosition(cell - s.firstCell)
			if i := position / s.block.settingCount; s != startSegment || i != startIndex {
				start, startSegment, startIndex = record.NewStart(s.problem.Row, s.starts.getPoint(int(i))), s, i
			}
			id := settingID{s.block, position % s.block.settingCount}
			template := templates[id]
			if template == nil {
				setting, branch := s.block.getSetting(id.index)
				template = &executor.Job{Setting: setting, Depth: p.Record, Solver: branch.solver.Solver}
				if len(templates) < maxCachedSettings {
					templates[id] = template
				}
			}
			job := *template
			job.Index, job.Start, job.Problem = cell, start, s.problem.Problem
			if !yield(&job) {
				return
			}
		}
	}
}

func (p *Plan) findSegment(cell int64) *segment {
	return p.segments[sort.Search(len(p.segments), func(i int) bool { return p.segments[i].firstCell > cell })-1]
}

// IterateCells yields every cell in order.
func (p *Plan) IterateCells(yield func(cell int64) bool) {
	for cell := int64(0); cell < p.RunCount && yield(cell); cell++ {
	}
}

// IterateCellRanges yields the cells of the problem as half-open ranges.
func (p *Problem) IterateCellRanges() iter.Seq2[int64, int64] {
	return func(yield func(first, end int64) bool) {
		for _, s := range p.segments {
			if !yield(s.firstCell, s.firstCell+s.countCells()) {
				return
			}
		}
	}
}

func (s *segment) countCells() int64 {
	return s.block.settingCount*int64(s.starts.count) - s.duplicates.countExcluded(len(s.duplicates))
}

// GetParentRunID returns the run from which a cell of a child sweep derives, and 0 for any other cell.
func (p *Plan) GetParentRunID(cell int64) int64 {
	if cell >= p.RunCount {
		return 0
	}
	return p.findSegment(cell).parentRunID
}

// ListFirstPoints returns up to limit initial points of a problem.
func (p *Problem) ListFirstPoints(limit int) (points [][]float64) {
	for _, s := range p.segments {
		for i := range min(s.starts.count, limit-len(points)) {
			points = append(points, s.starts.getPoint(i))
		}
	}
	return points
}
