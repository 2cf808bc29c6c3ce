// Package terminal makes untrusted text safe to print.
package terminal

import (
	"strings"
	"unicode"
)

// IsControlCharacter reports whether r can change a terminal's state or its text direction.
func IsControlCharacter(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}

// SanitizeText replaces each control character other than newline and tab with U+FFFD.
func SanitizeText(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && IsControlCharacter(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// SanitizeLine is SanitizeText with all white space, including newlines, replaced by spaces.
func SanitizeLine(text string) string {
	return SanitizeText(strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return ' '
		}
		return r
	}, text))
}
