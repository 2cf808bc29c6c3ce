package grid

import (
	"fmt"
	"slices"
	"sync"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/problems/dataset"
	"github.com/stepsweep/stepsweep/record"
)

// A startRule is the value of initial_points, which yields points once the problem is known.
type startRule struct {
	box          *box // of random and lattice
	label        string
	dim          int  // 0 if it applies to any dimension
	usesStandard bool // it builds on the problem's standard start
	buildPoints  func(*problems.Problem) (*pointSet, error)
}

var standardStart = startRule{label: "standard", usesStandard: true, buildPoints: func(p *problems.Problem) (*pointSet, error) {
	return newPointSet(p.Start), nil
}}

var startForms = []struct {
	key     string
	options []string
	read    func(t table, loader *problems.Loader) (startRule, error)
}{
	{"random", []string{"low", "high", "seed"}, readRandom},
	{"lattice", []string{"low", "high"}, readLattice},
	{"scale", nil, readScale},
	{"file", nil, readPointFile},
}

func readStarts(n node, loader *problems.Loader) (startRule, error) {
	if n.isList() {
		return readPointList(n)
	}
	if _, err := n.readWord([]string{"standard"}); err == nil {
		return standardStart, nil
	}
	if t, err := n.readTable(); err == nil {
		var knownKeys []string
		for _, form := range startForms {
			if _, ok := t[form.key]; ok {
				if err := t.checkKnownKeys(append([]string{form.key}, form.options...)); err != nil {
					return startRule{}, err
				}
				return form.read(t, loader)
			}
			knownKeys = append(append(knownKeys, form.key), form.options...)
		}
		if err := t.checkKnownKeys(slices.Compact(slices.Sorted(slices.Values(knownKeys)))); err != nil {
			return startRule{}, err
		}
	}
	return startRule{}, n.newValueError(`"standard", a list such as [[-1.2, 1]], or a table with random, lattice, scale or file`)
}

func newListRule(n node, coordinates [][]float64) startRule {
	getPoints := sync.OnceValue(func() *pointSet { return newPointSet(coordinates...) })
	label := numeric.FormatCount(len(coordinates), "point")
	if len(coordinates)*len(coordinates[0]) <= 8 {
		label = fmt.Sprint(coordinates)
		label = label[1 : len(label)-1]
	}
	return startRule{label: label, dim: len(coordinates[0]), buildPoints: func(p *problems.Problem) (*pointSet, error) {
		if i := slices.IndexFunc(coordinates, func(point []float64) bool { return len(point) != p.Dim }); i >= 0 {
			return nil, n.errorf("point %d of initial_points has dimension %d, but %s has dimension %d; "+
				"fix the point, or give the problem a [[grid]] block of its own", i+1, len(coordinates[i]), p.Name, p.Dim)
		}
		return getPoints(), nil
	}}
}

func readPointList(n node) (startRule, error) {
	coordinates, err := readList(n, node.readNumbers)
	if err != nil {
		return startRule{}, err
	}
	rule := newListRule(n, coordinates)
	if slices.ContainsFunc(n.value.([]any), func(item any) bool { return n.withValue(item).isList() }) {
		return rule, nil
	}
	// Bare numbers are one point, or many points of a problem with one variable.
	single := newListRule(n, [][]float64{slices.Concat(coordinates...)})
	buildSingle := single.buildPoints
	single.buildPoints = func(p *problems.Problem) (*pointSet, error) {
		if p.Dim == 1 {
			return rule.buildPoints(p)
		}
		return buildSingle(p)
	}
	return single, nil
}

func readPointFile(t table, loader *problems.Loader) (startRule, error) {
	name, err := t["file"].readLine()
	if err != nil {
		return startRule{}, err
	}
	file, err := dataset.ReadPoints(loader.ResolvePath(name))
	if err != nil {
		return startRule{}, t["file"].errorf("%w", err)
	}
	cache := map[string]*pointSet{} // by the columns that they come from
	label := fmt.Sprintf("%s from %s", numeric.FormatCount(file.CountPoints(), "point"), name)
	return startRule{label: label, dim: file.CountCoordinates(), buildPoints: func(p *problems.Problem) (*pointSet, error) {
		columns, err := file.MatchColumns(p.Dim, p.Variables)
		if err != nil {
			return nil, t["file"].errorf("starts for %s: %w", p.Name, err)
		}
		key := fmt.Sprint(columns)
		if cache[key] == nil {
			coordinates, err := file.ListPoints(columns)
			if err != nil {
				return nil, t["file"].errorf("%w", err)
			}
			cache[key] = newPointSet(coordinates...)
		}
		return cache[key], nil
	}}, nil
}

func readScale(t table, _ *problems.Loader) (startRule, error) {
	factors, err := readAxis(t["scale"], nil, &record.Range{Low: -1e100, High: 1e100})
	label := "standard × " + formatValues(factors)
	return startRule{label: label, usesStandard: true, buildPoints: func(p *problems.Problem) (*pointSet, error) {
		if !slices.ContainsFunc(p.Start, func(x float64) bool { return x != 0 }) {
			return newPointSet(p.Start), nil
		}
		return &pointSet{count: len(factors), key: fmt.Sprint("scale", factors), getPoint: func(i int) []float64 {
			point := make([]float64, p.Dim)
			for j, x := range p.Start {
				point[j] = x*factors[i].Number + 0
			}
			return point
		}}, nil
	}}, err
}
