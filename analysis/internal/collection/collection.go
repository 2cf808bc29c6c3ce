// Package collection provides the generic containers and counters of the analysis packages.
package collection

// An Indexer assigns consecutive indexes, from 0, to distinct keys. Its zero value is ready to use.
type Indexer[K comparable] struct {
	Keys    []K // by index
	indexes map[K]int32
}

// GetIndex returns the index of key, and assigns the next one if key is new.
func (x *Indexer[K]) GetIndex(key K) int32 {
	index, found := x.indexes[key]
	if !found {
		if x.indexes == nil {
			x.indexes = map[K]int32{}
		}
		index = int32(len(x.Keys))
		x.Keys, x.indexes[key] = append(x.Keys, key), index
	}
	return index
}

// BoolToInt returns 1 for true and 0 for false.
func BoolToInt(value bool) int64 {
	if value {
		return 1
	}
	return 0
}

// CountMatches returns the number of elements that satisfy predicate.
func CountMatches[T any](elements []T, predicate func(T) bool) (count int) {
	for _, element := range elements {
		if predicate(element) {
			count++
		}
	}
	return count
}
