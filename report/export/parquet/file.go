// Package parquet writes flat tables as Parquet files, with Snappy compression.
//
// It uses parquet-go for the metadata but encodes pages itself, because that library's writer takes
// one value at a time, and most columns of an export repeat one value for all the rows of a run.
package parquet

import (
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/snappy"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const magic = "PAR1"

// A RowGroup is an encoded row group. Its offsets are relative to its own data.
type RowGroup struct {
	data     []byte
	metadata format.RowGroup
}

// EncodeRowGroup encodes and resets columns, which must have equal row counts. Calls on different
// columns may be concurrent.
func EncodeRowGroup(columns []Column) (*RowGroup, error) {
	group := &RowGroup{metadata: format.RowGroup{NumRows: int64(columns[0].rowCount)}}
	var page, compressed []byte
	for i := range columns {
		c, start := &columns[i], int64(len(group.data))
		chunk := format.ColumnMetaData{Type: c.Type, PathInSchema: []string{c.Name}, Codec: format.Snappy, NumValues: int64(c.rowCount),
			Encoding: []format.Encoding{format.Plain, format.RLE}}
		chunk.Statistics.NullCount = int64(c.nullCount) // always encoded, and DuckDB relies on it
		appendPage := func(header format.PageHeader, body []byte) error {
			compressed = snappy.Encode(compressed[:cap(compressed)], body)
			header.UncompressedPageSize, header.CompressedPageSize = int32(len(body)), int32(len(compressed))
			encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
			group.data = append(append(group.data, encoded...), compressed...)
			chunk.TotalUncompressedSize += int64(len(encoded) + len(body))
			return err
		}
		if len(c.dictionary) > 0 {
			chunk.DictionaryPageOffset, chunk.Encoding = start, append(chunk.Encoding, format.RLEDictionary)
			header := format.DictionaryPageHeader{NumValues: int32(len(c.dictionary)), Encoding: format.Plain}
			if err := appendPage(format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, c.values); err != nil {
				return nil, err
			}
		}
		chunk.DataPageOffset = int64(len(group.data))
		header := format.DataPageHeader{NumValues: int32(c.rowCount), DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE, Statistics: chunk.Statistics}
		page, header.Encoding = c.appendDataPage(page[:0])
		if err := appendPage(format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)}, page); err != nil {
			return nil, err
		}
		chunk.TotalCompressedSize = int64(len(group.data)) - start
		group.metadata.TotalByteSize += chunk.TotalUncompressedSize
		group.metadata.Columns = append(group.metadata.Columns, format.ColumnChunk{MetaData: chunk})
		c.resetBuffers()
	}
	return group, nil
}

// A Writer writes row groups to a file.
type Writer struct {
	out      io.Writer
	offset   int64
	metadata format.FileMetaData
}

// NewWriter starts a file that has the names and types of columns.
func NewWriter(out io.Writer, columns []Column) (*Writer, error) {
	schema := []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(columns)))}}
	for _, c := range columns {
		element := format.SchemaElement{Name: c.Name, Type: thrift.New(c.Type), RepetitionType: thrift.New(format.Optional)}
		if c.Type == String {
			element.ConvertedType, element.LogicalType.Value = thrift.New(deprecated.UTF8), &format.StringType{}
		}
		schema = append(schema, element)
	}
	_, err := io.WriteString(out, magic)
	return &Writer{out, int64(len(magic)), format.FileMetaData{Version: 1, Schema: schema, CreatedBy: "stepsweep"}}, err
}

// GetRowCount returns the number of rows written so far.
func (w *Writer) GetRowCount() int64 { return w.metadata.NumRows }

// WriteRowGroup appends a row group, unless it is empty.
func (w *Writer) WriteRowGroup(group *RowGroup) error {
	if group.metadata.NumRows == 0 {
		return nil
	}
	for i := range group.metadata.Columns {
		chunk := &group.metadata.Columns[i].MetaData
		if chunk.DataPageOffset += w.offset; chunk.Encoding[len(chunk.Encoding)-1] == format.RLEDictionary {
			chunk.DictionaryPageOffset += w.offset
		}
	}
	w.metadata.RowGroups = append(w.metadata.RowGroups, group.metadata)
	w.metadata.NumRows += group.metadata.NumRows
	w.offset += int64(len(group.data))
	_, err := w.out.Write(group.data)
	return err
}

// Close writes the footer. It does not close the underlying writer.
func (w *Writer) Close() error {
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &w.metadata)
	if err == nil {
		_, err = w.out.Write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	}
	return err
}
