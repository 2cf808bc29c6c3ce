package program

import (
	"strings"

	"github.com/stepsweep/stepsweep/internal/redact"
	"github.com/stepsweep/stepsweep/internal/terminal"
)

const (
	maxStderrBytes  = 2000
	maxExcerptBytes = 120
)

// A Failure is a request that got no valid reply.
type Failure struct {
	Command string
	Cause   error  // wraps the context's error if that ended the wait
	Stderr  string // at most the last maxStderrBytes
}

func (f *Failure) Error() string {
	text := f.Command + ": " + f.Cause.Error()
	if f.Stderr != "" {
		text += "; its stderr ends:\n" + f.Stderr
	}
	return text
}

func (f *Failure) Unwrap() error { return f.Cause }

func (c *Command) newFailure(cause error, stderr string) error {
	return &Failure{Command: c.formatExcerpt(strings.Join(redact.MaskArguments(c.Args), " ")), Cause: cause, Stderr: c.formatStderr(stderr)}
}

// formatExcerpt quotes the start of a line for an error message.
func (c *Command) formatExcerpt(line string) string {
	if line = redact.MaskText(line, c.Args...); len(line) > maxExcerptBytes {
		line = line[:maxExcerptBytes] + "..."
	}
	return "`" + terminal.SanitizeText(line) + "`"
}

// formatStderr returns the end of stderr, from the start of a line if possible, with LF line endings.
// It masks before it truncates, since the remainder of a secret would not be recognized.
func (c *Command) formatStderr(stderr string) string {
	text := strings.TrimSpace(strings.ReplaceAll(redact.MaskText(stderr, c.Args...), "\r", ""))
	if excess := len(text) - maxStderrBytes; excess > 0 {
		text = text[excess:]
		text = text[strings.IndexByte(text, '\n')+1:]
	}
	return terminal.SanitizeText(text)
}

// A tailBuffer keeps the last 8*maxStderrBytes that were written to it.
type tailBuffer []byte

func (t *tailBuffer) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-8*maxStderrBytes):]
	return len(p), nil
}
