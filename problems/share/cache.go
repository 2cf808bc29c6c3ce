// Package share evaluates each distinct point of an objective once, across runs and workers.
package share

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/stepsweep/stepsweep/problems"
)

// A Cache holds recent evaluations of any number of problems. It is safe for concurrent use.
type Cache struct {
	shards      [16]shard
	counters    [64]evaluationCounter // assigned round-robin, to avoid contention between workers
	clientCount atomic.Uint32
	states      sync.Map // problem id to *problemState
}

type evaluationCounter struct {
	requested, computed atomic.Int64
	_                   [48]byte // fills the cache line
}

// A problemState records what verification has found out about one problem.
type problemState struct {
	isNondeterministic atomic.Bool
	hasServedHit       atomic.Bool // a run received a cached result that was not recomputed
	verifiedCounts     [quantityCount]atomic.Int64
}

// NewCache returns a Cache that grows to about budgetBytes, and then evicts the least recently used entries.
func NewCache(budgetBytes int) *Cache {
	c := new(Cache)
	for i := range c.shards {
		c.shards[i].maxBytes, c.shards[i].pending = budgetBytes/len(c.shards)/2, map[cacheKey]chan struct{}{}
	}
	return c
}

func (c *Cache) getState(id int) *problemState {
	state, _ := c.states.LoadOrStore(id, new(problemState))
	return state.(*problemState)
}

// WrapObjective returns objective with its evaluations counted and, if isShared, shared with all others
// of the same id. Like objective, the result serves one goroutine; a nil function stays nil.
func (c *Cache) WrapObjective(id int, dim int, objective *problems.Objective, isShared bool) *problems.Objective {
	client := &cacheClient{
		cache: c, id: id, dim: dim, ctx: context.Background(), state: c.getState(id), beforeWait: objective.BeforeWait,
		// ValueOnLine rounds differently from Value, and BeginLine depends on the preceding calls.
		isShared: isShared && objective.ValueOnLine == nil,
		counter:  &c.counters[c.clientCount.Add(1)%uint32(len(c.counters))],
	}
	wrapped := *objective
	wrapped.Value = client.wrapValue(objective.Value)
	wrapped.Gradient = client.wrapVector(gradient, objective.Gradient)
	wrapped.Hessian = client.wrapVector(hessian, objective.Hessian)
	wrapped.Residuals = client.wrapVector(residuals, objective.Residuals)
	wrapped.Jacobian = client.wrapVector(jacobian, objective.Jacobian)
	if objective.HessianProduct != nil {
		wrapped.HessianProduct = func(dst, x, v []float64) {
			client.countUnshared()
			objective.HessianProduct(dst, x, v)
		}
	}
	if objective.ValueOnLine != nil {
		wrapped.ValueOnLine = func(alpha float64, x []float64) float64 {
			client.countUnshared()
			return objective.ValueOnLine(alpha, x)
		}
	}
	wrapped.BeginRun = func(ctx context.Context) {
		client.ctx = ctx
		if objective.BeginRun != nil {
			objective.BeginRun(ctx)
		}
	}
	return &wrapped
}

// CountEvaluations returns how many evaluations the runs requested, and how many reached an objective.
func (c *Cache) CountEvaluations() (requested, computed int64) {
	for i := range c.counters {
		computed += c.counters[i].computed.Load()
		requested += c.counters[i].requested.Load()
	}
	return requested, computed
}

// IsTainted reports whether a problem proved nondeterministic after runs had received cached results.
// The caller must then discard the problem's runs.
func (c *Cache) IsTainted(id int) bool {
	state := c.getState(id)
	return state.isNondeterministic.Load() && state.hasServedHit.Load()
}

// ListNondeterministic returns the sorted ids of the problems that gave two different results at
// one point. They are no longer shared.
func (c *Cache) ListNondeterministic() (ids []int) {
	for id, state := range c.states.Range {
		if state.(*problemState).isNondeterministic.Load() {
			ids = append(ids, id.(int))
		}
	}
	slices.Sort(ids)
	return ids
}
