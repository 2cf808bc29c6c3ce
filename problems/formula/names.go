package formula

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/internal/suggest"
)

// A symbol is one name in a formula: a variable, or something known such as a constant or a column.
type symbol struct {
	name          string
	firstPosition position
	isIndexed     bool
	useCount      int
	baseUseCount  int // uses like e^x

	isVariable bool
	term       term  // if it is known
	elements   []ref // if it is a variable; 0 for those never used
	offset     int   // of its first element in x
}

// symbolTable holds the symbols of one model.
type symbolTable struct {
	byName  map[string]*symbol
	symbols []*symbol // in order of appearance
}

func (n *symbolTable) recordUse(at position, name string, indexed bool) (*symbol, error) {
	s, ok := n.byName[name]
	if !ok {
		s = &symbol{name: name, firstPosition: at, isIndexed: indexed, isVariable: true}
		n.byName[name], n.symbols = s, append(n.symbols, s)
	}
	if s.isIndexed != indexed {
		return nil, at.errorf("%s appears both with and without an index; write %[1]s[i] each time, or rename one", name)
	}
	s.useCount++
	return s, nil
}

func (n *symbolTable) listNames() []string { return slices.Sorted(maps.Keys(n.byName)) }

func (n *symbolTable) listVariables() []*symbol {
	return slices.DeleteFunc(slices.Clone(n.symbols), func(s *symbol) bool { return !s.isVariable })
}

// bindTerm binds s to t.
func (s *symbol) bindTerm(t term, description string) error {
	if s.isIndexed {
		return s.firstPosition.errorf("%s is %s, so it takes no index; remove the index, or rename one of them", s.name, description)
	}
	s.isVariable, s.term = false, t
	return nil
}

// defineConstants applies the constants option, and checks the variables option against it.
func (b *builder) defineConstants() error {
	for _, name := range slices.Sorted(maps.Keys(b.Constants)) {
		s, value := b.byName[name], b.Constants[name]
		if s == nil {
			return fmt.Errorf("the constant %q is not in the formula; remove it or correct its name: %s", name, suggest.FormatHint(name, b.listNames()))
		}
		if !newNumber(value).isFinite() {
			return fmt.Errorf("the constant %q is %v; give a finite number", name, value)
		}
		if err := s.bindTerm(newNumber(value), "a constant"); err != nil {
			return err
		}
	}
	for _, name := range b.Variables {
		switch s := b.byName[name]; {
		case s == nil:
			return fmt.Errorf("variables lists %q, which is not in the formula; remove it or correct its name: %s", name, suggest.FormatHint(name, b.listNames()))
		case !s.isVariable:
			return fmt.Errorf("%q is in both variables and constants; remove it from one", name)
		case b.listed[s]:
			return fmt.Errorf("variables lists %q twice; remove one", name)
		default:
			b.listed[s] = true
		}
	}
	return nil
}

// findUnboundSymbol returns the symbol of that name if no option or column has bound it.
func (b *builder) findUnboundSymbol(name string) *symbol {
	if s := b.byName[name]; s != nil && s.isVariable && !s.isIndexed && !b.listed[s] {
		return s
	}
	return nil
}

// definePresets gives pi, e and n their usual values.
func (b *builder) definePresets() error {
	presets := map[string]float64{"pi": math.Pi, "π": math.Pi, "e": math.E}
	if b.Dim > 0 && slices.ContainsFunc(b.symbols, func(s *symbol) bool { return s.isIndexed }) {
		presets["n"] = float64(b.Dim)
	}
	// In a fit, or after a, b, c and d, an e that is not raised to a power is as likely a coefficient.
	if e := b.findUnboundSymbol("e"); e != nil && len(b.Variables) == 0 && e.baseUseCount < e.useCount && (b.data != nil || b.findUnboundSymbol("d") != nil) {
		return e.firstPosition.errorf("e could be a variable or the number 2.718...; list the variables in variables = [...], or write exp(1)")
	}
	for name, value := range presets {
		if s := b.findUnboundSymbol(name); s != nil {
			s.isVariable, s.term = false, newNumber(value)
		}
	}
	return nil
}

// orderVariables returns the symbols that remain, in the order that they take in x.
func (b *builder) orderVariables() ([]*symbol, error) {
	variables := b.listVariables()
	for _, s := range variables {
		if err := b.checkVariable(s); err != nil {
			return nil, err
		}
	}
	if len(b.Variables) > 0 {
		for i, name := range b.Variables {
			variables[i] = b.byName[name]
		}
		return variables, nil
	}
	keys := map[*symbol]string{}
	for _, s := range variables {
		keys[s] = getNaturalSortKey(s.name)
	}
	slices.SortFunc(variables, func(s, t *symbol) int {
		return cmp.Or(strings.Compare(keys[s], keys[t]), strings.Compare(s.name, t.name))
	})
	return variables, nil
}

func (b *builder) checkVariable(s *symbol) error {
	switch {
	case b.listed[s]:
		return nil
	case len(b.Variables) > 0:
		return s.firstPosition.errorf("%s is not in variables; list it there, or give its value in constants", s.name)
	case isFunction(s.name):
		return s.firstPosition.errorf("%s is a function; write %[1]s(x), or list it in variables", s.name)
	case strings.EqualFold(s.name, "pi"):
		return s.firstPosition.errorf("%s would be a variable; write pi for 3.14159..., or list it in variables", s.name)
	}
	return nil
}

// checkVector checks that, where dim sizes a vector, nothing else is a variable.
func (b *builder) checkVector(variables []*symbol) error {
	i := slices.IndexFunc(variables, func(s *symbol) bool { return s.isIndexed })
	if b.Dim == 0 || i < 0 {
		return nil
	}
	vector := variables[i]
	for _, s := range variables {
		if s != vector {
			return s.firstPosition.errorf("%s has no value, and with dim the only variables are %s[1] to %[2]s[%d]; give it in constants, "+
				"or put constants = { n = %[3]d } in place of dim to make it a variable too", s.name, vector.name, b.Dim)
		}
	}
	vector.elements = make([]ref, b.Dim)
	return nil
}

var digitsPattern = regexp.MustCompile(`[0-9]+`)

// getNaturalSortKey sorts x2 before x10, and ignores letter case.
func getNaturalSortKey(name string) string {
	return digitsPattern.ReplaceAllStringFunc(strings.ToLower(name), func(run string) string { return fmt.Sprintf("%020s", run) })
}
