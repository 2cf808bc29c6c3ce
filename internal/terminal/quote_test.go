package terminal_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/internal/terminal"
)

func TestSanitizedCommandPassesExactArguments(t *testing.T) {
	arguments := []string{"a.toml", "", "two  spaces", "it's", `it's "$HOME" \n!`, "-a\t1%s.toml", "a\nb", "\x1b[2J", "caf\xe9", "a\u00a0b", "é*"}
	command := terminal.SanitizeLine(`printf '%s|' ` + terminal.QuoteCommand(arguments...))
	output, err := exec.Command(fixture.RequireProgram(t, "sh"), "-c", command).Output()
	if expected := strings.Join(arguments, "|") + "|"; err != nil || string(output) != expected {
		t.Errorf("%s printed %q (%v), expected %q", command, output, err, expected)
	}
}
