package terminal

import "testing"

func TestSanitizeReplacesControlCharacters(t *testing.T) {
	const text = "α\x1b[2J\u202e\n\tb"
	if actual, expected := SanitizeText(text), "α\ufffd[2J\ufffd\n\tb"; actual != expected {
		t.Errorf("SanitizeText = %q, expected %q", actual, expected)
	}
	if actual, expected := SanitizeLine(text), "α\ufffd[2J\ufffd  b"; actual != expected {
		t.Errorf("SanitizeLine = %q, expected %q", actual, expected)
	}
}
