package formula

import "math"

// maxSymbols bounds the numbers, names and operators of a formula with its sums expanded.
const maxSymbols = 25_000_000

// An expander expands trees into a graph.
type expander struct {
	*graph
	dim              int   // the length of the vector, if it is given
	loop             *loop // whose body is expanded; nil if all sums are unrolled
	maxSymbols       int
	indices          []term // of the enclosing ranges
	symbolCount      int
	variableCount    int            // so far, unused elements included
	closedReductions map[*tree]term // reductions that use no outer index
}

func (e *expander) expandTree(t *tree) (term, error) {
	e.symbolCount++
	switch t.kind {
	case numberTree:
		return newNumber(t.value), nil
	case indexTree:
		return e.indices[t.depth], nil
	case nameTree:
		if t.symbol.isVariable && e.loop != nil {
			return e.loop.getInput(access{variables, t.symbol.offset, 0}), nil
		} else if t.symbol.isVariable {
			return e.getVariable(t.symbol, 1), nil
		}
		return t.symbol.term, nil
	case elementTree:
		if e.loop != nil {
			return e.loop.getElement(t)
		}
		return e.expandElement(t)
	case reductionTree:
		return e.expandCachedReduction(t)
	}
	result, err := e.expandTree(t.args[0])
	if len(t.args) == 1 {
		return t.combine(e.graph, result, result), err
	}
	for i := 1; i < len(t.args) && err == nil; i++ {
		var next term
		next, err = e.expandTree(t.args[i])
		result = t.combine(e.graph, result, next)
	}
	return result, err
}

// getVariable returns element k of s. Its position among the inputs is assigned later.
func (e *expander) getVariable(s *symbol, k int) term {
	if k > len(s.elements) {
		e.variableCount += k - len(s.elements)
		s.elements = append(s.elements, make([]ref, k-len(s.elements))...)
	}
	if s.elements[k-1] == 0 {
		s.elements[k-1] = e.appendNode(node{op: opInput}).ref
	}
	return term{ref: s.elements[k-1]}
}

func (e *expander) expandElement(t *tree) (term, error) {
	k, err := e.expandInteger(t.args[0], "an index")
	switch name := t.symbol.name; {
	case err != nil:
		return term{}, err
	case k < 1:
		return term{}, t.errorf("%s[%d] is out of range; indices start at 1", name, k)
	case e.dim > 0 && k > e.dim:
		return term{}, t.errorf("%s[%d] is out of range, since dim is %d; shorten the range, as in 1..n-1, or raise dim", name, k, e.dim)
	case e.variableCount+k-len(t.symbol.elements) > maxDim:
		return term{}, t.errorf("%s[%d] exceeds the limit of %d variables", name, k, maxDim)
	}
	return e.getVariable(t.symbol, k), nil
}

// expandInteger expands a tree that must evaluate to an integer.
func (e *expander) expandInteger(t *tree, role string) (int, error) {
	const maxInteger = 1e15
	k, err := e.expandTree(t)
	switch {
	case err != nil:
		return 0, err
	case !k.isNumber():
		return 0, t.errorf("%s must be constant; use numbers, constants and the indices of ranges (n is dim, where dim is given)", role)
	case k.value != math.Trunc(k.value) || math.Abs(k.value) > maxInteger:
		return 0, t.errorf("%s must be an integer up to %g, and this is %g; floor(...) rounds down", role, maxInteger, k.value)
	}
	return int(k.value), nil
}

// expandCachedReduction keeps a formula such as the variance linear, although it has a sum within a sum.
func (e *expander) expandCachedReduction(t *tree) (term, error) {
	if result, ok := e.closedReductions[t]; ok {
		return result, nil
	}
	result, err := e.expandReduction(t)
	if t.isClosed {
		e.closedReductions[t] = result
	}
	return result, err
}

func (e *expander) expandReduction(t *tree) (term, error) {
	from, err := e.expandInteger(t.args[0], "the start of a range")
	if err != nil {
		return term{}, err
	}
	to, err := e.expandInteger(t.args[1], "the end of a range")
	if err != nil {
		return term{}, err
	}
	if to < from && math.IsNaN(t.emptyValue) {
		return term{}, t.errorf("the range %d..%d is empty, so it has no minimum or maximum; its start must not exceed its end", from, to)
	}
	if isSum := t.emptyValue == 0; e.loop != nil && isSum && t.isClosed && to-from+1 >= minLoopLength {
		return e.loop.getSum(t, from, to)
	}
	result, depth := newNumber(t.emptyValue), len(e.indices)
	for i := from; i <= to; i++ {
		before := e.symbolCount
		e.indices = append(e.indices[:depth], newNumber(float64(i)))
		next, err := e.expandTree(t.args[2])
		if err != nil {
			return term{}, err
		}
		if i == from {
			result = next
			continue // the first term may hold sums that later ones reuse
		}
		result = t.combine(e.graph, result, next)
		if float64(e.symbolCount)+float64(e.symbolCount-before)*float64(to-i) > float64(e.maxSymbols) {
			return term{}, t.errorf("when expanded, this exceeds the limit of %d numbers, names and operators; shorten the range, or give the objective as a command", maxSymbols)
		}
	}
	e.indices = e.indices[:depth]
	return result, nil
}
