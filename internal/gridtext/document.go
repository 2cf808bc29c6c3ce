// Package gridtext reads and writes the syntax of grids: TOML documents and KEY=VALUE overrides.
// It knows nothing of the meaning of their keys.
package gridtext

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/stepsweep/stepsweep/internal/input"
)

const (
	maxDocumentBytes = 16 << 20
	maxKeyBytes      = 200
	maxDepth         = 16
	maxTableKeys     = 10_000
)

// A Document is a parsed grid.
type Document struct {
	Values map[string]any
	Lines  map[string]int // the line of each key, by the path that JoinPath builds from ""
}

// JoinPath appends a key or a list index to a path.
func JoinPath(path string, element any) string { return fmt.Sprintf("%s\x00%v", path, element) }

// ParseDocument parses the TOML of a grid. Its errors start with sourceName.
func ParseDocument(sourceName, text string) (Document, error) {
	if len(text) > maxDocumentBytes {
		return Document{}, input.Errorf("%s is over the limit of %d MiB; put many points in a file of their own, "+
			`with initial_points = { file = "starts.csv" }`, sourceName, maxDocumentBytes>>20)
	}
	lines, err := indexKeyLines([]byte(text))
	if err != nil {
		return Document{}, input.Errorf("%s, %w", sourceName, err)
	}
	values := map[string]any{}
	if err := toml.Unmarshal([]byte(text), &values); err != nil {
		return Document{}, wrapSyntaxError(sourceName, text, err)
	}
	return Document{values, lines}, nil
}

// syntaxHints maps common TOML mistakes, by a pattern for their line, to a remedy.
var syntaxHints = []struct{ pattern, remedy string }{
	{`\r`, "save the file with LF or CRLF line ends"},
	{`\x{a0}`, "replace the no-break space with a plain one"},
	{`[“”‘’]`, `use straight quotes (")`},
	{`"[^"]*\\`, `write backslashes between single quotes, as in 'C:\data'`},
	{`[=\[,]\s*-?\.\d|\d\.(\s|,|]|$)`, "a number needs a digit on both sides of its point, as in 0.5"},
	{`=\s*-?\d+,\d`, "write decimals with a point, and a list in brackets, as in [0.3, 0.5]"},
	{`(?i)=\s*(true|false)`, "write true and false in lower case"},
	{`=\s*\[?\s*\pL`, `put words in quotes, as in method = "bfgs"`},
	{`^[^=\[]*$`, "each line is key = value, and a comment starts with #"},
}

func wrapSyntaxError(sourceName, text string, err error) error {
	cause := strings.TrimPrefix(err.Error(), "toml: ")
	decodeErr, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return input.Errorf("%s: %.200s", sourceName, cause)
	}
	row, column := decodeErr.Position()
	lines := strings.Split(text, "\n")
	line := strings.Trim(lines[min(row, len(lines))-1], " \t\r")
	line = line[:min(len(line), 1000)]
	remedy := "a grid is written in TOML"
	for _, hint := range syntaxHints {
		if regexp.MustCompile(hint.pattern).MatchString(line) {
			remedy = hint.remedy
			break
		}
	}
	if strings.Contains(cause, "already") {
		remedy = "give a key once, with a list for several values"
	}
	return input.Errorf("%s, line %d, column %d: %.200s in %#.80q; %s", sourceName, row, column, cause, line, remedy)
}

// A keyIndexer finds the line of every key, and enforces the limits that keep decoding linear.
type keyIndexer struct {
	newlineOffsets []int
	lines          map[string]int
	keyCounts      map[string]int // by the path of a table
	blockCounts    map[string]int // by the path of an array of tables
	err            error
}

// indexKeyLines stops without an error at invalid syntax, which the decoder describes better.
func indexKeyLines(text []byte) (map[string]int, error) {
	k := keyIndexer{lines: map[string]int{}, keyCounts: map[string]int{}, blockCounts: map[string]int{}}
	for offset, c := range text {
		if c == '\n' {
			k.newlineOffsets = append(k.newlineOffsets, offset)
		}
	}
	var parser unstable.Parser
	parser.Reset(text)
	for tablePath := ""; k.err == nil && parser.NextExpression(); {
		switch n := parser.Expression(); n.Kind {
		case unstable.Table:
			tablePath = k.indexKey("", n)
		case unstable.ArrayTable:
			path := k.indexKey("", n)
			tablePath = JoinPath(path, k.blockCounts[path])
			k.blockCounts[path]++
		default:
			k.indexValue(tablePath, n)
		}
	}
	return k.lines, k.err
}

// indexKey records each part of the dotted key of n, and returns the key's path.
func (k *keyIndexer) indexKey(path string, n *unstable.Node) string {
	for part := n.Key(); k.err == nil && part.Next(); {
		if count := k.blockCounts[path]; count > 0 {
			path = JoinPath(path, count-1)
		}
		key := string(part.Node().Data)
		lineIndex, _ := slices.BinarySearch(k.newlineOffsets, int(part.Node().Raw.Offset))
		if len(key) > maxKeyBytes || strings.Count(path, "\x00") >= maxDepth || k.keyCounts[path] > maxTableKeys {
			k.err = fmt.Errorf("line %d: the key %.40q exceeds a limit of %d bytes a key, %d levels of nesting or %d keys a table",
				lineIndex+1, key, maxKeyBytes, maxDepth, maxTableKeys)
		}
		keyPath := JoinPath(path, key)
		if k.lines[keyPath] == 0 {
			k.lines[keyPath] = lineIndex + 1
			k.keyCounts[path]++
		}
		path = keyPath
	}
	return path
}

func (k *keyIndexer) indexValue(path string, n *unstable.Node) {
	if n.Kind == unstable.KeyValue {
		k.indexValue(k.indexKey(path, n), n.Value())
		return
	}
	for i, child := 0, n.Children(); k.err == nil && child.Next(); i++ {
		if n.Kind == unstable.InlineTable {
			k.indexValue(path, child.Node())
		} else if kind := child.Node().Kind; kind == unstable.InlineTable {
			k.indexValue(JoinPath(path, i), child.Node())
		}
	}
}
