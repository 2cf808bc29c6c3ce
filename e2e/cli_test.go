package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

func TestBashCompletesCommandsAndFlags(t *testing.T) {
	t.Parallel()
	w, bash := newWorkspace(t), fixture.RequireProgram(t, "bash")
	const script = `source <($1 completion bash); COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _complete_$1; echo "${COMPREPLY[*]}"`
	for line, expected := range map[string]string{
		"sweep mer":            "merge",
		"sweep -gri":           "-grid",
		"sweep -grid mer":      "", // a file name, which the shell completes
		"inspect -db x.db hea": "health",
		"inspect health -che":  "-check",
		"inspect sweeps -che":  "",
	} {
		output := w.runCommand(bash, append([]string{"-c", script, "bash"}, strings.Fields(line)...)...)
		if actual := strings.TrimSpace(output); actual != expected {
			t.Errorf("%q completes to %q, expected %q", line, actual, expected)
		}
	}
}

func TestVersionNamesCommit(t *testing.T) {
	t.Parallel()
	command := exec.Command(fixture.RequireProgram(t, "sh"), "-c", "git describe --tags --exact-match || git rev-parse --short=12 HEAD")
	command.Dir = fixture.GetRootDirectory()
	commit, err := command.Output()
	if err != nil {
		fixture.SkipMissing(t, "the git history")
	}
	if actual := newWorkspace(t).runCommand("sweep", "-version"); !strings.Contains(actual, strings.TrimSpace(string(commit))) {
		t.Errorf("-version printed %q, expected the commit %s", actual, commit)
	}
}
