package table

import (
	"bufio"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"math"
	"strings"
)

// writeJSON writes an array of objects, one to a line.
func (t *Table) writeJSON(w io.Writer) error {
	out := bufio.NewWriter(w)
	keys, prefix := t.buildJSONKeys(), "[\n{"
	for row, err := range t.StreamRows() {
		if err != nil {
			return err
		}
		line := append(out.AvailableBuffer(), prefix...)
		for i, cell := range row {
			line = appendJSON(append(line, keys[i]...), cell)
		}
		if _, err := out.Write(append(line, '}')); err != nil {
			return err
		}
		prefix = ",\n{"
	}
	if prefix[0] == '[' {
		out.WriteString("[]\n")
	} else {
		out.WriteString("\n]\n")
	}
	return out.Flush()
}

// buildJSONKeys adds a numeric suffix to duplicate names, of which a parser would keep only one.
func (t *Table) buildJSONKeys() []string {
	var keys []string
	isUsed := map[string]bool{}
	for i, c := range t.Columns {
		name := c.Name
		for n := 2; isUsed[name]; n++ {
			name = fmt.Sprintf("%s_%d", c.Name, n)
		}
		isUsed[name] = true
		keys = append(keys, strings.Repeat(",", min(i, 1))+string(appendJSON(nil, name))+":")
	}
	return keys
}

// appendJSON encodes NaN and the infinities as strings that most languages parse as numbers.
func appendJSON(dst []byte, cell any) []byte {
	switch c := normalizeCell(cell).(type) {
	case nil:
		return append(dst, "null"...)
	case string:
		dst, _ = jsontext.AppendQuote(dst, c) // its only error says that it replaced invalid UTF-8
		return dst
	case float64:
		switch {
		case math.IsNaN(c):
			return append(dst, `"NaN"`...)
		case math.IsInf(c, 1):
			return append(dst, `"Infinity"`...)
		case math.IsInf(c, -1):
			return append(dst, `"-Infinity"`...)
		}
		return AppendFloat(dst, c)
	}
	return append(dst, FormatExact(cell)...)
}
