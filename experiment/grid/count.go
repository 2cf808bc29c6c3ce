package grid

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/stepsweep/stepsweep/internal/numeric"
)

const maxCells = 1_000_000_000

// countRuns numbers the cells, and sets RunCount and ExclusionNotes.
func (p *Plan) countRuns(root node) error {
	cellCount := new(big.Int)
	for _, b := range p.blocks {
		cellCount.Add(cellCount, new(big.Int).Mul(b.countSettings(), big.NewInt(b.countStarts())))
	}
	if cellCount.Cmp(big.NewInt(maxCells)) > 0 {
		return root.errorf("the grid has %s cells, over the limit of %s; take fewer values, or split it into several grids",
			humanize.BigComma(cellCount), humanize.Comma(maxCells))
	}
	excludedCounts := map[string]int64{}
	duplicates := newDuplicateIndex(p.blocks)
	for _, b := range p.blocks {
		for reason, count := range b.excludeConflicts() {
			excludedCounts[reason] += count * b.countStarts()
		}
		duplicates.excludeDuplicates(b)
		for _, s := range b.segments {
			excludedCounts["an earlier [[grid]] block has the same runs"] += s.duplicates.countExcluded(len(s.duplicates))
			s.firstCell = p.RunCount
			p.RunCount += s.countCells()
		}
	}
	if err := p.finishNotes(excludedCounts); err != nil {
		return root.errorf("%w", err)
	}
	return nil
}

// finishNotes adds a note for each reason that excludes cells. It fails if no run is left.
func (p *Plan) finishNotes(excludedCounts map[string]int64) error {
	for _, reason := range slices.Sorted(maps.Keys(excludedCounts)) {
		if count := excludedCounts[reason]; count > 0 {
			p.ExclusionNotes = append(p.ExclusionNotes, numeric.FormatCount(count, "cell")+" left out: "+reason)
		}
	}
	p.Notes, p.ExclusionNotes = removeDuplicates(p.Notes), removeDuplicates(p.ExclusionNotes)
	if p.RunCount == 0 {
		return fmt.Errorf("no run is left (%s); change those values", strings.Join(p.ExclusionNotes, "; "))
	}
	return nil
}

// countStarts sums over the block's problems.
func (b *block) countStarts() (count int64) {
	for _, s := range b.segments {
		count += int64(s.starts.count)
	}
	return count
}
