package formula

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A loopPass runs one program for each term of a loop, and adds each output to its access.
type loopPass struct {
	loop            *loop
	program         *program
	inputs, outputs []access
}

// A loopProgram computes the value (order 0), the gradient (1) or a Hessian product (2) of loops.
type loopProgram struct {
	order, loopCount int
	passes           []loopPass
}

// compileLoops applies reverse mode to the list of loops for a gradient, and forward mode to that
// for a Hessian product.
func compileLoops(loops []*loop, order int) *loopProgram {
	p := &loopProgram{order: order, loopCount: len(loops)}
	addPass := func(l *loop, g *graph, inputs []access, terms []term, outputs []access) {
		if order == 2 {
			inputCount := len(inputs)
			terms = append(terms, g.buildTangents(terms, func(i int) term { return g.appendNode(node{op: opInput, a: ref(inputCount + i)}) })...)
			inputs, outputs = appendModified(inputs, inputs, tangent), appendModified(outputs, outputs, tangent)
			for i := len(terms)/2 - 1; i >= 0; i-- { // the gradient itself is not requested
				if outputs[i].region == variables|adjoint {
					terms, outputs = slices.Delete(terms, i, i+1), slices.Delete(outputs, i, i+1)
				}
			}
		}
		compiled := compileProgram(g, terms, len(inputs))
		for i := range compiled.code {
			compiled.code[i].dependsOnRow = true // since the inputs do
		}
		p.passes = append(p.passes, loopPass{l, compiled, inputs, outputs})
	}
	for i, l := range loops {
		addPass(l, l.cloneGraph(0), l.inputs, []term{l.body}, []access{{sums, i, 0}})
	}
	if order == 0 {
		return p
	}
	weights := make([]float64, len(loops)) // the derivative of f by each sum, or NaN if it is not constant
	weights[len(loops)-1] = 1
	for i, l := range slices.Backward(loops) {
		g := l.cloneGraph(0)
		weight := newNumber(weights[i])
		if math.IsNaN(weights[i]) {
			weight = g.appendNode(node{op: opInput, a: ref(len(l.inputs))})
		}
		terms := g.buildGradients([]term{l.body}, len(l.inputs), weight)
		for k, a := range l.inputs {
			if a.region == sums && terms[k].isNumber() {
				weights[a.offset] += terms[k].value * float64(l.length)
			} else if a.region == sums {
				weights[a.offset] = math.NaN()
			}
		}
		addPass(l, g, append(slices.Clip(l.inputs), access{sums | adjoint, i, 0}), terms, appendModified(nil, l.inputs, adjoint))
	}
	p.removeUnusedSums()
	return p
}

func appendModified(dst, accesses []access, modifier region) []access {
	dst = slices.Clip(dst)
	for _, a := range accesses {
		dst = append(dst, a.withModifier(modifier))
	}
	return dst
}

// removeUnusedSums drops the forward pass of each sum on which the derivatives do not depend.
func (p *loopProgram) removeUnusedSums() {
	isUsed := map[int]bool{}
	for i, pass := range slices.Backward(p.passes) {

		if i < p.loopCount && !isUsed[i] {
			p.passes = slices.Delete(p.passes, i, i+1)
			continue
		}
		for k, a := range pass.inputs {
			r := register(k)
			if a.region&^tangent == sums && (slices.Contains(pass.program.outputs, r) ||
				slices.ContainsFunc(pass.program.code, func(in instruction) bool { return in.a == r || in.b == r || in.c == r })) {
				isUsed[a.offset] = true
			}
		}
	}
}

// A loopMachine runs a loopProgram, for one goroutine.
type loopMachine struct {
	*loopProgram
	regions  [regionCount][]float64
	machines []*blockMachine // one for each pass
}

func newLoopMachine(p *loopProgram) *loopMachine {
	m := &loopMachine{loopProgram: p}
	for r := sums; r < regionCount; r += 2 {
		m.regions[r] = make([]float64, p.loopCount)
	}
	for _, pass := range p.passes {
		var indices []float64
		if len(pass.program.columns) > 0 {
			l := pass.loop
			indices = floats.Span(make([]float64, l.length), l.firstIndex, l.firstIndex+float64(l.length-1))
		}
		m.machines = append(m.machines, newBlockMachine(pass.program, [][]float64{indices}, pass.loop.length))
	}
	return m
}

// evaluate sets dst to the value, the gradient, or the Hessian times v. It reports false if it met
// 0 × ∞ or the result holds NaN: the unrolled formula then decides, as it drops terms with a factor 0.
func (m *loopMachine) evaluate(dst, x, v []float64) bool {
	for r := sums; r < regionCount; r += 2 {
		clear(m.regions[r])
	}
	clear(dst)
	m.regions[variables], m.regions[variables|tangent] = x, v
	m.regions[variables|adjoint], m.regions[variables|adjoint|tangent] = dst, dst // only one is written
	m.regions[sums|adjoint][m.loopCount-1] = 1
	absorbedCount := 0
	for i, pass := range m.passes {
		m.runPass(pass, m.machines[i])
		absorbedCount += m.machines[i].takeAbsorbedCount()
	}
	if m.order == 0 {
		dst[0] = m.regions[sums][m.loopCount-1]
	}
	return absorbedCount == 0 && !math.IsNaN(floats.Sum(dst))
}

func (m *loopMachine) runPass(pass loopPass, machine *blockMachine) {
	for first := 0; first < machine.rowCount; first += machine.width {
		count := min(machine.width, machine.rowCount-first)
		for i, a := range pass.inputs {
			switch source, block := m.regions[a.region], machine.registerFile[i]; {
			case a.stride == 1:
				machine.registerFile[i] = source[a.offset+first:]
			case a.stride != 0 || first == 0:
				for row := range count {
					block[row] = source[a.offset+(first+row)*a.stride]
				}
			}
		}
		machine.runBlock(first)
		for i, a := range pass.outputs {
			switch dst, block := m.regions[a.region], machine.registerFile[pass.program.outputs[i]][:count]; a.stride {
			case 0:
				dst[a.offset] += sumBlock(block)
			case 1:
				floats.Add(dst[a.offset+first:][:count], block)
			default:
				for row, value := range block {
					dst[a.offset+(first+row)*a.stride] += value
				}
			}
		}
	}
}
