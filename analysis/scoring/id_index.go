package scoring

const pageSize = 1024

// An idIndexer assigns consecutive indexes to row ids. Ids are dense, so a paged table is several
// times faster than a map.
type idIndexer struct {
	IDs   []int64                    // by index
	pages map[int64]*[pageSize]int32 // each holds index + 1, or 0
}

// getIndex returns the index of id, and assigns the next one if id is new.
func (x *idIndexer) getIndex(id int64) int32 {
	page := x.pages[id/pageSize]
	if page == nil {
		page = new([pageSize]int32)
		x.pages[id/pageSize] = page
	}
	if page[id%pageSize] == 0 {
		x.IDs = appendDoubling(x.IDs, id)
		page[id%pageSize] = int32(len(x.IDs))
	}
	return page[id%pageSize] - 1
}

// listRange returns the indexes of the ids from low to high, in ascending order of id.
func (x *idIndexer) listRange(low, high int64) (indexes []int32) {
	for first := low / pageSize * pageSize; first <= high; first += pageSize {
		page := x.pages[first/pageSize]
		for id := max(first, low); page != nil && id <= min(first+pageSize-1, high); id++ {
			if page[id%pageSize] > 0 {
				indexes = append(indexes, page[id%pageSize]-1)
			}
		}
	}
	return indexes
}

// MixHash folds x into hash with the finalizer of SplitMix64. It has no seed, so any order derived
// from it is reproducible.
func MixHash(hash, x uint64) uint64 {
	hash = hash*0x9e3779b97f4a7c15 + x + 1
	hash = (hash ^ hash>>30) * 0xbf58476d1ce4e5b9
	hash = (hash ^ hash>>27) * 0x94d049bb133111eb
	return hash ^ hash>>31
}

// appendDoubling copies a long slice less often than append, which grows it by only a quarter.
func appendDoubling[T any](elements []T, element T) []T {
	if len(elements) == cap(elements) {
		elements = append(make([]T, 0, 2*len(elements)+1), elements...)
	}
	return append(elements, element)
}
