// Package grid reads a grid and expands it, lazily, into the jobs of a sweep.
package grid

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/internal/gridtext"
	"github.com/stepsweep/stepsweep/internal/redact"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/solver/linesearch"
)

const maxBlocks = 1000

// A Source is the text of a grid with its context.
type Source struct {
	Path      string // for messages, and the default name of the sweep
	Text      string
	Directory string   // base of relative paths
	Overrides []string // KEY=VALUE, as for -set
	// IsSearchSpace leaves the cells uncounted and unlimited. The plan then has RunCount 0, and serves ListSpaces.
	IsSearchSpace bool

	// The problems and searches of a Go program, and the version of the searches' code.
	Problems []*problems.Problem
	Searches []linesearch.Rule
	Version  string
}

// A reader holds the state of one call of Read.
type reader struct {
	Source
	root    node
	catalog *catalog
	plan    *Plan
}

// Read validates a grid and counts its cells. It starts scripts and external solvers, to read
// their starts and versions, but no other program.
func Read(ctx context.Context, source Source) (_ *Plan, err error) {
	p := &Plan{Name: "sweep", Record: record.DepthTrials, Share: true, solvers: &solverPool{searches: source.Searches, searchVersion: source.Version}}
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	if base := filepath.Base(source.Path); source.Path != "" {
		p.Name = cmp.Or(strings.TrimSuffix(base, filepath.Ext(base)), base)
	}
	r := &reader{Source: source, root: node{source: cmp.Or(source.Path, "the grid"), key: "problem"}, plan: p}
	document, err := gridtext.ParseDocument(r.root.source, source.Text)
	if err != nil {
		return nil, err
	}
	topLevel, err := node{value: document.Values, source: r.root.source, lines: document.Lines}.readTable()
	if err != nil {
		return nil, err
	}
	if len(topLevel) == 0 && len(source.Overrides) == 0 && len(source.Problems) == 0 {
		return nil, r.root.errorf("the grid is empty; `sweep init` writes examples to start from")
	}
	overrides, problemOverrides, err := readOverrides(source.Overrides)
	if err != nil {
		return nil, err
	}
	maps.Copy(topLevel, overrides)
	if err := cmp.Or(checkKeys(topLevel), p.readSweepKeys(topLevel)); err != nil {
		return nil, err
	}
	r.catalog = newCatalog(source.Directory, source.Problems, problemOverrides)
	if err := cmp.Or(r.readBlocks(ctx, topLevel, overrides), r.catalog.checkOverridesApplied()); err != nil {
		return nil, err
	}
	p.Problems = r.catalog.problems
	p.noteIgnoredKeys()
	p.noteProblems()
	if source.IsSearchSpace {
		p.Notes, p.ExclusionNotes = removeDuplicates(p.Notes), nil
		return p, nil
	}
	return p, p.countRuns(r.root)
}

// readOverrides separates the overrides of the form problem.KEY. The last one for a key applies.
func readOverrides(assignments []string) (overrides, problemOverrides table, err error) {
	overrides, problemOverrides = table{}, table{}
	for _, assignment := range assignments {
		override, err := gridtext.ParseOverride(assignment)
		if err != nil {
			return nil, nil, err
		}
		n := node{value: override.Value, key: override.Key, source: fmt.Sprintf("-set %.200s", redact.MaskText(assignment))}
		if key, ok := strings.CutPrefix(n.key, "problem."); ok {
			problemOverrides[key] = n
		} else if strings.HasPrefix(n.key, optionPrefix) {
			overrides[n.key] = n
		} else {
			overrides[strings.ToLower(n.key)] = n
		}
	}
	return overrides, problemOverrides, nil
}

// readSweepKeys sets Name, Record and Share from those of the keys that topLevel has.
func (p *Plan) readSweepKeys(topLevel table) (err error) {
	if n, ok := topLevel["name"]; ok {
		if p.Name, err = n.readLine(); err != nil {
			return err
		}
		if p.Name == "all" {
			return n.errorf(`a sweep cannot be called "all", which -sweep takes to mean every sweep; choose another name`)
		}
	}
	if n, ok := topLevel["share"]; ok {
		if p.Share, err = n.readBoolean(); err != nil {
			return err
		}
	}
	if n, ok := topLevel["record"]; ok {
		word, err := n.readWord(record.DepthNames)
		p.Record = record.Depth(slices.Index(record.DepthNames, word))
		return err
	}
	return nil
}

func (r *reader) readBlocks(ctx context.Context, topLevel, overrides table) (err error) {
	blockTables := []table{{}}
	if n, ok := topLevel["grid"]; ok {
		if blockTables, err = readList(n, node.readTable); err != nil {
			return err
		}
		if len(blockTables) > maxBlocks {
			return n.errorf("there are %d [[grid]] blocks, over the limit of %d; use lists", len(blockTables), maxBlocks)
		}
	}
	for _, t := range blockTables {
		for _, key := range sweepKeys {
			if n, ok := t[key]; ok {
				return n.errorf("%s holds for the whole sweep; move it above the first [[grid]]", key)
			}
		}
		if err := checkKeys(t); err != nil {
			return err
		}
		keys := maps.Clone(topLevel)
		maps.Copy(keys, t)
		maps.Copy(keys, overrides)
		if err := r.readBlock(ctx, keys); err != nil {
			return err
		}
	}
	return nil
}
