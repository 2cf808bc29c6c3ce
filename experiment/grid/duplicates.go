package grid

import (
	"math/big"

	"github.com/zeebo/xxh3"

	"github.com/stepsweep/stepsweep/record"
)

// A duplicateIndex finds the cells that an earlier block has too. It maps each part of a cell to
// the set of blocks that have it, as the bits of an integer; a cell is in the intersection.
type duplicateIndex struct {
	classes map[*branch]*settingClass
	starts  map[*Problem]*startIndex
}

// A settingClass holds the branches that differ at most in their nonzero numbers. A block has at most one.
type settingClass struct {
	branches []*branch
	blocks   big.Int
	byValue  [record.ParameterCount]map[record.Value]*big.Int
}

// A startIndex holds the starts of one problem.
type startIndex struct {
	bySet   map[string]*big.Int       // by pointSet.key
	byPoint map[xxh3.Uint128]*big.Int // nil if all blocks have the same set
}

func addToSet[K comparable](sets map[K]*big.Int, key K, b *block) {
	if sets[key] == nil {
		sets[key] = new(big.Int)
	}
	sets[key].SetBit(sets[key], b.index, 1)
}

func newDuplicateIndex(blocks []*block) *duplicateIndex {
	d := &duplicateIndex{map[*branch]*settingClass{}, map[*Problem]*startIndex{}}
	classByKey := map[string]*settingClass{}
	for _, b := range blocks {
		for _, branch := range b.branches {
			key := branch.computeClassKey()
			if classByKey[key] == nil {
				classByKey[key] = &settingClass{}
			}
			class := classByKey[key]
			class.branches, d.classes[branch] = append(class.branches, branch), class
			class.blocks.SetBit(&class.blocks, b.index, 1)
		}
	}
	for _, class := range classByKey {
		for id, first := range class.branches[0].axes {
			if first == nil || len(class.branches) == 1 {
				continue
			}
			class.byValue[id] = map[record.Value]*big.Int{}
			for _, branch := range class.branches {
				for _, value := range branch.axes[id] {
					addToSet(class.byValue[id], value, branch.block)
				}
			}
		}
	}
	return d
}

// findOverlappingBlocks returns the earlier blocks that have a setting of b.
func (d *duplicateIndex) findOverlappingBlocks(b *branch) *big.Int {
	class, one := d.classes[b], big.NewInt(1)
	blocks := new(big.Int).Lsh(one, uint(b.block.index))
	blocks.And(blocks.Sub(blocks, one), &class.blocks)
	for id, axis := range b.axes {
		if axis != nil && blocks.Sign() != 0 {
			union := new(big.Int)
			for _, value := range axis {
				union.Or(union, class.byValue[id][value])
			}
			blocks.And(blocks, union)
		}
	}
	return blocks
}

// findBlocksWithStart returns the blocks that have the problem of s with its i-th start.
func (d *duplicateIndex) findBlocksWithStart(s *segment, i int) *big.Int {
	if d.starts[s.problem] == nil {
		d.starts[s.problem] = newStartIndex(s.problem.segments)
	}
	if index := d.starts[s.problem]; index.byPoint != nil {
		return index.byPoint[hashPoint(s.starts.getPoint(i))]
	}
	return d.starts[s.problem].bySet[s.starts.key]
}

func newStartIndex(segments []*segment) *startIndex {
	index, pointSets := &startIndex{bySet: map[string]*big.Int{}}, map[string]*pointSet{}
	for _, s := range segments {
		addToSet(index.bySet, s.starts.key, s.block)
		pointSets[s.starts.key] = s.starts
	}
	if len(pointSets) == 1 {
		return index
	}
	index.byPoint = map[xxh3.Uint128]*big.Int{}
	for key, points := range pointSets {
		for i := range points.count {
			hash, blocks := hashPoint(points.getPoint(i)), index.bySet[key]
			if other := index.byPoint[hash]; other != nil {
				blocks = new(big.Int).Or(blocks, other)
			}
			index.byPoint[hash] = blocks
		}
	}
	return index
}

// excludeDuplicates fills the duplicates of each segment of b. It visits only the cells of those
// branches and starts that an earlier block has in part.
func (d *duplicateIndex) excludeDuplicates(b *block) {
	overlapping, hasOverlap := make([]*big.Int, len(b.branches)), false
	for i, branch := range b.branches {
		overlapping[i] = d.findOverlappingBlocks(branch)
		hasOverlap = hasOverlap || overlapping[i].Sign() != 0
	}
	var candidates, blocks big.Int
	for _, s := range b.segments {
		for i := 0; hasOverlap && len(s.problem.segments) > 1 && i < s.starts.count; i++ {
			withStart := d.findBlocksWithStart(s, i)
			for j, branch := range b.branches {
				if candidates.And(overlapping[j], withStart).Sign() == 0 {
					continue
				}
				setting, class := branch.first, d.classes[branch]
				firstPosition := int64(i)*b.settingCount + b.branchEnds[j] - branch.validCount
				for index := range branch.validCount {
					branch.assignValues(&setting, branch.conflicts.toPosition(index))
					blocks.Set(&candidates)
					for _, id := range branch.varying {
						value, _ := setting.GetValue(id)
						blocks.And(&blocks, class.byValue[id][value])
					}
					if blocks.Sign() != 0 {
						s.duplicates.add(firstPosition+index, 1)
					}
				}
			}
		}
	}
}
