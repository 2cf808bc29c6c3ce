package share

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stepsweep/stepsweep/problems"
)

// newCountingObjective returns an objective whose results depend on the point, the sign of a zero, and the shift.
func newCountingObjective(calls *atomic.Int64, shift float64) *problems.Objective {
	return &problems.Objective{
		Value:    func(x []float64) float64 { calls.Add(1); return 1/x[0] + x[1] + shift },
		Gradient: func(g, x []float64) { calls.Add(1); g[0], g[1] = x[1]+shift, x[0] },
	}
}

func TestCachedResultsMatchObjective(t *testing.T) {
	coordinates := []float64{0, math.Copysign(0, -1), 1, math.Nextafter(1, 2), math.NaN(), 3, 4, 5, 6, 7}
	for _, budget := range []int{0, 20_000, 1 << 20} {
		cache := NewCache(budget)
		var calls atomic.Int64
		var workers sync.WaitGroup
		for worker := range 6 {
			workers.Go(func() {
				id, random := worker%2, rand.New(rand.NewPCG(uint64(worker), 0))
				plain, shared := newCountingObjective(new(atomic.Int64), float64(id)), cache.WrapObjective(id, 2, newCountingObjective(&calls, float64(id)), true)
				for range 5000 {
					x := []float64{coordinates[random.IntN(10)], coordinates[random.IntN(10)]}
					actual, expected := []float64{shared.Value(x), 0, 0}, []float64{plain.Value(x), 0, 0}
					shared.Gradient(actual[1:], x)
					plain.Gradient(expected[1:], x)
					if !HaveEqualBits(actual, expected) {
						t.Errorf("budget %d, at %v: got %v, expected %v", budget, x, actual, expected)
						return
					}
				}
			})
		}
		workers.Wait()
		requested, computed := cache.CountEvaluations()
		if requested != 60000 || computed != calls.Load() || cache.ListNondeterministic() != nil {
			t.Errorf("budget %d: requested %d, computed %d, calls %d, nondeterministic %v", budget, requested, computed, calls.Load(), cache.ListNondeterministic())
		}
		// Two problems have 100 points and two quantities each, and under 2% of later hits are checked.
		if budget == 1<<20 && computed > 400+4*(initialCheckCount+6)+requested/50 {
			t.Errorf("computed %d evaluations", computed)
		}
	}
}

func TestUnsharedObjectivesAreOnlyCounted(t *testing.T) {
	cache, x := NewCache(1<<20), []float64{1, 2}
	var calls atomic.Int64
	linear := newCountingObjective(&calls, 0)
	linear.ValueOnLine = func(_ float64, at []float64) float64 { return linear.Value(at) }
	unshared, lineObjective := cache.WrapObjective(0, 2, newCountingObjective(&calls, 0), false), cache.WrapObjective(1, 2, linear, true)
	for range 10 {
		unshared.Value(x)
		lineObjective.Value(x)
		lineObjective.ValueOnLine(1, x)
	}
	if requested, computed := cache.CountEvaluations(); requested != 30 || computed != 30 || calls.Load() != 30 {
		t.Errorf("requested %d, computed %d, calls %d", requested, computed, calls.Load())
	}
	if unshared.Hessian != nil || unshared.ValueOnLine != nil || unshared.HessianProduct != nil {
		t.Error("a nil function became non-nil")
	}
}

func TestRareNoiseIsDetectedBeforeSharing(t *testing.T) {
	const sweepCount = 200
	random, detectedCount := rand.New(rand.NewPCG(1, 2)), 0
	for sweepIndex := range sweepCount {
		cache := NewCache(1 << 20)
		noisy := cache.WrapObjective(7, 1, &problems.Objective{Value: func([]float64) float64 {
			return max(0, random.Float64()-0.98)
		}}, true)
		for i := range 1000 {
			noisy.Value([]float64{float64(i / (2 + sweepIndex%3*100))}) // each point 2, 102 or 202 times
		}
		if slices.Equal(cache.ListNondeterministic(), []int{7}) && !cache.IsTainted(7) {
			detectedCount++
		}
	}
	if detectedCount < sweepCount*9/10 {
		t.Errorf("detected in %d of %d sweeps", detectedCount, sweepCount)
	}
}

func TestLateNoiseTaintsProblemAndStopsSharing(t *testing.T) {
	cache, callCount, x := NewCache(1<<20), 0, []float64{1}
	objective := cache.WrapObjective(7, 1, &problems.Objective{Value: func([]float64) float64 {
		callCount++
		return float64(max(callCount, initialCheckCount+5))
	}}, true)
	for range 10 * spotCheckInterval {
		objective.Value(x)
	}
	if first := objective.Value(x); first == objective.Value(x) || !cache.IsTainted(7) {
		t.Errorf("the objective is still shared; tainted: %t", cache.IsTainted(7))
	}
}

func TestWaiters(t *testing.T) {
	evaluationErr := errors.New("broken")
	for name, c := range map[string]struct {
		firstFails bool
		timeout    time.Duration
		expected   any
	}{
		"receive the result":        {false, time.Hour, 1.0},
		"recompute after a failure": {true, time.Hour, 2.0},
		"keep their own timeout":    {false, time.Second, context.DeadlineExceeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			cache, x := NewCache(1<<20), []float64{1}
			first := cache.WrapObjective(0, 1, &problems.Objective{Value: func([]float64) float64 {
				if time.Sleep(time.Minute); c.firstFails {
					panic(evaluationErr)
				}
				return 1
			}}, true)
			second := cache.WrapObjective(0, 1, &problems.Objective{Value: func([]float64) float64 { return 2 }}, true)
			for range initialCheckCount + 1 {
				second.Value([]float64{0}) // completes the initial checks
			}
			go evaluateOrRecover(first, x)
			synctest.Wait()
			ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
			defer cancel()
			second.BeginRun(ctx)
			if actual := evaluateOrRecover(second, x); actual != c.expected {
				t.Errorf("%s: got %v, expected %v", name, actual, c.expected)
			}
			time.Sleep(time.Minute)
		})
	}
}

// evaluateOrRecover returns f(x), or what it panicked with.
func evaluateOrRecover(objective *problems.Objective, x []float64) (result any) {
	defer func() {
		if panicValue := recover(); panicValue != nil {
			result = panicValue
		}
	}()
	return objective.Value(x)
}

func TestMemoryStaysInBudget(t *testing.T) {
	const budget = 4 << 20
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before, cache := heap(), NewCache(budget)
	for _, dim := range []int{1, 300, 20_000} {
		objective := cache.WrapObjective(dim, dim, &problems.Objective{Gradient: func(g, x []float64) {}}, true)
		x, g := make([]float64, dim), make([]float64, dim)
		for i := range 200_000/dim + 5000/min(dim, 20) {
			x[0] = float64(i)
			objective.Gradient(g, x)
		}
	}
	if used := heap() - before; used > budget {
		t.Errorf("%d bytes in use", used)
	}
	runtime.KeepAlive(cache)
}

func BenchmarkValue(b *testing.B) {
	for _, c := range []struct {
		name     string
		isShared bool
		points   int
	}{{"off", false, 1}, {"hit", true, 10_000}, {"miss", true, math.MaxInt}} {
		b.Run(c.name, func(b *testing.B) {
			objective := NewCache(32<<20).WrapObjective(0, 2, &problems.Objective{Value: func(x []float64) float64 { return x[0] }}, c.isShared)
			x := make([]float64, 2)
			for i := 0; b.Loop(); i++ {
				x[0] = float64(i % c.points)
				objective.Value(x)
			}
		})
	}
}
