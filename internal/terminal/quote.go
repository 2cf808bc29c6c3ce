package terminal

import (
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// QuoteCommand quotes arguments for a POSIX shell. SanitizeLine leaves the result unchanged: an
// argument with control characters, unusual white space or invalid UTF-8 is written with printf.
func QuoteCommand(arguments ...string) string {
	quoted := make([]string, len(arguments))
	for i, argument := range arguments {
		switch {
		case SanitizeLine(argument) != argument:
			quoted[i] = `"$(printf '` + escapeForPrintf(argument) + `')"`
		case strings.Contains(argument, "'") && !strings.ContainsAny(argument, "\"$`\\!"):
			quoted[i] = `"` + argument + `"`
		default:
			quoted[i] = shellescape.Quote(argument)
		}
	}
	return strings.Join(quoted, " ")
}

// escapeForPrintf writes each byte in octal, except letters, digits and the punctuation of paths.
func escapeForPrintf(text string) string {
	var format strings.Builder
	for _, b := range []byte(text) {
		if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '.' <= b && b <= '9' || b == '_' || b == ' ' {
			format.WriteByte(b)
		} else {
			fmt.Fprintf(&format, `\%03o`, b)
		}
	}
	return format.String()
}
