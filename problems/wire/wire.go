// Package wire encodes and decodes the messages exchanged with subprocesses.
//
// A message is one line of JSON that starts with "{". In the binary form, the member
// "float64le": {"x": n, "g": n} replaces "x" and "g", whose values follow the line, in that order,
// as little-endian float64.
package wire

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// An Evaluation holds the numeric members of a message. Each may be absent.
type Evaluation struct {
	X Vector `json:"x"`
	F Number `json:"f"`
	G Vector `json:"g"`
}

// AppendMessage appends a message with the members of e that are present, followed by
// otherMembers, which is JSON without the enclosing braces and may be empty.
func AppendMessage(dst []byte, e Evaluation, isBinary bool, otherMembers string) []byte {
	dst = append(dst, '{')
	if e.F.IsSet {
		dst = appendNumber(append(dst, `"f": `...), e.F.Value)
	}
	vectors := [...]Vector{e.X, e.G}
	if isBinary {
		dst = append(appendSeparator(dst), `"float64le": {`...)
	}
	for i, vector := range vectors {
		if vector == nil {
			continue
		}
		dst = fmt.Appendf(appendSeparator(dst), `"%c": `, "xg"[i])
		if isBinary {
			dst = strconv.AppendInt(dst, int64(len(vector)), 10)
			continue
		}
		dst = append(dst, '[')
		for _, value := range vector {
			dst = appendNumber(appendSeparator(dst), value)
		}
		dst = append(dst, ']')
	}
	if isBinary {
		dst = append(dst, '}')
	}
	if otherMembers != "" {
		dst = append(appendSeparator(dst), otherMembers...)
	}
	dst = append(dst, "}\n"...)
	for i := 0; isBinary && i < len(vectors); i++ {
		dst = append(dst, vectors[i].viewBytes()...)
		convertByteOrder(dst[len(dst)-8*len(vectors[i]):])
	}
	return dst
}

// viewBytes returns the memory of v.
func (v Vector) viewBytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(v))), 8*len(v))
}

// convertByteOrder converts float64 values between the machine's byte order and little-endian, in place.
func convertByteOrder(data []byte) {
	for i := 0; cpu.IsBigEndian && i < len(data); i += 8 {
		slices.Reverse(data[i : i+8])
	}
}

func appendSeparator(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '{' || last == '[' {
		return dst
	}
	return append(dst, ", "...)
}

// appendNumber writes non-finite values as Python's json module does.
func appendNumber(dst []byte, value float64) []byte {
	switch {
	case math.IsInf(value, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(value, -1):
		return append(dst, "-Infinity"...)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, value, 'g', -1, 64)
	if !bytes.ContainsAny(dst[start:], ".eN") {
		dst = append(dst, ".0"...) // many parsers would return an integer, and 0 for -0
	}
	return dst
}
