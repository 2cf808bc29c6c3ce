package formula

import "gonum.org/v1/gonum/floats"

// A blockMachine runs a program on many rows of a table at once: each register holds a block of
// rows, so the cost of interpreting is shared among them.
type blockMachine struct {
	program
	zeroAbsorber
	data            [][]float64
	rowCount, width int
	registerFile    [][]float64
}

func newBlockMachine(p *program, data [][]float64, rowCount int) *blockMachine {
	const maxWidth, maxCells = 256, 1 << 20
	m := &blockMachine{program: *p, data: data, rowCount: rowCount, registerFile: make([][]float64, p.registerCount)}
	m.width = max(1, min(m.rowCount, maxWidth, maxCells/p.registerCount))
	cells := make([]float64, p.registerCount*m.width)
	for i := range m.registerFile {
		m.registerFile[i] = cells[i*m.width:][:m.width]
	}
	for _, c := range p.constants {
		fillBlock(m.registerFile[c.register], c.value)
	}
	return m
}

func fillBlock(block []float64, value float64) {
	for i := range block {
		block[i] = value
	}
}

func (m *blockMachine) loadInputs(x, v []float64) {
	for i, value := range x {
		fillBlock(m.registerFile[i], value)
	}
	for i, value := range v {
		fillBlock(m.registerFile[len(x)+i], value)
	}
}

func (m *blockMachine) computeValue(x []float64) float64 {
	var sum [1]float64
	m.sumOutputs(sum[:], x, nil)
	return sum[0]
}

func (m *blockMachine) sumOutputs(dst, x, v []float64) {
	m.loadInputs(x, v)
	clear(dst)
	for first := 0; first < m.rowCount; first += m.width {
		count := m.runBlock(first)
		for i, output := range m.outputs {
			dst[i] += sumBlock(m.registerFile[output][:count])
		}
	}
}

// sumBlock adds in a fixed order. floats.Sum's depends on where the block lies in memory.
func sumBlock(block []float64) float64 {
	var s0, s1, s2, s3 float64
	for ; len(block) >= 4; block = block[4:] {
		s0, s1, s2, s3 = s0+block[0], s1+block[1], s2+block[2], s3+block[3]
	}
	for _, value := range block {
		s0 += value
	}
	return (s0 + s1) + (s2 + s3)
}

func (m *blockMachine) computeRows(dst, x []float64) {
	m.loadInputs(x, nil)
	stride := len(m.outputs)
	for first := 0; first < m.rowCount; first += m.width {
		count := m.runBlock(first)
		for i, output := range m.outputs {
			for row, value := range m.registerFile[output][:count] {
				dst[(first+row)*stride+i] = value
			}
		}
	}
}

// runBlock computes the block that starts at row first, and returns how many rows it has.
func (m *blockMachine) runBlock(first int) int {
	count := min(m.width, m.rowCount-first)
	for _, c := range m.columns {
		m.registerFile[c.register] = m.data[c.value][first:]
	}
	for i := range m.code {
		in := &m.code[i]
		dst := m.registerFile[in.dst][:count]
		if in.dependsOnRow {
			m.applyInstruction(in, dst, m.registerFile[in.a], m.registerFile[in.b], m.registerFile[in.c])
		} else {
			m.applyInstruction(in, dst[:1], m.registerFile[in.a], m.registerFile[in.b], m.registerFile[in.c])
			fillBlock(dst, dst[0])
		}
	}
	return count
}

func (m *blockMachine) applyInstruction(in *instruction, dst, a, b, c []float64) {
	a, b, c = a[:len(dst)], b[:len(dst)], c[:len(dst)]
	switch in.op {
	case opAdd:
		floats.AddTo(dst, a, b)
	case opSubtract:
		floats.SubTo(dst, a, b)
	case opMultiply:
		if in.isScaling {
			floats.ScaleTo(dst, a[0], b)
		} else {
			floats.MulTo(dst, a, b)
		}
	case opDivide:
		floats.DivTo(dst, a, b)
	case opNegate:
		floats.ScaleTo(dst, -1, a)
	case opChain:
		for i := range dst {
			dst[i] = m.multiplyFactors(a[i], b[i])
		}
	case opCall:
		f := &functions[in.function]
		for i := range dst {
			dst[i] = f.evaluate(a[i], b[i])
		}
	case opAddProduct:
		for i := range dst {
			dst[i] = c[i] + float64(a[i]*b[i])
		}
	case opSubtractProduct:
		for i := range dst {
			dst[i] = c[i] - float64(a[i]*b[i])
		}
	case opAddChain:
		for i := range dst {
			dst[i] = c[i] + m.multiplyFactors(a[i], b[i])
		}
	case opSquareDifference:
		for i := range dst {
			dst[i] = (a[i] - b[i]) * (a[i] - b[i])
		}
	}
}
