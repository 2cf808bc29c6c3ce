package formula

import (
	"errors"
	"math"
	"slices"
)

const (
	minLoopLength  = 64   // terms; shorter sums are unrolled
	maxLoopSymbols = 2000 // in the body of one loop
)

// A loop is a sum whose terms differ only in the index i, which enters them as a number or in
// elements x[a*i + b]. Its body is evaluated on blocks of terms at once. A vectorized formula is a
// list of loops, each of which may use the sums of earlier ones; the last has one term, which is f.
type loop struct {
	*expander
	firstIndex float64
	length     int
	body       term
	inputs     []access // of the body's graph
	inputTerms map[access]term
	parent     *vectorizer
}

// An access selects one element of a region for each term of a loop.
type access struct {
	region         region
	offset, stride int
}

// A region is one array of a loopMachine. It is variables or sums, plus either modifier or both.
type region int

const (
	variables region = 0
	sums      region = 1
	adjoint   region = 2 // the derivative of f by each element
	tangent   region = 4 // the derivative of each element along a direction

	regionCount = 8
)

func (a access) withModifier(modifier region) access {
	a.region |= modifier
	return a
}

type vectorizer struct {
	loops   []*loop
	indexOf map[*tree]int
}

// vectorizeFormula returns the loops of a formula that has been expanded without error, or nil if it
// has no long sum, or a part that neither fits a loop nor is small.
func vectorizeFormula(formula *tree, dim int) []*loop {
	v := &vectorizer{indexOf: map[*tree]int{}}
	if err := v.addLoop(formula, nil, dim, 0, 1); err != nil || len(v.loops) == 1 {
		return nil
	}
	return v.loops
}

// addLoop appends the sum of body. If length > 1, the last of indices is the loop's own.
func (v *vectorizer) addLoop(body *tree, indices []term, dim, firstIndex, length int) (err error) {
	l := &loop{firstIndex: float64(firstIndex), length: length, inputTerms: map[access]term{}, parent: v}
	l.expander = &expander{graph: newGraph(), dim: dim, indices: indices, closedReductions: map[*tree]term{}, loop: l, maxSymbols: maxLoopSymbols}
	if length > 1 {
		indices[len(indices)-1] = l.appendNode(node{op: opColumn})
	}
	l.body, err = l.expandTree(body)
	v.loops = append(v.loops, l)
	return err
}

// getSum returns the value of the closed sum t, which becomes a loop of its own.
func (l *loop) getSum(t *tree, from, to int) (term, error) {
	v := l.parent
	if _, ok := v.indexOf[t]; !ok {
		if err := v.addLoop(t.args[2], append(slices.Clone(l.indices), term{}), l.dim, from, to-from+1); err != nil {
			return term{}, err
		}
		v.indexOf[t] = len(v.loops) - 1
	}
	return l.getInput(access{sums, v.indexOf[t], 0}), nil
}

func (l *loop) getInput(a access) term {
	if _, ok := l.inputTerms[a]; !ok {
		l.inputTerms[a] = l.appendNode(node{op: opInput, a: ref(len(l.inputs))})
		l.inputs = append(l.inputs, a)
	}
	return l.inputTerms[a]
}

func (l *loop) getElement(t *tree) (term, error) {
	index, err := l.expandTree(t.args[0])
	first, stride := l.getAffineForm(index)
	if err != nil || first != math.Trunc(first) || stride != math.Trunc(stride) {
		return term{}, errors.New("the index is not of the form a*i + b")
	}
	return l.getInput(access{variables, t.symbol.offset + int(first) - 1, int(stride)}), nil
}

// getAffineForm returns the value of t in the first term and its increment, or NaN if t is not affine in the index.
func (l *loop) getAffineForm(t term) (first, stride float64) {
	n := l.nodes[t.ref]
	switch {
	case t.isNumber():
		return t.value, 0
	case n.op == opColumn:
		return l.firstIndex, 1
	case n.isLeaf():
		return math.NaN(), math.NaN()
	}
	a, da := l.getAffineForm(l.getTerm(n.a))
	b, db := a, da
	if n.b != n.a {
		b, db = l.getAffineForm(l.getTerm(n.b))
	}
	switch {
	case n.op == opAdd:
		return a + b, da + db
	case n.op == opSubtract:
		return a - b, da - db
	case n.op == opNegate:
		return -a, -da
	case n.op == opMultiply && da == 0:
		return a * b, a * db
	}
	return math.NaN(), math.NaN()
}
