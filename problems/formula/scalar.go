package formula

// A scalarMachine runs a program that has no columns.
type scalarMachine struct {
	program
	zeroAbsorber
	registerFile []float64
}

func newScalarMachine(p *program) *scalarMachine {
	// The padding keeps the registers of different workers out of one cache line.
	const padding = 16
	m := &scalarMachine{program: *p, registerFile: make([]float64, p.registerCount+2*padding)[padding:]}
	for _, c := range p.constants {
		m.registerFile[c.register] = c.value
	}
	return m
}

func (m *scalarMachine) sumOutputs(dst, x, v []float64) {
	copy(m.registerFile[len(x):], v)
	m.computeValue(x)
	for i, output := range m.outputs {
		dst[i] = m.registerFile[output]
	}
}

func (m *scalarMachine) computeRows(dst, x []float64) { m.sumOutputs(dst, x, nil) }

// computeValue runs the program and returns its first output. The float64 conversions forbid fused
// multiply-adds, which would round differently from one processor to the next.
func (m *scalarMachine) computeValue(x []float64) float64 {
	r, code := m.registerFile, m.code
	copy(r, x)
	for i := range code {
		in := &code[i]
		a, b := r[in.a], r[in.b]
		switch in.op {
		case opAdd:
			a += b
		case opSubtract:
			a -= b
		case opMultiply:
			a *= b
		case opDivide:
			a /= b
		case opNegate:
			a = -a
		case opChain:
			a = m.multiplyFactors(a, b)
		case opCall:
			a = functions[in.function].evaluate(a, b)
		case opAddProduct:
			a = r[in.c] + float64(a*b)
		case opSubtractProduct:
			a = r[in.c] - float64(a*b)
		case opAddChain:
			a = r[in.c] + m.multiplyFactors(a, b)
		case opSquareDifference:
			a = (a - b) * (a - b)
		}
		r[in.dst] = a
	}
	return r[m.outputs[0]]
}
