package scoring

import (
	"cmp"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/stepsweep/stepsweep/analysis/internal/collection"
)

const (
	// MinStartCount is the minimum sample size. Fewer starts would often all agree by chance.
	MinStartCount = 5
	// MaxIntervalCount is the number of leading rows of a list that get intervals.
	MaxIntervalCount = 200

	resampleCount = 1000
	// maxUnitCount bounds the work. More units are pooled by hash, which preserves the variance of a sum.
	maxUnitCount = 256
)

// An Estimate is a value with its 95% interval. Low and High are NaN if it has none.
type Estimate struct{ Value, Low, High float64 }

// NewPointEstimate returns an estimate without an interval.
func NewPointEstimate(value float64) Estimate { return Estimate{value, math.NaN(), math.NaN()} }

// CompareInterval returns 1 if the interval lies above x, -1 if below, and else 0. Without an
// interval it compares the value.
func (e Estimate) CompareInterval(x float64) int {
	if math.IsNaN(e.Low) {
		e.Low, e.High = e.Value, e.Value
	}
	return int(collection.BoolToInt(e.Low > x) - collection.BoolToInt(e.High < x))
}

// SetInterval sets the percentile interval of statistic over the resamples in which it is not NaN.
func (e *Estimate) SetInterval(statistic func(resample int) float64) {
	var values []float64
	for resample := range resampleCount {
		if x := statistic(resample); !math.IsNaN(x) {
			values = append(values, x)
		}
	}
	e.Low, e.High = math.NaN(), math.NaN()
	if slices.Sort(values); len(values) > 0 {
		e.Low, e.High = stat.Quantile(0.025, stat.Empirical, values, nil), stat.Quantile(0.975, stat.Empirical, values, nil)
	}
}

// A Bootstrap resamples units of dependent runs: those of one start or, if there are too few
// starts, of one start and repeat. Its seed is fixed.
type Bootstrap struct {
	UnitCount int
	repeat    *Axis // nil if the units are starts
	groups    collection.Indexer[[2]int32]
	units     []int32 // by group
	resamples [][]uint8
}

// NewBootstrap divides runs into units and draws the resamples.
func NewBootstrap(runs iter.Seq[*Run], settings Axes) *Bootstrap {
	b := &Bootstrap{resamples: make([][]uint8, resampleCount)}
	b.assignUnits(runs)
	if !b.CanResample() {
		b.repeat = settings.FindAxis("repeat")
		b.assignUnits(runs)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range b.resamples {
		for range b.UnitCount {
			b.resamples[i] = append(b.resamples[i], uint8(random.IntN(b.UnitCount)))
		}
	}
	return b
}

// assignUnits numbers the units by a hash of their results, so that no id or row order affects a resample.
func (b *Bootstrap) assignUnits(runs iter.Seq[*Run]) {
	var hashes []uint64 // by group
	for run := range runs {
		group := int(b.getGroup(run.Start, run.Setting))
		hashes = append(hashes, make([]uint64, max(0, group+1-len(hashes)))...)
		hashes[group] += run.ComputeHash()
	}
	var groups []int
	b.units = make([]int32, len(hashes))
	for group, hash := range hashes {
		if hash != 0 {
			groups, b.units[group] = append(groups, group), int32(MixHash(hash, 0)%maxUnitCount)
		}
	}
	if b.UnitCount = min(len(groups), maxUnitCount); len(groups) <= maxUnitCount {
		slices.SortFunc(groups, func(i, j int) int { return cmp.Compare(hashes[i], hashes[j]) })
		for unit, group := range groups {
			b.units[group] = int32(unit)
		}
	}
}

func (b *Bootstrap) getGroup(start, setting int32) int32 {
	if b.repeat == nil {
		return start
	}
	return b.groups.GetIndex([2]int32{start, b.repeat.GetCode(setting)})
}

// GetUnit returns the unit of a run that NewBootstrap received.
func (b *Bootstrap) GetUnit(start, setting int32) int32 { return b.units[b.getGroup(start, setting)] }

// CanResample reports whether there are enough units for intervals.
func (b *Bootstrap) CanResample() bool { return b.UnitCount >= MinStartCount }

// SumResamples returns the sum of byUnit in each resample.
func SumResamples[T any](b *Bootstrap, byUnit []T, add func(*T, T)) []T {
	sums := make([]T, resampleCount)
	for i, units := range b.resamples {
		for _, unit := range units {
			add(&sums[i], byUnit[unit])
		}
	}
	return sums
}
