// Package logistic evaluates the loss of logistic regression and its derivatives.
package logistic

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/zeebo/xxh3"
)

// Data is rows of features, each with a label of ±1. Once standardised, if at all, it is
// immutable and may be shared.
type Data struct {
	FeatureCount int
	RowCount     int
	EntryCount   int // how many values are stored

	matrix matrix
	signs  []float64
	// shift is subtracted from every row. It centres sparse columns without filling in their zeros.
	shift []float64
}

// NewDenseData returns data that owns the row-major values.
func NewDenseData(values, signs []float64) *Data {
	columns := make([]int32, len(values)/len(signs))
	for j := range columns {
		columns[j] = int32(j)
	}
	return &Data{FeatureCount: len(columns), RowCount: len(signs), EntryCount: len(values), matrix: dense{values, columns}, signs: signs}
}

// NewSparseData returns data that owns CSR arrays: row i has values[starts[i]:starts[i+1]], in increasing column order.
func NewSparseData(features int, starts []int, columns []int32, values, signs []float64) *Data {
	return &Data{FeatureCount: features, RowCount: len(signs), EntryCount: len(values), matrix: sparse{starts, columns, values}, signs: signs}
}

// ComputeDigest identifies the labels and values, and how they are stored, which decides the rounding.
func (d *Data) ComputeDigest() string {
	hash := xxh3.New()
	fmt.Fprintf(hash, "%T %d %d;", d.matrix, d.RowCount, d.FeatureCount)
	var row []byte
	for i, sign := range d.signs {
		row = binary.LittleEndian.AppendUint64(row[:0], math.Float64bits(sign))
		columns, values := d.matrix.getRow(i)
		row = binary.LittleEndian.AppendUint32(row, uint32(len(columns)))
		for k, j := range columns {
			row = binary.LittleEndian.AppendUint32(row, uint32(j))
			row = binary.LittleEndian.AppendUint64(row, math.Float64bits(values[k]+0)) // -0 + 0 is 0
		}
		hash.Write(row)
	}
	return fmt.Sprintf("%x", hash.Sum128().Bytes())
}
