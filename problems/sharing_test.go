package problems_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/problems/share"
	"github.com/stepsweep/stepsweep/record"
)

func TestSharingHalvesEvaluationsAndPreservesResults(t *testing.T) {
	loader := &problems.Loader{Directory: filepath.Join(fixture.GetRootDirectory(), "examples", "python")}
	p, err := loader.Build(problems.Spec{Kind: "command", Dim: 2, Command: []string{fixture.RequireProgram(t, "python3"), "objective.py"}})
	if err != nil {
		t.Fatal(err)
	}
	configs, starts := listBacktrackingSettings(20)
	for _, values := range configs {
		values = maps.Clone(values)
		values["max_iter"] = 50.0
		configs = append(configs, values)
	}
	starts = starts[:1]
	sweep := func(isShared bool) (results []record.Result, requested, computed int64) {
		const workers = 2
		cache := share.NewCache(32 << 20)
		results = make([]record.Result, len(configs)*len(starts))
		var pool sync.WaitGroup
		for worker := range workers {
			pool.Go(func() {
				objective, _ := p.Open()
				objective = cache.WrapObjective(0, p.Dim, objective, isShared)
				defer objective.Close()
				for i := worker; i < len(results); i += workers {
					results[i] = runSolver(t, p, objective, starts[i/len(configs)], configs[i%len(configs)], nil)
				}
			})
		}
		pool.Wait()
		requested, computed = cache.CountEvaluations()
		return results, requested, computed
	}
	plain, requested, computed := sweep(false)
	var counted int64
	for _, result := range plain {
		counted += int64(result.FEvals + result.GEvals)
	}
	if requested != counted || computed != counted || plain[0].Outcome != record.MaxSteps {
		t.Errorf("unshared: runs count %d, requested %d, computed %d; the first is %+v", counted, requested, computed, plain[0])
	}
	shared, requested, computed := sweep(true)
	t.Logf("requested %d, computed %d", requested, computed)
	if requested != counted || 2*computed > requested {
		t.Errorf("shared: runs count %d, requested %d, computed %d", counted, requested, computed)
	}
	if fmt.Sprint(shared) != fmt.Sprint(plain) { // as text, so that NaN equals NaN
		t.Error("sharing changed the results")
	}
}
