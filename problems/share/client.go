package share

import (
	"context"
	"math"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"
)

const (
	// initialCheckCount is how many results of each quantity must agree with another at the same point
	// before any is shared. It detects noise in 2% of evaluations with probability 1 - 0.98^150 = 95% or more.
	initialCheckCount = 150
	// spotCheckInterval is the number of later hits for each one that is recomputed. It is prime,
	// so that it does not align with a run's cycle of values and gradients.
	spotCheckInterval = 101
)

// A quantity identifies one function of an Objective.
type quantity uint64

const (
	value quantity = iota
	gradient
	hessian
	residuals
	jacobian
	quantityCount
)

// A cacheClient is one worker's access to the cached evaluations of one problem.
type cacheClient struct {
	cache      *Cache
	id, dim    int
	isShared   bool
	counter    *evaluationCounter
	state      *problemState
	ctx        context.Context // of the current run
	beforeWait func()
	hitCount   int
}

func (c *cacheClient) countUnshared() {
	c.counter.requested.Add(1)
	c.counter.computed.Add(1)
}

func (c *cacheClient) wrapValue(compute func(x []float64) float64) func(x []float64) float64 {
	f := make([]float64, 1)
	computeVector := func(f, x []float64) { f[0] = compute(x) }
	return func(x []float64) float64 {
		c.evaluateQuantity(value, computeVector, f, x)
		return f[0]
	}
}

func (c *cacheClient) wrapVector(q quantity, compute func(dst, x []float64)) func(dst, x []float64) {
	if compute == nil {
		return nil
	}
	return func(dst, x []float64) { c.evaluateQuantity(q, compute, dst, x) }
}

// evaluateQuantity fills dst as compute would.
func (c *cacheClient) evaluateQuantity(q quantity, compute func(dst, x []float64), dst, x []float64) {
	if !c.isShared || c.state.isNondeterministic.Load() || entryBytes(len(dst)) > c.cache.shards[0].maxBytes {
		c.countUnshared()
		compute(dst, x)
		return
	}
	c.counter.requested.Add(1)
	key := c.computeKey(q, x)
	shard := &c.cache.shards[key.Hi%uint64(len(c.cache.shards))]
	if c.state.verifiedCounts[q].Load() < initialCheckCount {
		c.verifyResult(q, compute, dst, x, shard, key)
		return
	}
	if !shard.fetchOrClaim(c.ctx, key, dst, c.beforeWait) {
		var result []float64
		defer func() { shard.releaseClaim(key, result) }() // with nil, if compute panics
		c.counter.computed.Add(1)
		compute(dst, x)
		result = dst
	} else if c.hitCount++; c.hitCount%spotCheckInterval == 0 {
		c.verifyResult(q, compute, dst, x, shard, key)
	} else {
		c.state.hasServedHit.Store(true)
	}
}

// verifyResult computes a result without waiting for other runs, and compares it with any that is cached.
func (c *cacheClient) verifyResult(q quantity, compute func(dst, x []float64), dst, x []float64, shard *shard, key cacheKey) {
	c.counter.computed.Add(1)
	compute(dst, x)
	if verifiedCount, isEqual := shard.compareOrStore(key, dst); isEqual {
		c.state.verifiedCounts[q].Add(verifiedCount)
	} else {
		c.state.isNondeterministic.Store(true)
	}
}

// computeKey hashes the bits of x. A collision of 128 bits is negligible, so x itself is not stored.
func (c *cacheClient) computeKey(q quantity, x []float64) cacheKey {
	key := xxh3.Hash128(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(x[:c.dim]))), 8*c.dim))
	key.Lo += uint64(c.id)*uint64(quantityCount) + uint64(q)
	return key
}

// HaveEqualBits reports whether a and b are bitwise equal, treating all NaNs as equal.
func HaveEqualBits(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(a, b float64) bool {
		return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
	})
}
