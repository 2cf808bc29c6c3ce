package search_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stepsweep/stepsweep/tuning/search"
)

// A landscape gives the evaluations of a run, and whether it converges.
type landscape func(indices []int, instance int) (evaluations int, converged bool)

func newSpace(instanceCount int, axisSizes ...int) search.Space {
	return search.Space{AxisSizes: axisSizes, InstanceCount: instanceCount, ResolvePoint: func(indices []int) (search.Point, bool) {
		point := search.Point{Key: fmt.Sprint(indices)}
		for axis, index := range indices {
			point.Features = append(point.Features, 0.5*float64(index)/float64(axisSizes[axis]))
		}
		return point, true
	}}
}

// newParabola has its minimum at 30% of each axis, and 10% of noise that depends on setting and instance.
func newParabola(axisSizes []int) landscape {
	return func(indices []int, instance int) (int, bool) {
		seed := uint64(instance)
		for _, index := range indices {
			seed = seed*1000003 + uint64(index)
		}
		noise := 0.1 * rand.New(rand.NewPCG(seed, 1)).NormFloat64()
		return int(100 * float64(1+instance%3) * math.Exp(computeExcess(axisSizes, indices)+noise)), true
	}
}

func computeExcess(axisSizes, indices []int) (logRatio float64) {
	for axis, index := range indices {
		logRatio += math.Pow(float64(index)/float64(axisSizes[axis])-0.3, 2)
	}
	return logRatio
}

// runSearch returns the winner, the requests, and the evaluations charged.
func runSearch(t *testing.T, space search.Space, options search.Options, evaluate landscape) (winner []int, requests []search.Request, total int64) {
	t.Helper()
	options.Cutoff = 2000
	s, err := search.New(space, options)
	if err != nil {
		t.Fatal(err)
	}
	for batch := s.RequestBatch(); len(batch) > 0; batch = s.RequestBatch() {
		var results []search.Result
		for _, request := range batch {
			evaluations, converged := evaluate(request.Indices, request.Instance)
			capped := request.Limit > 0 && evaluations > request.Limit
			if capped {
				evaluations = request.Limit
			}
			results = append(results, search.Result{Evaluations: evaluations, Cost: float64(evaluations), Converged: converged && !capped, Capped: capped})
			total += int64(evaluations)
		}
		s.ReportBatch(results)
		requests = append(requests, batch...)
	}
	if contenders := s.ListContenders(1); len(contenders) > 0 {
		winner = contenders[0].Indices
	}
	return winner, requests, total
}

func TestFindsTheMinimumAmongABillionSettings(t *testing.T) {
	sizes := []int{1000, 1000, 1000}
	for seed := range uint64(2) {
		winner, requests, _ := runSearch(t, newSpace(30, sizes...), search.Options{Seed: seed, Budget: 80_000}, newParabola(sizes))
		if excess := computeExcess(sizes, winner); excess > 0.05 {
			t.Errorf("seed %d: %v is %.3f above the minimum after %d runs", seed, winner, excess, len(requests))
		}
	}
}

func TestRequestsDependOnlyOnTheSeed(t *testing.T) {
	sizes := []int{5, 7, 4}
	listRequests := func(seed uint64) []search.Request {
		_, requests, _ := runSearch(t, newSpace(10, sizes...), search.Options{Seed: seed}, newParabola(sizes))
		return requests
	}
	if first := listRequests(1); !reflect.DeepEqual(first, listRequests(1)) || reflect.DeepEqual(first, listRequests(2)) {
		t.Error("equal seeds must give equal requests, and different seeds different ones")
	}
}

func TestBudgetIsSpentExactly(t *testing.T) {
	sizes := []int{10, 10, 10}
	for _, budget := range []int64{1, 150, 999, 12345} {
		if _, _, total := runSearch(t, newSpace(30, sizes...), search.Options{Budget: budget}, newParabola(sizes)); total != budget {
			t.Errorf("a budget of %d was charged %d", budget, total)
		}
	}
}

func TestCheapSettingThatFailsDoesNotWin(t *testing.T) {
	// With the penalty, setting 0 costs 50^0.7 · 20000^0.3 = 302 against 100.
	for seed := range uint64(10) {
		winner, _, _ := runSearch(t, newSpace(20, 2), search.Options{Seed: seed}, func(indices []int, instance int) (int, bool) {
			return 50 * (1 + indices[0]), indices[0] == 1 || instance%10 > 2
		})
		if !slices.Equal(winner, []int{1}) {
			t.Errorf("seed %d: the winner is %v", seed, winner)
		}
	}
}

func TestExpensiveSettingsAreCapped(t *testing.T) {
	// Only the first run can be unlimited.
	_, _, total := runSearch(t, newSpace(5, 4), search.Options{}, func(indices []int, _ int) (int, bool) { return []int{100, 1900, 1900, 1900}[indices[0]], true })
	if fullGrid := int64(5 * (100 + 3*1900)); total > fullGrid/3 {
		t.Errorf("the search cost %d, and the full grid %d", total, fullGrid)
	}
}

func TestDegenerateSearchesEnd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for name, evaluate := range map[string]landscape{
		"no run converges": func([]int, int) (int, bool) { return 2000, false },
		"all runs equal":   func([]int, int) (int, bool) { return 1, true },
		"random results":   func([]int, int) (int, bool) { return 1 + random.IntN(2000), random.IntN(2) == 0 },
	} {
		for _, space := range []search.Space{newSpace(1, 1), newSpace(1, 50), newSpace(1e9, 2), newSpace(3, 6, 6)} {
			winner, requests, _ := runSearch(t, space, search.Options{}, evaluate)
			if len(requests) == 0 || name == "no run converges" && winner != nil || name == "all runs equal" && winner == nil {
				t.Errorf("%s, axes %v: winner %v after %d runs", name, space.AxisSizes, winner, len(requests))
			}
		}
	}
}
