package formula

// buildPartials returns the derivatives of an operation by its two operands. For a square, or an
// operation on one operand, the first holds the whole derivative.
func (g *graph) buildPartials(r ref) (da, db term) {
	n := g.nodes[r]
	a, b, f := g.getTerm(n.a), g.getTerm(n.b), term{ref: r}
	switch n.op {
	case opAdd:
		return newNumber(1), newNumber(1)
	case opSubtract:
		return newNumber(1), newNumber(-1)
	case opNegate:
		return newNumber(-1), term{}
	case opDivide:
		return g.divide(newNumber(1), b), g.negate(g.divide(f, b))
	case opCall:
		switch function := &functions[n.function]; {
		case function.partials != nil:
			return function.partials(g, a, b, f)
		case function.derivative != nil:
			return function.derivative(g, a, f), term{}
		}
		return term{}, term{}
	}
	if n.a == n.b {
		return g.multiply(newNumber(2), a), term{}
	}
	return b, a
}

// buildGradients differentiates each of outputs, times a constant weight, by all dim variables in reverse mode.
// The result has one row for each output.
func (g *graph) buildGradients(outputs []term, dim int, weight term) []term {
	rows := make([]term, len(outputs)*dim)
	adjoints := make([]term, len(g.nodes))
	propagateAdjoint := func(to ref, adjoint, partial term) {
		if g.nodes[to].op != opConstant && g.nodes[to].op != opColumn {
			adjoints[to] = g.add(adjoints[to], g.multiplyDerivatives(adjoint, partial))
		}
	}
	for i, output := range outputs {
		adjoints[output.ref] = weight
		for r := output.ref; r > 0; r-- {
			adjoint := adjoints[r]
			if adjoint.equalsNumber(0) {
				continue
			}
			adjoints[r] = term{}
			if n := g.nodes[r]; n.op == opInput {
				rows[i*dim+int(n.a)] = adjoint
			} else if !n.isLeaf() {
				da, db := g.buildPartials(r)
				propagateAdjoint(n.a, adjoint, da)
				propagateAdjoint(n.b, adjoint, db)
			}
		}
	}
	return rows
}

// buildTangents differentiates outputs along a direction, in forward mode.
func (g *graph) buildTangents(outputs []term, direction func(variable int) term) []term {
	last := ref(0)
	for _, output := range outputs {
		last = max(last, output.ref)
	}
	tangents := make([]term, last+1)
	for r := ref(1); r <= last; r++ {
		if n := g.nodes[r]; n.op == opInput {
			tangents[r] = direction(int(n.a))
		} else if !n.isLeaf() && !(tangents[n.a].equalsNumber(0) && tangents[n.b].equalsNumber(0)) {
			da, db := g.buildPartials(r)
			tangents[r] = g.add(g.multiplyDerivatives(tangents[n.a], da), g.multiplyDerivatives(tangents[n.b], db))
		}
	}
	result := make([]term, len(outputs))
	for i, output := range outputs {
		result[i] = tangents[output.ref]
	}
	return result
}

// buildHessian differentiates a gradient by each variable. It is symmetric to the last bit.
func (g *graph) buildHessian(gradient []term) []term {
	dim := len(gradient)
	h := make([]term, dim*dim)
	for i := range dim {
		row := g.buildTangents(gradient[:i+1], func(variable int) term {
			if variable == i {
				return newNumber(1)
			}
			return term{}
		})
		for j, entry := range row {
			h[i*dim+j], h[j*dim+i] = entry, entry
		}
	}
	return h
}
