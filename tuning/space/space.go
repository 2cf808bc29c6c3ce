// Package space presents a grid to the search: its axes, or default axes if it has none; a prior
// and a distance for its settings; and its instances.
package space

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/ranking"
	"github.com/stepsweep/stepsweep/experiment/executor"
	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/tuning/search"
)

const (
	// minStartCount is the number of starts to which a grid without axes is extended. A search of
	// the default axes from fewer starts would find a setting that suits only those.
	minStartCount = 10
	// maxComparedStartCount bounds the starts by which two blocks are compared.
	maxComparedStartCount = 1000
)

// A Space holds the settings and instances of a tune. An index vector has one element for the
// [[grid]] block, and one for each of Keys.
type Space struct {
	Keys            []string
	HasDefaultAxes  bool
	HasSeveralGtols bool
	AddedInstances  []Instance // starts beyond the grid's, which the caller may modify

	blocks     []block
	axisSizes  []int
	encoders   []encoder
	variants   []grid.SpaceAxis // the axes of ranking.InstanceKeys
	problems   []grid.Instance  // one instance of each problem
	isRunnable map[[3]record.Value]bool
}

type block struct {
	*grid.Space
	axes map[string][]record.Value
}

// An Instance is a start with one value of each of gtol, noise and repeat.
type Instance struct {
	start   grid.Instance
	variant int
}

// IsPerturbed reports whether the start was made by perturbing one of the grid.
func (i Instance) IsPerturbed() bool { return i.start.Origin != nil }

// ScalePerturbation multiplies the displacement of a perturbed start by factor.
func (i Instance) ScalePerturbation(factor float64) Instance {
	point := slices.Clone(i.start.Origin.Point)
	for j, x := range i.start.Start.Point {
		point[j] += factor * (x - point[j])
	}
	i.start.Start = record.NewStart(i.start.Start.Problem, point)
	return i
}

// findParameter returns record.ParameterCount if key is no parameter.
func findParameter(key string) record.ParameterID {
	if i := slices.Index(record.ParameterKeys[:], key); i >= 0 {
		return record.ParameterID(i)
	}
	return record.ParameterCount
}

// New returns the space of a plan's blocks, which must all have the same instances.
func New(blocks []*grid.Space) (*Space, error) {
	first := blocks[0]
	s := &Space{axisSizes: []int{len(blocks)}, isRunnable: map[[3]record.Value]bool{}, problems: first.ListFirstInstances()}
	for _, key := range ranking.InstanceKeys {
		if values := first.ListValues(key); len(values) > 1 {
			s.variants = append(s.variants, grid.SpaceAxis{Key: key, Values: values})
		}
	}
	s.HasSeveralGtols = len(first.ListValues("gtol")) > 1
	if s.HasDefaultAxes = len(blocks) == 1 && len(first.Axes) == len(s.variants); s.HasDefaultAxes {
		for _, start := range first.ListHeldOutInstances(max(0, minStartCount-first.InstanceCount), 0) {
			s.AddedInstances = append(s.AddedInstances, Instance{start: start})
		}
	}
	allValues := map[string][]record.Value{}
	for _, b := range blocks {
		if !haveSameInstances(first, b) {
			return nil, input.Errorf("the [[grid]] blocks differ in problem, initial_points, gtol, noise or repeat; " +
				"a tune compares all settings on the same instances, so set these keys at the top level")
		}
		axes := map[string][]record.Value{}
		for _, axis := range s.listAxes(b) {
			axes[axis.Key], allValues[axis.Key] = axis.Values, append(allValues[axis.Key], axis.Values...)
		}
		s.blocks = append(s.blocks, block{b, axes})
	}
	defaultSetting, _ := first.BuildSetting(nil)
	for _, key := range slices.SortedFunc(maps.Keys(allValues), compareKeys) {
		size, values, defaultValue := 0, allValues[key], record.Value{}
		for _, b := range s.blocks {
			size = max(size, len(b.axes[key]))
		}
		if id := findParameter(key); id < record.ParameterCount && defaultSetting != nil {
			defaultValue, _ = defaultSetting.GetValue(id)
		}
		s.Keys, s.axisSizes, s.encoders = append(s.Keys, key), append(s.axisSizes, size), append(s.encoders, newEncoder(key, values, defaultValue))
	}
	return s, nil
}

// compareKeys orders solver first, then the parameters as in the runs view, then the options.
func compareKeys(a, b string) int {
	getPosition := func(key string) int {
		if key == "solver" {
			return -1
		}
		return int(findParameter(key))
	}
	return cmp.Or(cmp.Compare(getPosition(a), getPosition(b)), cmp.Compare(a, b))
}

// listAxes also returns the single values of a block of a union, since they may differ by block.
func (s *Space) listAxes(b *grid.Space) (axes []grid.SpaceAxis) {
	if s.HasDefaultAxes {
		return listDefaultAxes(b, s.problems)
	}
	axes = slices.Clone(b.Axes)
	for _, key := range append([]string{"solver"}, record.ParameterKeys[:]...) {
		if values := b.ListValues(key); len(values) == 1 && s.axisSizes[0] > 1 {
			axes = append(axes, grid.SpaceAxis{Key: key, Values: values})
		}
	}
	return slices.DeleteFunc(axes, func(axis grid.SpaceAxis) bool { return slices.Contains(ranking.InstanceKeys, axis.Key) })
}

func haveSameInstances(a, b *grid.Space) bool {
	for _, key := range ranking.InstanceKeys {
		if !slices.Equal(a.ListValues(key), b.ListValues(key)) {
			return false
		}
	}
	if a.InstanceCount != b.InstanceCount {
		return false
	}
	for i := 0; a != b && i < a.InstanceCount; i += a.InstanceCount/maxComparedStartCount + 1 {
		if a.GetInstance(i).Start.Key != b.GetInstance(i).Start.Key {
			return false
		}
	}
	return true
}

// selectValues returns the block and the values of an index vector. Nil indices denote the default:
// the solver's own, except that it takes the first method if the grid excludes the default method.
func (s *Space) selectValues(indices []int) (block, map[string]record.Value) {
	values := map[string]record.Value{}
	if indices == nil {
		b := s.blocks[0]
		if setting, err := b.BuildSetting(nil); err == nil && b.axes["method"] != nil {
			if method, _ := setting.GetValue(record.ParameterMethod); !slices.Contains(b.axes["method"], method) {
				values["method"] = b.axes["method"][0]
			}
		}
		for _, key := range []string{"c2", "c1"} { // a single value of one may conflict with the default of the other
			for _, value := range b.axes[key] {
				if _, err := b.BuildSetting(values); err != nil {
					values[key] = value
				}
			}
		}
		return b, values
	}
	b := s.blocks[indices[0]]
	for i, key := range s.Keys {
		if axis := b.axes[key]; axis != nil {
			values[key] = axis[indices[i+1]*len(axis)/s.axisSizes[i+1]]
		}
	}
	return b, values
}

// BuildSetting returns the setting of an index vector, or the default setting for nil.
func (s *Space) BuildSetting(indices []int) (*record.Setting, error) {
	b, values := s.selectValues(indices)
	return b.BuildSetting(values)
}

// NewJob returns the job of BuildSetting's setting on an instance.
func (s *Space) NewJob(indices []int, instance Instance) (*executor.Job, error) {
	b, values := s.selectValues(indices)
	for _, axis := range s.variants {
		values[axis.Key] = axis.Values[instance.variant%len(axis.Values)]
		instance.variant /= len(axis.Values)
	}
	setting, err := b.BuildSetting(values)
	if err != nil {
		return nil, err
	}
	return b.NewJob(instance.start, setting)
}

func (s *Space) countVariants() int {
	count := 1
	for _, axis := range s.variants {
		count = min(count*len(axis.Values), 1<<30)
	}
	return count
}

// GetInstance returns an instance of the search.
func (s *Space) GetInstance(index int) Instance {
	first, start, variant := s.blocks[0], index/s.countVariants(), index%s.countVariants()
	if start >= first.InstanceCount {
		return Instance{s.AddedInstances[start-first.InstanceCount].start, variant}
	}
	return Instance{first.GetInstance(start), variant}
}

// ListHeldOutInstances returns instances whose starts the search does not use.
func (s *Space) ListHeldOutInstances(count int, seed uint64) (instances []Instance) {
	for i, start := range s.blocks[0].ListHeldOutInstances(count, seed<<1|1) { // AddedInstances have seed 0
		instances = append(instances, Instance{start, i * 7919 % s.countVariants()})
	}
	return instances
}

// BuildSearchSpace returns the space as the search sees it. The grid's own starts precede the added ones.
func (s *Space) BuildSearchSpace() search.Space {
	ownCount := s.blocks[0].InstanceCount * s.countVariants()
	return search.Space{AxisSizes: s.axisSizes, ResolvePoint: s.resolvePoint, InstanceCount: ownCount + len(s.AddedInstances)*s.countVariants(), PriorityCount: ownCount}
}

func (s *Space) resolvePoint(indices []int) (search.Point, bool) {
	b, values := s.selectValues(indices)
	setting, err := b.BuildSetting(values)
	if err != nil || !s.checkProblems(b, setting) {
		return search.Point{}, false
	}
	point := search.Point{Key: setting.Key, Prior: computePrior(*setting)}
	for i := range s.encoders {
		value, isSet := values[s.Keys[i]]
		if id := findParameter(s.Keys[i]); id < record.ParameterCount {
			value, isSet = setting.GetValue(id)
		}
		point.Features = s.encoders[i].appendFeatures(point.Features, value, isSet)
	}
	return point, true
}

// checkProblems reports whether the setting can run on every problem, which depends only on its
// solver, method and memory.
func (s *Space) checkProblems(b block, setting *record.Setting) bool {
	key := [3]record.Value{{Word: setting.Solver}, {Word: setting.GetWord(record.ParameterMethod)}, {Number: setting.GetNumber(record.ParameterMemory)}}
	if _, found := s.isRunnable[key]; !found {
		s.isRunnable[key] = !slices.ContainsFunc(s.problems, func(instance grid.Instance) bool {
			_, err := b.NewJob(instance, setting)
			return err != nil
		})
	}
	return s.isRunnable[key]
}
