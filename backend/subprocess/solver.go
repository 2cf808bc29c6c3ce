// Package subprocess runs a solver in another process, and evaluates the objective for it.
package subprocess

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/stepsweep/stepsweep/backend/external"
	"github.com/stepsweep/stepsweep/backend/protocol"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/problems/program"
	"github.com/stepsweep/stepsweep/problems/wire"
	"github.com/stepsweep/stepsweep/record"
)

// Options specifies a Solver.
type Options struct {
	Name      string   // a solver of package external, or the name of Command
	Python    string   // the interpreter, if there is no Command; "python3" by default
	Command   []string // a user's program that implements the solver protocol
	Directory string   // the working directory
}

// A Solver keeps one process for each concurrent run. It implements backend.Solver.
type Solver struct {
	name      string
	command   *program.Command
	isCommand bool

	mutex      sync.Mutex
	idle       []*worker
	hasReplied bool  // some process has, so the program starts and flushes its output
	startError error // the program does not, so no further process is started
}

// NewSolver returns a Solver. It starts no process yet.
func NewSolver(options Options) *Solver {
	directory, _ := filepath.Abs(options.Directory) // a failure shows when the process starts
	s := &Solver{name: options.Name, isCommand: len(options.Command) > 0}
	s.command = &program.Command{Args: options.Command, Dir: directory}
	if !s.isCommand {
		s.command.Args = []string{cmp.Or(options.Python, "python3"), "-m", "stepsweep", options.Name}
	}
	return s
}

// GetName implements backend.Solver.
func (s *Solver) GetName() string { return s.name }

// GetVersion returns the version of the Python package, or a digest of a command's files.
func (s *Solver) GetVersion(ctx context.Context) (string, error) {
	if s.isCommand {
		fingerprint, err := s.command.ComputeFingerprint(nil)
		revision := s.command.ComputeRevision()
		if err == nil && revision == program.UnknownRevision {
			_, err = s.acquireWorker(ctx) // which explains why the executable is missing
		}
		return fmt.Sprintf("%.6x", sha256.Sum256([]byte(fingerprint+revision))), err
	}
	w, err := s.acquireWorker(ctx)
	if err != nil {
		return "", err
	}
	s.releaseWorker(w)
	return w.version, nil
}

// ListParameters implements backend.Solver.
func (s *Solver) ListParameters() []record.Parameter {
	generic := protocol.ListGenericParameters()
	if s.isCommand {
		return append(slices.Clip(generic), external.NewGradientParameter())
	}
	parameters := external.ListParameters(s.name)
	for _, parameter := range generic {
		if parameter.ID == record.ParameterMaxEvals || parameter.ID == record.ParameterTimeout {
			parameters = append(parameters, parameter)
		}
	}
	return parameters
}

// FindConflict implements backend.Solver. What c1 and c2 mean to a command is unknown.
func (s *Solver) FindConflict(setting *record.Setting) string {
	if c2 := setting.GetNumber(record.ParameterC2); !s.isCommand && c2 > 0 && setting.GetNumber(record.ParameterC1) >= c2 {
		return "c1 ≥ c2"
	}
	return ""
}

// CheckProblem implements backend.Solver.
func (s *Solver) CheckProblem(setting *record.Setting, problem *problems.Problem) (byteCount int64, err error) {
	traits, dim := external.GetTraits(setting), int64(problem.Dim)
	byteCount = 8 * dim * (32 + 2*int64(setting.GetNumber(record.ParameterMemory)))
	if traits.HasDenseMatrix {
		byteCount += 6 * 8 * dim * dim
	}
	method := setting.GetWord(record.ParameterMethod)
	switch {
	case problem.Dim > wire.MaxDim:
		err = fmt.Errorf("solver %q supports at most %d variables", s.name, wire.MaxDim)
	case problem.Lower != nil && !traits.SupportsBounds:
		err = errors.New(`it has bounds, which need solver = "scipy" with a method such as "lbfgs" or "slsqp"`)
	case traits.NeedsMatrix && dim*dim > wire.MaxDim:
		err = fmt.Errorf("method %q needs a dense Hessian, which is limited to %d entries", method, wire.MaxDim)
	}
	return byteCount, err
}

// Close implements backend.Solver.
func (s *Solver) Close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var closing sync.WaitGroup
	for _, w := range s.idle {
		closing.Go(w.process.Close)
	}
	closing.Wait()
	s.idle = nil
}
