package grid

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/record"
)

// noteIgnoredKeys notes each key that no run uses, and each that only some solvers have.
func (p *Plan) noteIgnoredKeys() {
	type keyLocation struct{ key, location string }
	var locations []keyLocation
	isUsed, lackingSolvers := map[keyLocation]bool{}, map[keyLocation][]string{}
	for _, b := range p.blocks {
		for _, key := range slices.Sorted(maps.Keys(b.keys)) {
			var hasKey func(*solverInstance) bool
			usesKey := func(branch *branch) bool { return hasKey(branch.solver) }
			if i := slices.Index(record.ParameterKeys[:], key); i >= 0 {
				hasKey = func(s *solverInstance) bool { return s.findParameter(record.ParameterID(i)) != nil }
				usesKey = func(branch *branch) bool { return branch.axes[i] != nil || slices.Contains(b.values[i], unsetValue) }
			} else if key == "options" || strings.HasPrefix(key, optionPrefix) {
				hasKey = func(s *solverInstance) bool { return s.definition.IsProgram() }
			} else {
				continue
			}
			l := keyLocation{key, b.keys[key].formatLocation()}
			locations, isUsed[l] = append(locations, l), isUsed[l] || slices.ContainsFunc(b.branches, usesKey)
			for _, solver := range b.solvers {
				if !hasKey(solver) {
					lackingSolvers[l] = append(lackingSolvers[l], solver.GetName())
				}
			}
		}
	}
	for _, l := range removeDuplicates(locations) {
		if names := removeDuplicates(lackingSolvers[l]); len(names) > 0 {
			p.notef("solver %s has no %s (%s), so its runs ignore it", strings.Join(names, " or "), l.key, l.location)
		} else if !isUsed[l] {
			p.notef("%s is not used by any run that it applies to (%s), so it is ignored", l.key, l.location)
		}
	}
}

func (p *Plan) noteProblems() {
	for _, problem := range p.Problems {
		p.Notes = append(p.Notes, problem.Notes...)
		hasOwnStart := slices.Contains([]string{"", "builtin", "quadratic", "logistic", "script"}, problem.spec.Kind)
		if !hasOwnStart && slices.ContainsFunc(problem.segments, func(s *segment) bool { return s.block.starts.usesStandard }) {
			p.notef("the standard start of %s has every variable at %v; initial_points sets others", problem.Name, problem.Start[0])
		}
	}
}

func (p *Plan) notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}
