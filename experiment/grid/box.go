package grid

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/zeebo/xxh3"

	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

// maxPoints limits the starts that one initial_points generates.
const maxPoints = 20_000_000

// A box is the region of random and lattice. Each bound is one number, or one for each variable.
type box struct {
	sizeNode  node
	size      int
	low, high []float64
}

func readBox(t table, key string, minSize float64) (b box, err error) {
	b.sizeNode = t[key]
	size, err := readNumberInRange(b.sizeNode, record.NewIntegerRange(minSize, maxPoints))
	if err != nil {
		return b, err
	}
	b.size = int(size)
	if t["low"].value == nil || t["high"].value == nil {
		return b, b.sizeNode.errorf("%s needs low and high, as in { %[1]s = %d, low = -2, high = 2 }", key, b.size)
	}
	var lowErr, highErr error
	b.low, lowErr = t["low"].readNumbers()
	b.high, highErr = t["high"].readNumbers()
	return b, cmp.Or(lowErr, highErr)
}

func (b box) getBounds(j int) (low, high float64) { return b.low[j%len(b.low)], b.high[j%len(b.high)] }

func (b box) newRule(label string, buildPoints func(dim int) (*pointSet, error)) startRule {
	dim := max(len(b.low), len(b.high))
	rule := startRule{box: &b, label: fmt.Sprintf("%s, from %.6v to %.6v", label, b.low, b.high)}
	if dim > 1 {
		rule.dim = dim
	} else {
		rule.label = fmt.Sprintf("%s, from %v to %v", label, b.low[0], b.high[0])
	}
	rule.buildPoints = func(p *problems.Problem) (*pointSet, error) {
		for _, bound := range [][]float64{b.low, b.high} {
			if len(bound) != 1 && len(bound) != p.Dim {
				return nil, b.sizeNode.errorf("low or high has %d numbers, but %s has dimension %d; give one number, or %[3]d",
					len(bound), p.Name, p.Dim)
			}
		}
		for j := range dim {
			if low, high := b.getBounds(j); !(low < high) || math.IsInf(high-low, 0) {
				return nil, b.sizeNode.errorf("low is %v and high is %v; make low the smaller, and the gap finite", low, high)
			}
		}
		points, err := buildPoints(p.Dim)
		if err == nil {
			points.key = fmt.Sprint(label, b.low, b.high)
		}
		return points, err
	}
	return rule
}

func readRandom(t table, _ *problems.Loader) (startRule, error) {
	b, err := readBox(t, "random", 1)
	seed := 1.0
	if n, ok := t["seed"]; ok && err == nil {
		seed, err = readNumberInRange(n, record.NewIntegerRange(0, 1<<53))
	}
	if err != nil {
		return startRule{}, err
	}
	// Point i depends on the seed and i alone, so a larger count keeps the earlier points.
	drawPoint := func(i, dim int) []float64 {
		state := xxh3.Hash128Seed(binary.LittleEndian.AppendUint64(make([]byte, 0, 8), uint64(i)), uint64(seed))
		source := rand.NewPCG(state.Hi, state.Lo)
		point := make([]float64, dim)
		for j := range point {
			low, high := b.getBounds(j)
			point[j] = low + float64((high-low)*(float64(source.Uint64()>>11)/(1<<53))) // the conversion forbids a fused add
		}
		return point
	}
	getOrder := sync.OnceValue(func() []uint32 { return sortPointIndexes(b.size, func(i int) float64 { return drawPoint(i, 1)[0] }) })
	label := fmt.Sprintf("%s random points with seed %.0f", humanize.Comma(int64(b.size)), seed)
	return b.newRule(label, func(dim int) (*pointSet, error) {
		return &pointSet{count: b.size, getPoint: func(i int) []float64 {
			if getOrder() != nil {
				i = int(getOrder()[i])
			}
			return drawPoint(i, dim)
		}}, nil
	}), nil
}

// sortPointIndexes lists very many points roughly by their first coordinate, as their keys sort, so that
// the index of starts grows at one end. It is nil where the index is small anyway.
func sortPointIndexes(count int, getFirstCoordinate func(i int) float64) []uint32 {
	if count <= 1<<16 {
		return nil
	}
	const shift = 12
	offsets := make([]uint32, 1<<(32-shift)+1) // a counting sort
	for i := range count {
		offsets[record.ComputeSortKey(getFirstCoordinate(i))>>shift+1]++
	}
	for bucket := 1; bucket < len(offsets); bucket++ {
		offsets[bucket] += offsets[bucket-1]
	}
	getOrder := make([]uint32, count)
	for i := range count {
		bucket := record.ComputeSortKey(getFirstCoordinate(i)) >> shift
		getOrder[offsets[bucket]] = uint32(i)
		offsets[bucket]++
	}
	return getOrder
}

func readLattice(t table, _ *problems.Loader) (startRule, error) {
	b, err := readBox(t, "lattice", 2)
	if err != nil {
		return startRule{}, err
	}
	return b.newRule(fmt.Sprintf("a lattice of %d a side", b.size), func(dim int) (*pointSet, error) {
		count := math.Round(math.Pow(float64(b.size), float64(dim)))
		if count > maxPoints {
			return nil, b.sizeNode.errorf("a lattice of %d a side has %[1]d^%d points, over the limit of %s; use random starts",
				b.size, dim, humanize.Comma(maxPoints))
		}
		coordinates := make([][]float64, dim)
		for j := range coordinates {
			low, high := b.getBounds(j)
			coordinates[j] = spaceLinearly(low, high, b.size)
		}
		return &pointSet{count: int(count), getPoint: func(i int) []float64 {
			point := make([]float64, dim)
			for j := dim - 1; j >= 0; j-- {
				point[j], i = coordinates[j][i%b.size], i/b.size
			}
			return point
		}}, nil
	}), nil
}
