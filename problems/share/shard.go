package share

import (
	"context"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
)

type cacheKey = xxh3.Uint128

// entryBytes estimates the memory of an entry with the given number of values.
func entryBytes(length int) int { return 112 + 9*length }

type entry struct {
	values     []float64
	isVerified bool // a second evaluation has been compared with it
}

// A shard holds the results for a subset of the keys in two generations. When the young generation
// is full, it replaces the old one. A hit in the old generation is copied to the young one.
type shard struct {
	mu         sync.Mutex
	young, old map[cacheKey]entry
	pending    map[cacheKey]chan struct{} // closed when the evaluation ends
	youngBytes int
	maxBytes   int // of one generation
}

// fetchOrClaim fills dst and returns true, or else returns false: the caller must then evaluate
// and call releaseClaim. While key is claimed it calls beforeWait and waits; it panics with
// ctx.Err() if ctx ends first.
func (s *shard) fetchOrClaim(ctx context.Context, key cacheKey, dst []float64, beforeWait func()) bool {
	for {
		s.mu.Lock()
		cached, isHit := s.fetchEntry(key)
		copy(dst, cached.values)
		released := s.pending[key]
		if !isHit && released == nil {
			s.pending[key] = make(chan struct{})
		}
		s.mu.Unlock()
		if isHit || released == nil {
			return isHit
		}
		if beforeWait != nil {
			beforeWait()
		}
		select {
		case <-released:
		case <-ctx.Done():
			panic(ctx.Err())
		}
	}
}

// releaseClaim stores values. If they are nil, one of the waiting callers claims key next.
func (s *shard) releaseClaim(key cacheKey, values []float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if values != nil {
		s.storeEntry(key, entry{values: slices.Clone(values)})
	}
	close(s.pending[key])
	delete(s.pending, key)
}

// compareOrStore compares values with the cached result, and returns how many results that verifies
// for the first time. If there is none, it stores values.
func (s *shard) compareOrStore(key cacheKey, values []float64) (verifiedCount int64, isEqual bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cached, ok := s.fetchEntry(key)
	switch {
	case !ok:
		s.storeEntry(key, entry{values: slices.Clone(values)})
		return 0, true
	case !cached.isVerified:
		s.young[key] = entry{cached.values, true}
		verifiedCount = 1
	}
	return verifiedCount + 1, HaveEqualBits(values, cached.values)
}

func (s *shard) fetchEntry(key cacheKey) (entry, bool) {
	cached, ok := s.young[key]
	if !ok {
		if cached, ok = s.old[key]; ok {
			s.storeEntry(key, cached)
		}
	}
	return cached, ok
}

func (s *shard) storeEntry(key cacheKey, cached entry) {
	size := entryBytes(len(cached.values))
	if s.youngBytes += size; s.young == nil || s.youngBytes > s.maxBytes {
		s.old, s.young, s.youngBytes = s.young, map[cacheKey]entry{}, size
	}
	s.young[key] = cached
}
