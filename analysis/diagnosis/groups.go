package diagnosis

import (
	"cmp"
	"context"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/internal/collection"
	"github.com/stepsweep/stepsweep/analysis/sqlvalue"
	"github.com/stepsweep/stepsweep/store"
)

// A Grouping partitions a selection by the values of some columns.
type Grouping struct {
	By        []string // ends in problem_id if problems share a name
	Groups    []Group  // in the order of sqlvalue.CompareValues
	Diagnosis *Diagnosis
}

// A Group is the runs that have the same Values.
type Group struct {
	Values []any
	health.RunCounts
	Health string // of the pooled rate

	// Finding holds the runs that contribute most to the rate's distance from the band, and is nil
	// for a group inside the band. Example is one of those runs.
	Finding *Finding
	Example int64

	parts []groupPart
}

// A groupPart is the intersection of a group and a finding.
type groupPart struct {
	health.RunCounts
	key     findingKey
	example int64
}

// GroupRuns diagnoses the selected runs and groups them by columns from store.ParseColumns.
func GroupRuns(ctx context.Context, db *store.Reader, runs store.Selection, band health.Band, columns []string) (*Grouping, error) {
	g, accumulator := &Grouping{By: slices.Clone(columns)}, NewAccumulator(runs, band)
	addsProblemID := slices.Contains(columns, "problem") && !slices.Contains(columns, "problem_id")
	if addsProblemID {
		g.By = append(g.By, "problem_id")
	}
	// prefixes[i] indexes the distinct values of the first i + 1 columns.
	type prefix struct {
		parentIndex int32
		value       any
	}
	prefixes := make([]collection.Indexer[prefix], len(g.By))
	err := db.ScanRuns(ctx, runs, newRunScanner(runs, band, g.By, func(r *runRecord) {
		if accumulator.addRun(r); r.ruleIndex == capped {
			return
		}
		var index int32
		for i, value := range r.groupValues {
			index = prefixes[i].GetIndex(prefix{index, value})
		}
		if int(index) == len(g.Groups) {
			g.Groups = append(g.Groups, Group{Values: r.groupValues})
		}
		g.Groups[index].addRun(r, r.getCounts(band))
	}))
	if err != nil {
		return nil, err
	}
	if g.Diagnosis, err = accumulator.BuildDiagnosis(ctx, db); err != nil {
		return nil, err
	}
	for i := range g.Groups {
		g.Groups[i].assignFinding(g.Diagnosis)
	}
	slices.SortFunc(g.Groups, func(a, b Group) int { return slices.CompareFunc(a.Values, b.Values, sqlvalue.CompareValues) })
	if addsProblemID {
		g.dropRedundantProblemID()
	}
	return g, nil
}

func (g *Group) addRun(r *runRecord, counts health.RunCounts) {
	if g.AddCounts(counts); r.ruleIndex == unflagged {
		return
	}
	i := slices.IndexFunc(g.parts, func(p groupPart) bool { return p.key == r.findingKey })
	if i < 0 {
		i, g.parts = len(g.parts), append(g.parts, groupPart{key: r.findingKey, example: r.id})
	}
	g.parts[i].AddCounts(counts)
}

func (g *Group) assignFinding(d *Diagnosis) {
	g.Health = d.Band.ClassifyRate(g.GetRejectionRate())
	if g.Health != health.Low && g.Health != health.High || len(g.parts) == 0 {
		return
	}
	computeExcess := func(p groupPart) float64 {
		if g.Health == health.High {
			return float64(p.Rejected) - d.Band.High*float64(p.Trials)
		}
		return d.Band.Low*float64(p.Trials) - float64(p.Rejected)
	}
	part := slices.MaxFunc(g.parts, func(a, b groupPart) int {
		return cmp.Or(cmp.Compare(computeExcess(a), computeExcess(b)), b.key.ruleIndex-a.key.ruleIndex)
	})
	g.Finding, g.Example = d.getFinding(part.key), part.example
}

// dropRedundantProblemID removes the last column, problem_id, if no two problems share a name.
func (g *Grouping) dropRedundantProblemID() {
	nameIndex, idIndex := slices.Index(g.By, "problem"), len(g.By)-1
	idsByName := map[any]any{}
	for _, group := range g.Groups {
		if id, seen := idsByName[group.Values[nameIndex]]; seen && id != group.Values[idIndex] {
			return
		}
		idsByName[group.Values[nameIndex]] = group.Values[idIndex]
	}
	g.By = g.By[:idIndex]
	for i := range g.Groups {
		g.Groups[i].Values = g.Groups[i].Values[:idIndex]
	}
}
