package experiment

import (
	"sync"

	"github.com/stepsweep/stepsweep/store"
)

// A budgetGate makes the runs that an evaluation budget stores independent of the number of workers.
// It releases finished runs in the order in which they started, up to the one that exhausts the budget.
type budgetGate struct {
	release func(*store.Entry)

	mutex          sync.Mutex
	remainingEvals int64   // after the released runs
	heldEvals      int64   // of the runs in held
	startedCells   []int64 // those not yet released, in order
	held           map[int64]heldRun
}

type heldRun struct {
	entry     *store.Entry
	evalCount int64
}

// admitCell registers the next run, or returns false if the earlier runs exhaust the budget.
func (g *budgetGate) admitCell(cell int64) bool {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.heldEvals >= g.remainingEvals {
		return false
	}
	g.startedCells = append(g.startedCells, cell)
	return true
}

// finishRun takes the entry of an admitted cell. It returns errBudget once no further run will be released.
func (g *budgetGate) finishRun(entry *store.Entry, evalCount int64) error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.held[entry.Cell] = heldRun{entry, evalCount}
	g.heldEvals += evalCount
	for ; g.remainingEvals > 0; g.startedCells = g.startedCells[1:] {
		if len(g.startedCells) == 0 || g.held[g.startedCells[0]].entry == nil {
			return nil
		}
		run := g.held[g.startedCells[0]]
		delete(g.held, g.startedCells[0])
		g.heldEvals, g.remainingEvals = g.heldEvals-run.evalCount, g.remainingEvals-run.evalCount
		g.release(run.entry)
	}
	return errBudget
}

// flushRuns discards the held runs if the budget is exhausted. After an interruption it releases them.
func (g *budgetGate) flushRuns() {
	for _, run := range g.held {
		if g.remainingEvals > 0 {
			g.release(run.entry)
		} else {
			run.entry.Discard()
		}
	}
}
