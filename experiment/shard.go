package experiment

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stepsweep/stepsweep/internal/input"
)

// MaxShards limits the shards of one sweep.
const MaxShards = 100_000

// A Shard is part Index, from 1, of Count parts of a grid. The zero value is the whole grid.
type Shard struct{ Index, Count int }

// ParseShard reads I/N.
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(count)
	if s := (Shard{i, n}); indexErr == nil && countErr == nil && s.isValid() {
		return s, nil
	}
	return Shard{}, newShardError(text)
}

func (s Shard) isValid() bool { return 1 <= s.Index && s.Index <= s.Count && s.Count <= MaxShards }

func newShardError(text string) error {
	return input.Errorf("the shard is %q, but must be I/N with 1 ≤ I ≤ N ≤ %d, as in 2/7", text, MaxShards)
}

// String returns I/N.
func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// ShardOf returns the index of the shard, out of count, that has a cell of a grid of cellCount cells.
// Sizes differ by one at most.
//
// Cells are assigned round-robin in chunks, so adjacent cells share evaluations and merge into adjacent
// rows. Each round starts one shard later, so that no shard gets all the slow settings.
func ShardOf(cell, cellCount int64, count int) int {
	const roundCount, maxChunkSize = 32, 1024
	n := int64(count)
	chunkSize := min(max(cellCount/(n*roundCount), 1), maxChunkSize)
	chunk := cell / chunkSize
	if chunkedCount := cellCount - cellCount%(n*chunkSize); cell >= chunkedCount {
		chunk = cell - chunkedCount
	}
	return int((chunk+chunk/n)%n) + 1
}
