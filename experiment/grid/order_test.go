package grid

import (
	"fmt"
	"maps"
	"slices"
	"testing"
)

func TestBalancedOrderCoversSettingsAndStartsEvenly(t *testing.T) {
	for _, startCount := range []int{1, 5, 6, 14} {
		p := mustRead(t, fmt.Sprintf(`problem = ["rosenbrock", "beale"]
			method = ["bfgs", "lbfgs"]
			search = "wolfe"
			c1 = [0.01, 0.3]
			c2 = [0.1, 0.9]
			rho = [0.3, 0.5]
			initial_points = { random = %d, low = 0, high = 1 }`, startCount))
		settingCounts, startCounts := map[string]int{}, map[string]int{}
		for _, job := range listJobs(p) {
			settingCounts[job.Setting.Key], startCounts[job.Start.Key] = 0, 0
		}
		var cells []int64
		for job := range p.ExpandCells(p.IterateBalanced) {
			cells = append(cells, job.Index)
			settingCounts[job.Setting.Key]++
			startCounts[job.Start.Key]++
			for _, counts := range []map[string]int{settingCounts, startCounts} {
				if values := slices.Collect(maps.Values(counts)); slices.Max(values)-slices.Min(values) > 1 {
					t.Fatalf("%d starts: after %d cells the counts are %v", startCount, len(cells), values)
				}
			}
		}
		slices.Sort(cells)
		assertEqual(t, cells, fmt.Sprint(slices.Collect(p.IterateCells)))
	}
}

func TestBalancedOrderAlternatesBetweenBlocks(t *testing.T) {
	p := mustRead(t, rosenbrock+"[[grid]]\nmethod = 'bfgs'\nrho = [0.1, 0.2, 0.3, 0.4]\n[[grid]]\nmethod = 'newton'\nrho = [0.1, 0.2]")
	var methods []string
	for job := range p.ExpandCells(p.IterateBalanced) {
		methods = append(methods, job.Setting.GetWord(0))
	}
	assertEqual(t, methods, "[bfgs newton bfgs bfgs newton bfgs]")
}
