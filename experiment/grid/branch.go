package grid

import (
	"math/big"
	"slices"

	"github.com/stepsweep/stepsweep/record"
)

// splitAxis groups values that other parameters cannot distinguish: each word, zero, and all other numbers.
func splitAxis(values []record.Value) (axes [][]record.Value) {
	indexByClass := map[record.Value]int{}
	for _, value := range values {
		class := classifyValue(value)
		if _, ok := indexByClass[class]; !ok {
			indexByClass[class], axes = len(axes), append(axes, nil)
		}
		axes[indexByClass[class]] = append(axes[indexByClass[class]], value)
	}
	return axes
}

func classifyValue(value record.Value) record.Value {
	if value.Number != 0 {
		value.Number = 1
	}
	return value
}

// A branch is a Cartesian product of axes: the part of a block in which every setting has the
// same solver and words, and uses the same parameters.
type branch struct {
	solver         *solverInstance
	block          *block
	axes           [record.ParameterCount][]record.Value // nil for an unset parameter
	varying        []record.ParameterID                  // those with several values, slowest first
	first, largest record.Setting                        // at the first and the greatest value of every axis

	validCount int64   // of settings without a conflict
	conflicts  gapList // among the ordinals of all settings
}

// countSettings includes the settings that have a conflict.
func (b *branch) countSettings() *big.Int {
	count := big.NewInt(1)
	for _, id := range b.varying {
		count.Mul(count, big.NewInt(int64(len(b.axes[id]))))
	}
	return count
}

// assignValues turns a copy of b.first into the setting with the given ordinal, except for its key.
func (b *branch) assignValues(setting *record.Setting, ordinal int64) {
	for _, id := range slices.Backward(b.varying) {
		values := b.axes[id]
		setting.SetValue(id, values[ordinal%int64(len(values))])
		ordinal /= int64(len(values))
	}
}

// excludeConflicts sets validCount and conflicts, and adds the excluded settings to countByReason.
// Only c1 and c2 can conflict, and they are the slowest axes, so it tests one setting for each pair.
func (b *branch) excludeConflicts(countByReason map[string]int64) {
	stride := int64(1)
	for _, id := range b.varying {
		if id > record.ParameterC2 {
			stride *= int64(len(b.axes[id]))
		}
	}
	setting := b.first
	for ordinal, count := int64(0), b.countSettings().Int64(); ordinal < count; ordinal += stride {
		b.assignValues(&setting, ordinal)
		if reason := b.solver.FindConflict(&setting); reason != "" {
			countByReason[reason] += stride
			b.conflicts.add(ordinal, stride)
		} else {
			b.validCount += stride
		}
	}
}

// computeClassKey is equal for branches that differ at most in their nonzero numbers.
func (b *branch) computeClassKey() string {
	setting := b.first
	for id, a := range b.axes {
		if a != nil {
			setting.SetValue(record.ParameterID(id), classifyValue(a[0]))
		}
	}
	setting.UpdateKey()
	return setting.Key
}
