package figure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/suggest"
	"github.com/stepsweep/stepsweep/store"
)

// A Kind is a type of plot.
type Kind struct {
	Name      string
	Summary   string
	Options   []string   // the flags that apply to it, besides those that select runs
	SweepKind store.Kind // the kind of sweep that it requires; empty for any
	load      func(context.Context, *Source) (*Figure, error)
}

// Kinds lists every plot, in the order of a report.
var Kinds = []Kind{
	{Name: "rejection", Summary: "rejection rate over two parameters, with the band marked", Options: []string{"x", "y", "by", "low", "high"}, load: loadRejection},
	{Name: "convergence", Summary: "f against evaluations", Options: []string{"run", "by"}, load: newHistoryLoader(drawConvergence)},
	{Name: "performance", Summary: "Dolan–Moré performance profiles", Options: []string{"by", "tolerance"}, load: loadPerformance},
	{Name: "data", Summary: "Moré–Wild data profiles", Options: []string{"by", "tolerance"}, load: loadData},
	{Name: "alpha", Summary: "the step length α at each step", Options: []string{"run", "by"}, load: newHistoryLoader(drawAlpha)},
	{Name: "search", Summary: "the trials of one search, with the Armijo line", Options: []string{"run", "step"}, load: loadSearch},
	{Name: "path", Summary: "the path on the contours of a problem in two variables", Options: []string{"run", "by"}, load: loadPath},
	{Name: "starts", Summary: "outcome by start point", load: loadStarts},
	{Name: "pairs", Summary: "evaluations of each run against its pair in another sweep", Options: []string{"baseline"}, load: loadPairs},
	{Name: "budget", Summary: "paired runs of two sweeps solved within a budget", Options: []string{"baseline"}, load: loadBudget},
}

// HasOption reports whether a flag applies to the kind.
func (k Kind) HasOption(name string) bool { return slices.Contains(k.Options, name) }

// ListKindNames lists the names of the kinds.
func ListKindNames() (names []string) {
	for _, k := range Kinds {
		names = append(names, k.Name)
	}
	return names
}

// FindKind returns the kind that has a name, in any letter case.
func FindKind(name string) (Kind, error) {
	if i := slices.Index(ListKindNames(), strings.ToLower(name)); i >= 0 {
		return Kinds[i], nil
	}
	return Kind{}, input.Errorf("unknown kind of plot %q; %s\n%s", name, suggest.FormatHint(name, ListKindNames()), FormatKindList())
}

// FormatKindList lists the kinds, one to a line.
func FormatKindList() string {
	var lines []string
	for _, k := range Kinds {
		lines = append(lines, fmt.Sprintf("  %-12s %s", k.Name, k.Summary))
	}
	return strings.Join(lines, "\n")
}

// Load reads the data of the plot. If the runs have nothing to show, it returns an input error.
func (k Kind) Load(ctx context.Context, s *Source) (*Figure, error) {
	if err := s.validateOptions(ctx); err != nil {
		return nil, err
	}
	f, err := k.load(ctx, s)
	if err != nil {
		return nil, err
	}
	f.Subtitle = cmp.Or(f.Subtitle, s.Subject)
	return f, nil
}
