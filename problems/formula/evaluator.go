package formula

import "sync"

// programs compiles what evaluators need, each part once and on first use.
type programs struct {
	value, gradient, product, residuals, jacobian func() *program
	hessian                                       func() *program // nil if it would be too large
}

func newPrograms(base *graph, dim int, f term, residuals []term) programs {
	// growth estimates the size of the derived graph, as a multiple of the formula's.
	compileLazily := func(inputs, growth int, derive func(g *graph) []term) func() *program {
		return sync.OnceValue(func() *program {
			g := base.cloneGraph(growth)
			return compileProgram(g, derive(g), inputs)
		})
	}
	gradient := func(g *graph) []term { return g.buildGradients([]term{f}, dim, newNumber(1)) }
	p := programs{
		value:     compileLazily(dim, 0, func(*graph) []term { return []term{f} }),
		residuals: compileLazily(dim, 0, func(*graph) []term { return residuals }),
		gradient:  compileLazily(dim, 2, gradient),
		jacobian:  compileLazily(dim, 2, func(g *graph) []term { return g.buildGradients(residuals, dim, newNumber(1)) }),
		product: compileLazily(2*dim, 5, func(g *graph) []term {
			return g.buildTangents(gradient(g), func(i int) term { return g.appendNode(node{op: opInput, a: ref(dim + i)}) })
		}),
	}
	const maxHessianWork = 1 << 20
	if dim*(dim+len(base.nodes)) <= maxHessianWork {
		p.hessian = compileLazily(dim, 5, func(g *graph) []term { return g.buildHessian(gradient(g)) })
	}
	return p
}

// A machine runs a program on every row of the data, or once if there is none.
type machine interface {
	computeValue(x []float64) float64 // the first output, summed over the rows
	sumOutputs(dst, x, v []float64)   // every output, summed over the rows
	computeRows(dst, x []float64)     // every output, row by row
	takeAbsorbedCount() int
}

// An Evaluator computes a Model and its exact derivatives, for one goroutine. Each method
// allocates on its first call only. Matrices are dense and row-major.
type Evaluator struct {
	model        *Model
	unit         []float64
	limits       [2]limitFinder  // of the gradient and the Jacobian
	loopMachines [3]*loopMachine // by order
	loopValue    [1]float64

	value, gradient, hessian, product, residuals, jacobian machine
}

// NewEvaluator returns an Evaluator of m.
func (m *Model) NewEvaluator() *Evaluator { return &Evaluator{model: m} }

func (e *Evaluator) getMachine(m *machine, p func() *program) machine {
	if *m == nil {
		*m = e.model.newMachine(p())
	}
	return *m
}

func (m *Model) newMachine(p *program) machine {
	if m.data == nil {
		return newScalarMachine(p)
	}
	return newBlockMachine(p, m.data, len(m.data[0]))
}

// evaluateLoops reports whether the vectorized formula, if there is one, set dst.
func (e *Evaluator) evaluateLoops(order int, dst, x, v []float64) bool {
	if e.model.loops == nil {
		return false
	}
	if e.loopMachines[order] == nil {
		e.loopMachines[order] = newLoopMachine(compileLoops(e.model.loops, order))
	}
	return e.loopMachines[order].evaluate(dst, x, v)
}

// computeDerivatives calls compute, and corrects its result if m met 0 × ∞ as often as there are rows.
// Fewer cases come from zeros in the data, for which 0 is exact.
func (e *Evaluator) computeDerivatives(m machine, limits *limitFinder, compute func(dst, x []float64), dst, x []float64) {
	compute(dst, x)
	if count := m.takeAbsorbedCount(); count > 0 && (e.model.data == nil || count >= len(e.model.data[0])) {
		limits.correctDerivatives(dst, x, compute)
		m.takeAbsorbedCount()
	}
}

// Value returns f(x).
func (e *Evaluator) Value(x []float64) float64 {
	if e.evaluateLoops(0, e.loopValue[:], x, nil) {
		return e.loopValue[0]
	}
	return e.getMachine(&e.value, e.model.programs.value).computeValue(x)
}

// Gradient sets g to the gradient at x.
func (e *Evaluator) Gradient(g, x []float64) {
	if !e.evaluateLoops(1, g, x, nil) {
		m := e.getMachine(&e.gradient, e.model.programs.gradient)
		e.computeDerivatives(m, &e.limits[0], func(g, x []float64) { m.sumOutputs(g, x, nil) }, g, x)
	}
}

// HessianProduct sets dst to the Hessian at x times v.
func (e *Evaluator) HessianProduct(dst, x, v []float64) {
	if !e.evaluateLoops(2, dst, x, v) {
		e.getMachine(&e.product, e.model.programs.product).sumOutputs(dst, x, v)
	}
}

// Hessian sets h to the Hessian at x.
func (e *Evaluator) Hessian(h, x []float64) {
	if p := e.model.programs.hessian; p != nil {
		e.getMachine(&e.hessian, p).sumOutputs(h, x, nil)
		return
	}
	n := len(x)
	if e.unit == nil {
		e.unit = make([]float64, n)
	}
	for i := range n {
		e.unit[i] = 1
		e.HessianProduct(h[i*n:][:n], x, e.unit)
		e.unit[i] = 0
		for j := range i {
			h[j*n+i] = h[i*n+j]
		}
	}
}

// Residuals sets r to the residuals at x, for a fit or a system.
func (e *Evaluator) Residuals(r, x []float64) {
	e.getMachine(&e.residuals, e.model.programs.residuals).computeRows(r, x)
}

// Jacobian sets j to the derivatives of the residuals at x, a row for each.
func (e *Evaluator) Jacobian(j, x []float64) {
	m := e.getMachine(&e.jacobian, e.model.programs.jacobian)
	e.computeDerivatives(m, &e.limits[1], m.computeRows, j, x)
}
