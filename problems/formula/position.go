package formula

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A source is the text of one formula or equation.
type source struct {
	label string // its name in errors
	text  []rune
}

// A position identifies one character of a source.
type position struct {
	*source
	offset int
}

// errorf returns an error that shows the surrounding line, with a caret under p.
func (p position) errorf(format string, args ...any) error {
	const context = 40 // characters shown on either side
	before, after := p.text[:p.offset], p.text[p.offset:]
	lines := strings.Split(string(before), "\n")
	before = []rune(lines[len(lines)-1])
	if end := slices.Index(after, '\n'); end >= 0 {
		after = after[:end]
	}
	where := fmt.Sprintf("character %d", len(before)+1)
	if slices.Contains(p.text, '\n') {
		where = fmt.Sprintf("line %d, %s", len(lines), where)
	}
	if len(before) > context {
		before = append([]rune("..."), before[len(before)-context:]...)
	}
	if len(after) > context {
		after = append(after[:context:context], []rune("...")...)
	}
	excerpt := strings.Map(replaceUnprintable, string(before)+string(after))
	return fmt.Errorf("%s, %s: %s\n    %s\n    %*s", p.label, where, fmt.Sprintf(format, args...), excerpt, len(before)+1, "^")
}

func replaceUnprintable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return ' '
}
