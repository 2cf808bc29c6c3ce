package grid

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/stepsweep/stepsweep/backend"
	"github.com/stepsweep/stepsweep/experiment/executor"
	"github.com/stepsweep/stepsweep/record"
)

// A Space is a block of a grid, seen as a search space over settings and a set of problem instances.
type Space struct {
	Axes          []SpaceAxis // the keys that have several values
	Solvers       []backend.Solver
	InstanceCount int

	block *block
	depth record.Depth
}

// A SpaceAxis is a key with its values. The key is "solver", a parameter, or "options.NAME", whose
// values are JSON text in Value.Word.
type SpaceAxis struct {
	Key    string
	Values []record.Value
}

// An Instance is a problem with a start.
type Instance struct {
	Problem *Problem
	Start   *record.Start
	Origin  *record.Start // the start of the grid that a held-out start perturbs, or nil
}

// ListSpaces returns the space of each block.
func (p *Plan) ListSpaces() (spaces []*Space) {
	for _, b := range p.blocks {
		s := &Space{block: b, depth: p.Record, InstanceCount: int(b.countStarts())}
		for _, solver := range b.solvers {
			s.Solvers = append(s.Solvers, solver.Solver)
		}
		for _, key := range b.listKeys() {
			if values := s.ListValues(key); len(values) > 1 {
				s.Axes = append(s.Axes, SpaceAxis{key, values})
			}
		}
		spaces = append(spaces, s)
	}
	return spaces
}

// listKeys returns every key that a setting of the block may have.
func (b *block) listKeys() []string {
	keys := append([]string{"solver"}, record.ParameterKeys[:]...)
	for _, name := range slices.Sorted(maps.Keys(b.options)) {
		keys = append(keys, optionPrefix+name)
	}
	return keys
}

// listValues returns the values that the grid gives to a key of listKeys, or nil.
func (b *block) listValues(key string) (values []record.Value) {
	if name, ok := strings.CutPrefix(key, optionPrefix); ok {
		return b.options[name]
	}
	if id := slices.Index(record.ParameterKeys[:], key); id >= 0 {
		return b.values[id]
	}
	if key == "solver" && b.keys[key].value != nil {
		for _, solver := range b.solvers {
			values = append(values, record.Value{Word: solver.GetName()})
		}
	}
	return values
}

// ListValues returns the values that the grid gives to a key, or nil if it does not set the key.
func (s *Space) ListValues(key string) []record.Value { return s.block.listValues(key) }

// HasKey reports whether the grid sets a key.
func (s *Space) HasKey(key string) bool { return s.ListValues(key) != nil }

// BuildSetting returns the setting with the given values. Any other key has its value in the grid
// if that is the only one, and otherwise its default; the default solver is the first. Keys that
// the setting does not use are dropped. A conflict or an invalid value is an error.
func (s *Space) BuildSetting(values map[string]record.Value) (*record.Setting, error) {
	axes := settingAxes{solvers: s.block.solvers[:1], script: s.block.script, options: map[string][]record.Value{}}
	for id, axis := range s.block.values {
		if len(axis) == 1 {
			axes.values[id] = axis
		}
	}
	for name, axis := range s.block.options {
		if len(axis) == 1 {
			axes.options[name] = axis
		}
	}
	for key, value := range values {
		if name, ok := strings.CutPrefix(key, optionPrefix); ok {
			axes.options[name] = []record.Value{value}
		} else if id := slices.Index(record.ParameterKeys[:], key); id >= 0 {
			axes.values[id] = []record.Value{value}
		} else if solver := s.findSolver(value.Word); key == "solver" && solver != nil {
			axes.solvers = []*solverInstance{solver}
		} else {
			return nil, fmt.Errorf("the grid has no %s = %v", key, value)
		}
	}
	return axes.buildSetting()
}

func (s *Space) findSolver(name string) *solverInstance {
	for _, solver := range s.block.solvers {
		if solver.GetName() == name {
			return solver
		}
	}
	return nil
}

// NewJob returns the job of a setting from BuildSetting. It fails if the setting cannot run on the problem.
func (s *Space) NewJob(instance Instance, setting *record.Setting) (*executor.Job, error) {
	solver := s.findSolver(setting.Solver).Solver
	if _, err := solver.CheckProblem(setting, instance.Problem.Problem); err != nil {
		return nil, err
	}
	return &executor.Job{Start: instance.Start, Setting: setting, Depth: s.depth, Problem: instance.Problem.Problem, Solver: solver}, nil
}

// GetInstance returns the instance with an index below InstanceCount. The starts of a problem are adjacent.
func (s *Space) GetInstance(index int) Instance {
	for _, segment := range s.block.segments {
		if index < segment.starts.count {
			return segment.getInstance(index)
		}
		index -= segment.starts.count
	}
	panic("grid: instance index out of range")
}

// ListFirstInstances returns the first instance of each problem.
func (s *Space) ListFirstInstances() (instances []Instance) {
	for _, segment := range s.block.segments {
		instances = append(instances, segment.getInstance(0))
	}
	return instances
}

func (s *segment) getInstance(index int) Instance {
	return Instance{Problem: s.problem, Start: record.NewStart(s.problem.Row, s.starts.getPoint(index))}
}

// ListHeldOutInstances returns count instances with new starts, taking the problems in turn. Starts
// are drawn from the box of a random or lattice rule. Under any other rule, each coordinate of a
// start of the grid moves by up to 20% of its magnitude, or by up to 0.2 if it is zero. All stay
// within the problem's bounds.
func (s *Space) ListHeldOutInstances(count int, seed uint64) []Instance {
	const perturbation = 0.2
	random := rand.New(rand.NewPCG(xxh3.HashSeed(binary.LittleEndian.AppendUint64(nil, seed), 1), seed))
	segments := s.block.segments
	stride := int(findStride(int64(len(segments))))
	instances := make([]Instance, count)
	for i := range instances {
		segment := segments[i*stride%len(segments)]
		problem := segment.problem
		origin := segment.getInstance(random.IntN(segment.starts.count)).Start
		point := slices.Clone(origin.Point)
		for j, x := range point {
			radius := perturbation * math.Abs(x)
			if x == 0 {
				radius = perturbation
			}
			low, high := x-radius, x+radius
			if box := s.block.starts.box; box != nil {
				low, high = box.getBounds(j)
			}
			if point[j] = low + float64((high-low)*random.Float64()); problem.Lower != nil {
				point[j] = min(max(point[j], problem.Lower[j]), problem.Upper[j])
			}
		}
		if instances[i] = (Instance{Problem: problem, Start: record.NewStart(problem.Row, point)}); s.block.starts.box == nil {
			instances[i].Origin = origin
		}
	}
	return instances
}
