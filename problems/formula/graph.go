package formula

import (
	"math"
	"slices"
)

// A graph holds a formula as single operations, each after its operands. Its constructors fold
// constants and share equal operations.
type graph struct {
	nodes []node
	// recent finds equal nodes. A collision only loses some sharing, and a table that stays in
	// the cache keeps the expansion of long sums fast.
	recent [1 << recentBits]ref
}

const recentBits = 12

// A ref is a position in a graph. Position 0 is never used.
type ref int32

type node struct {
	op       opcode
	function uint8 // of opCall
	a, b     ref   // operands; a leaf keeps its number or its bits here
}

type opcode uint8

const (
	opConstant opcode = iota
	opInput           // x, followed by the vector of a Hessian product
	opColumn

	opAdd
	opSubtract
	opMultiply
	opDivide
	opNegate
	opChain // a product in which 0 times infinity or NaN is 0
	opCall

	// Only programs hold these.
	opAddProduct      // c + a*b
	opSubtractProduct // c - a*b
	opAddChain        // c + chain(a, b)
	opSquareDifference
)

func (n node) isLeaf() bool { return n.op <= opColumn }

func (n node) getConstant() float64 {
	return math.Float64frombits(uint64(uint32(n.a))<<32 | uint64(uint32(n.b)))
}

// A term is a node or, if ref is 0, a number. The zero term is the number 0.
type term struct {
	ref   ref
	value float64
}

// An operation builds a term from one or two others.
type operation func(g *graph, a, b term) term

func newNumber(value float64) term { return term{value: value} }

func (t term) isNumber() bool                  { return t.ref == 0 }
func (t term) equalsNumber(value float64) bool { return t.ref == 0 && t.value == value }
func (t term) isFinite() bool                  { return t.ref == 0 && t.value-t.value == 0 }

func newGraph() *graph { return &graph{nodes: make([]node, 1)} }

// cloneGraph returns a copy with room to grow to the given multiple of the size.
func (g *graph) cloneGraph(growth int) *graph {
	return &graph{nodes: slices.Grow(slices.Clip(g.nodes), growth*len(g.nodes)), recent: g.recent}
}

func (g *graph) appendNode(n node) term {
	if len(g.nodes) == cap(g.nodes) {
		g.nodes = slices.Grow(g.nodes, len(g.nodes)) // append's smaller steps would copy five times as much
	}
	g.nodes = append(g.nodes, n)
	return term{ref: ref(len(g.nodes) - 1)}
}

func (g *graph) internNode(n node) term {
	const golden = 0x9e3779b97f4a7c15
	hash := ((uint64(uint32(n.a))<<32|uint64(uint32(n.b)))*golden + uint64(n.op)<<40 + uint64(n.function)<<32) * golden
	slot := &g.recent[hash>>(64-recentBits)]
	if *slot == 0 || g.nodes[*slot] != n {
		*slot = g.appendNode(n).ref
	}
	return term{ref: *slot}
}

// getRef returns the node of t, creating one for a number.
func (g *graph) getRef(t term) ref {
	if !t.isNumber() {
		return t.ref
	}
	bits := math.Float64bits(t.value)
	return g.internNode(node{op: opConstant, a: ref(bits >> 32), b: ref(bits)}).ref
}

func (g *graph) getTerm(r ref) term {
	if n := g.nodes[r]; n.op == opConstant {
		return newNumber(n.getConstant())
	}
	return term{ref: r}
}

// buildOperation adds an operation, or returns folded if both operands are numbers.
func (g *graph) buildOperation(op opcode, a, b term, folded float64) term {
	if a.isNumber() && b.isNumber() {
		return newNumber(folded)
	}
	return g.internNode(node{op: op, a: g.getRef(a), b: g.getRef(b)})
}

// unwrapScaling returns c and u if t is c*u, where c is a number.
func (g *graph) unwrapScaling(t term) (c float64, u term, ok bool) {
	n := g.nodes[t.ref]
	if n.op != opMultiply || g.nodes[n.a].op != opConstant {
		return 0, t, false
	}
	return g.nodes[n.a].getConstant(), term{ref: n.b}, true
}

// unwrapNegation returns u if t is -u.
func (g *graph) unwrapNegation(t term) (u term, ok bool) {
	n := g.nodes[t.ref]
	return term{ref: n.a}, n.op == opNegate
}

func (g *graph) negate(a term) term {
	if u, ok := g.unwrapNegation(a); ok {
		return u
	}
	if c, u, ok := g.unwrapScaling(a); ok {
		return g.multiply(newNumber(-c), u)
	}
	return g.buildOperation(opNegate, a, a, -a.value)
}

func (g *graph) add(a, b term) term {
	switch u, negative := g.unwrapNegation(b); {
	case a.equalsNumber(0):
		return b
	case b.equalsNumber(0):
		return a
	case negative:
		return g.subtract(a, u)
	}
	return g.buildOperation(opAdd, a, b, a.value+b.value)
}

func (g *graph) subtract(a, b term) term {
	if b.equalsNumber(0) {
		return a
	}
	return g.buildOperation(opSubtract, a, b, a.value-b.value)
}

// multiply drops a term whose factor is the number 0, even where that term is NaN.
func (g *graph) multiply(a, b term) term {
	if b.isNumber() && !a.equalsNumber(0) {
		a, b = b, a
	}
	switch {
	case a.equalsNumber(0):
		return a
	case a.equalsNumber(1):
		return b
	case a.equalsNumber(-1):
		return g.negate(b)
	}
	// Merging the factor 2 of a square's derivative does not change the rounding.
	if c, u, ok := g.unwrapScaling(b); ok && c == 2 && a.isNumber() && math.Abs(a.value) < math.MaxFloat64/2 {
		return g.multiply(newNumber(2*a.value), u)
	}
	return g.buildOperation(opMultiply, a, b, a.value*b.value)
}

func (g *graph) divide(a, b term) term {
	if b.equalsNumber(1) {
		return a
	}
	return g.buildOperation(opDivide, a, b, a.value/b.value)
}

// multiplyDerivatives is the product of the chain rule, in which 0 × ∞ is 0. That is exact where the 0
// is constant, as for x^b by b on a row with x = 0; limitFinder corrects the other cases.
func (g *graph) multiplyDerivatives(a, b term) term {
	if a.isFinite() || b.isFinite() {
		return g.multiply(a, b)
	}
	return g.buildOperation(opChain, a, b, a.value*b.value)
}

func (g *graph) square(a term) term {
	if n := g.nodes[a.ref]; n.op == opCall && functions[n.function].name == "abs" {
		a = term{ref: n.a} // |u|² has no kink
	}
	return g.multiply(a, a)
}

func (g *graph) power(a, b term) term {
	const maxMultipliedExponent = 16
	switch k := b.value; {
	case a.equalsNumber(math.E):
		return g.callUnary("exp", b)
	case a.isNumber() || !b.isNumber():
	case k == 0.5:
		return g.callUnary("sqrt", a)
	case k == math.Trunc(k) && math.Abs(k) <= maxMultipliedExponent:
		return g.buildIntegerPower(a, int(k))
	}
	return g.callBinary("pow", a, b)
}

func (g *graph) buildIntegerPower(a term, k int) term {
	switch {
	case k == 0:
		return newNumber(1)
	case k < 0:
		return g.divide(newNumber(1), g.buildIntegerPower(a, -k))
	case k%2 == 0:
		return g.square(g.buildIntegerPower(a, k/2))
	}
	return g.multiply(g.buildIntegerPower(a, k-1), a)
}

func (g *graph) callUnary(name string, a term) term { return g.callBinary(name, a, a) }

func (g *graph) callBinary(name string, a, b term) term {
	id := functionIDs[name]
	if a.isNumber() && b.isNumber() {
		return newNumber(functions[id].evaluate(a.value, b.value))
	}
	return g.internNode(node{op: opCall, function: id, a: g.getRef(a), b: g.getRef(b)})
}
