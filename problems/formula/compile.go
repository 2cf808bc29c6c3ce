package formula

import "slices"

// A program computes some terms of a graph in a register file, which starts with its inputs.
type program struct {
	code          []instruction
	inputCount    int
	registerCount int
	constants     []registerInitializer[float64]
	columns       []registerInitializer[int]
	outputs       []register
}

type register uint32

type registerInitializer[T any] struct {
	register register
	value    T
}

type instruction struct {
	op           opcode
	function     uint8
	isScaling    bool // it is a product whose first operand is constant
	dependsOnRow bool // it depends on a column
	dst, a, b, c register
}

// A compiler works from the last operation to the first. A node takes a register at its last use
// and frees it where it is computed.
type compiler struct {
	program
	nodes         []node
	useCounts     []uint8    // of each node, counted up to manyUses
	assigned      []register // each node's register, plus 1
	freeRegisters []register
}

const maxUseCount = 3

func compileProgram(g *graph, outputs []term, inputs int) *program {
	refs := make([]ref, len(outputs))
	for i, output := range outputs {
		refs[i] = g.getRef(output)
	}
	c := compiler{nodes: g.nodes, useCounts: make([]uint8, len(g.nodes)), assigned: make([]register, len(g.nodes))}
	c.inputCount, c.registerCount = inputs, inputs
	c.code = make([]instruction, 0, c.countUses(refs))
	c.outputs = make([]register, len(refs))
	for i, r := range refs {
		c.outputs[i] = c.assignRegister(r)
	}
	perRow := g.findRowDependence()
	for r, n := range slices.Backward(c.nodes) {
		if c.assigned[r] == 0 || n.isLeaf() {
			continue
		}
		dst := c.assigned[r] - 1
		c.freeRegisters = append(c.freeRegisters, dst)
		op, a, b, addend := c.fuseOperand(n)
		c.code = append(c.code, instruction{op, n.function, op == opMultiply && c.nodes[a].op == opConstant, perRow[r], dst, c.assignRegister(a), c.assignRegister(b), c.assignRegister(addend)})
	}
	slices.Reverse(c.code)
	return new(c.program)
}

// findRowDependence reports which nodes depend on a column.
func (g *graph) findRowDependence() []bool {
	depends := make([]bool, len(g.nodes))
	for r, n := range g.nodes {
		depends[r] = n.op == opColumn || !n.isLeaf() && (depends[n.a] || depends[n.b])
	}
	return depends
}

// countUses returns how many operations the outputs need.
func (c *compiler) countUses(outputs []ref) (operations int) {
	for _, r := range outputs {
		c.useCounts[r] = maxUseCount
	}
	for r, n := range slices.Backward(c.nodes) {
		if c.useCounts[r] > 0 && !n.isLeaf() {
			c.useCounts[n.a] = min(c.useCounts[n.a]+1, maxUseCount)
			c.useCounts[n.b] = min(c.useCounts[n.b]+1, maxUseCount)
			operations++
		}
	}
	return operations
}

// fuseOperand merges into n an operand that nothing else needs. Fused operations round as the separate
// ones would.
func (c *compiler) fuseOperand(n node) (op opcode, a, b, addend ref) {
	left, right := c.nodes[n.a], c.nodes[n.b]
	isSingleUse := func(r ref, op opcode) bool { return c.useCounts[r] == 1 && c.nodes[r].op == op }
	switch {
	case n.op == opAdd && isSingleUse(n.a, opMultiply):
		return opAddProduct, left.a, left.b, n.b
	case n.op == opAdd && isSingleUse(n.b, opMultiply):
		return opAddProduct, right.a, right.b, n.a
	case n.op == opAdd && isSingleUse(n.b, opChain):
		return opAddChain, right.a, right.b, n.a
	case n.op == opSubtract && isSingleUse(n.b, opMultiply):
		return opSubtractProduct, right.a, right.b, n.a
	case n.op == opMultiply && n.a == n.b && c.useCounts[n.a] == 2 && left.op == opSubtract:
		return opSquareDifference, left.a, left.b, left.a
	}
	return n.op, n.a, n.b, n.a
}

func (c *compiler) assignRegister(r ref) register {
	n := c.nodes[r]
	switch {
	case n.op == opInput:
		return register(n.a)
	case c.assigned[r] > 0:
		return c.assigned[r] - 1
	}
	chosen := register(c.registerCount)
	if last := len(c.freeRegisters) - 1; last >= 0 && !n.isLeaf() {
		chosen, c.freeRegisters = c.freeRegisters[last], c.freeRegisters[:last]
	} else {
		c.registerCount++
	}
	switch n.op {
	case opConstant:
		c.constants = append(c.constants, registerInitializer[float64]{chosen, n.getConstant()})
	case opColumn:
		c.columns = append(c.columns, registerInitializer[int]{chosen, int(n.a)})
	}
	c.assigned[r] = chosen + 1
	return chosen
}
