package experiment

import (
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/problems"
)

// A Function is an objective written in Go. Its funcs are called from several goroutines at once,
// and must not retain x. A panic in one ends that run, with the outcome "error".
type Function struct {
	Name  string
	Start []float64 // the standard start, which also gives the dimension
	Value func(x []float64) float64
	// Gradient fills g. Without it, central differences are used.
	Gradient func(g, x []float64)
	// Hessian fills the n×n matrix h, row by row. Without it, differences of gradients are used.
	Hessian func(h, x []float64)
}

func (f Function) buildProblem(version string) (*problems.Problem, error) {
	isFinite := numeric.IsFiniteVector(f.Start)
	if f.Name == "" || len(f.Start) == 0 || !isFinite || f.Value == nil {
		return nil, input.Errorf("the Function %q needs a Name, a finite Start and a Value", f.Name)
	}
	return &problems.Problem{
		Name:      f.Name,
		Identity:  fmt.Sprintf("go %q %d %t %t", version, len(f.Start), f.Gradient != nil, f.Hessian != nil),
		Dim:       len(f.Start),
		Start:     f.Start,
		Expensive: true,
		External:  true,
		Open:      func() (*problems.Objective, error) { return f.newObjective(), nil },
	}, nil
}

// newObjective passes the funcs a copy of x and zeroed outputs, so that they cannot corrupt a run.
func (f Function) newObjective() *problems.Objective {
	scratch := make([]float64, len(f.Start))
	copyPoint := func(x []float64) []float64 { return append(scratch[:0], x...) }
	wrapFill := func(fill func(dst, x []float64)) func(dst, x []float64) {
		if fill == nil {
			return nil
		}
		return func(dst, x []float64) {
			clear(dst)
			fill(dst, copyPoint(x))
		}
	}
	return &problems.Objective{
		Value:    func(x []float64) float64 { return f.Value(copyPoint(x)) },
		Gradient: wrapFill(f.Gradient),
		Hessian:  wrapFill(f.Hessian),
	}
}

var hashExecutable = sync.OnceValues(func() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := xxh3.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum128().Bytes()), err
})
