package record

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/zeebo/xxh3"
)

// The keys of starts and settings are a hash of their content, after a prefix that sorts in the
// order of a grid's expansion. With a bare hash, each insert would touch a random page of the index.

// ComputeProblemKey returns the key of a problem from the identity of its objective and the name
// that the grid gives it, if any.
func ComputeProblemKey(identity, givenName string) string {
	const keyFormat = 1
	return string(appendHash(nil, fmt.Appendf(nil, "%d %q %q", keyFormat, givenName, identity)))
}

// NewStart returns the start of problem at point, which must not be empty.
func NewStart(problem *Problem, point []float64) *Start {
	key := binary.BigEndian.AppendUint32(append(make([]byte, 0, 24), problem.Key[:4]...), ComputeSortKey(point[0]))
	key = appendHash(key, AppendNumbers(append(make([]byte, 0, 64), problem.Key...), point...))
	return &Start{Key: string(key), Problem: problem, Point: point}
}

// UpdateKey computes Key from the solver, its version, its options and the parameters that are set.
func (s *Setting) UpdateKey() {
	key, content := make([]byte, 0, 96), make([]byte, 0, 512)
	for _, text := range [...]string{s.Solver, s.SolverVersion, s.Options} {
		content = append(append(content, text...), 0)
	}
	for id := range ParameterCount {
		value, isSet := s.GetValue(id)
		if !isSet {
			continue
		}
		content = append(append(content, ParameterKeys[id]...), 0)
		content = AppendNumbers(append(append(content, value.Word...), 0), value.Number)
		if value.Word != "" {
			key = append(key, byte(xxh3.HashString(value.Word)))
		} else {
			sortKey := ComputeSortKey(value.Number)
			key = append(key, byte(sortKey>>24), byte(sortKey>>16), byte(sortKey>>8))
		}
	}
	s.Key = string(appendHash(key, content))
}

// AppendNumbers appends the bits of each number, with −0 written as 0.
func AppendNumbers(buffer []byte, numbers ...float64) []byte {
	for _, x := range numbers {
		buffer = binary.LittleEndian.AppendUint64(buffer, math.Float64bits(x+0))
	}
	return buffer
}

// ComputeSortKey maps x to an integer, monotonically, at the precision of float32.
func ComputeSortKey(x float64) uint32 {
	bits := math.Float32bits(float32(x + 0))
	if x < 0 {
		return ^bits
	}
	return bits | 1<<31
}

func appendHash(key, content []byte) []byte {
	sum := xxh3.Hash128(content).Bytes()
	return append(key, sum[:]...)
}
