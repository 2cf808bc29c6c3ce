package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strings"

	"github.com/parquet-go/parquet-go/format"
)

// A Type is the physical type of a column.
type Type = format.Type

// The supported types. String is UTF-8 text.
const (
	Int64  = format.Int64
	Double = format.Double
	String = format.ByteArray
)

// A Column buffers the values of one nullable column of a row group. Within a row group, its
// values must come either all from AppendRepeated, or all from AppendInt64 and AppendDouble.
type Column struct {
	Name string
	Type Type

	nullCount  int
	rowCount   int
	levels     runLengths // 1 for a value, 0 for NULL
	values     []byte     // PLAIN: every value, or only the distinct ones if there is a dictionary
	dictionary map[any]int
	indexes    runLengths // into the dictionary
	last       any        // the value of the last index
}

// AppendInt64 appends a value to an Int64 column.
func (c *Column) AppendInt64(value int64) {
	c.appendLevel(1, 1)
	c.values = binary.LittleEndian.AppendUint64(c.values, uint64(value))
}

// AppendDouble appends a value, which may be NaN, to a Double column, or NULL if isPresent is false.
func (c *Column) AppendDouble(value float64, isPresent bool) {
	if isPresent {
		c.AppendInt64(int64(math.Float64bits(value)))
	} else {
		c.appendLevel(0, 1)
	}
}

// AppendRepeated appends count copies of nil, an int64, a float64 or a string, in time that does not
// depend on count. It returns an error if the column's Type cannot hold the value.
func (c *Column) AppendRepeated(value any, count int) error {
	if value == nil {
		c.appendLevel(0, count)
		return nil
	}
	c.appendLevel(1, count)
	if value == c.last && value != 0.0 { // -0 equals 0
		c.indexes[len(c.indexes)-1].count += count
		return nil
	}
	key := value
	if number, ok := value.(float64); ok && (number == 0 || math.IsNaN(number)) {
		key = math.Float64bits(number)
	}
	index, found := c.dictionary[key]
	if !found {
		if err := c.appendPlain(value); err != nil {
			return err
		}
		if c.dictionary == nil {
			c.dictionary = map[any]int{}
		}
		index = len(c.dictionary)
		c.dictionary[key] = index
	}
	c.last = value
	c.indexes.appendRun(index, count)
	return nil
}

func (c *Column) appendPlain(value any) error {
	text, isText := value.(string)
	integer, isInteger := value.(int64)
	number, isFloat := value.(float64)
	switch {
	case c.Type == String && isText:
		text = strings.ToValidUTF8(text, "\uFFFD")
		c.values = append(binary.LittleEndian.AppendUint32(c.values, uint32(len(text))), text...)
	case c.Type == Int64 && isInteger:
		c.values = binary.LittleEndian.AppendUint64(c.values, uint64(integer))
	case c.Type == Double && isInteger:
		return c.appendPlain(float64(integer))
	case c.Type == Double && isFloat:
		c.values = binary.LittleEndian.AppendUint64(c.values, math.Float64bits(number))
	default:
		return fmt.Errorf("column %s has type %v, which cannot hold the value %#v", c.Name, c.Type, value)
	}
	return nil
}

func (c *Column) appendLevel(level, count int) {
	c.rowCount += count
	c.nullCount += (1 - level) * count
	c.levels.appendRun(level, count)
}

// GetBufferedSize returns the approximate memory, in bytes, of the buffered values.
func (c *Column) GetBufferedSize() int {
	return len(c.values) + 16*(len(c.levels)+len(c.indexes)) + 48*len(c.dictionary)
}

// appendDataPage appends the body of a version 1 data page, and returns its encoding.
func (c *Column) appendDataPage(dst []byte) ([]byte, format.Encoding) {
	levels := c.levels.appendEncoded(nil, 1)
	dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(levels))), levels...)
	if len(c.dictionary) == 0 {
		return append(dst, c.values...), format.Plain
	}
	bitWidth := bits.Len(uint(len(c.dictionary)))
	return c.indexes.appendEncoded(append(dst, byte(bitWidth)), bitWidth), format.RLEDictionary
}

func (c *Column) resetBuffers() {
	clear(c.dictionary)
	c.nullCount = 0
	c.rowCount, c.levels, c.values, c.indexes, c.last = 0, c.levels[:0], c.values[:0], c.indexes[:0], nil
}

// runLengths is a run-length encoded sequence of small integers.
type runLengths []struct{ value, count int }

func (r *runLengths) appendRun(value, count int) {
	if last := len(*r) - 1; last >= 0 && (*r)[last].value == value {
		(*r)[last].count += count
	} else {
		*r = append(*r, struct{ value, count int }{value, count})
	}
}

// appendEncoded appends the RLE/bit-packing hybrid encoding, using only RLE runs.
func (r runLengths) appendEncoded(dst []byte, bitWidth int) []byte {
	for _, run := range r {
		dst = binary.AppendUvarint(dst, uint64(run.count)<<1)
		for shift := 0; shift < bitWidth; shift += 8 {
			dst = append(dst, byte(run.value>>shift))
		}
	}
	return dst
}
