package e2e

import (
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

func TestScripts(t *testing.T) {
	if err := buildCommands(); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", getSearchPath())
			env.Setenv("BIN", binaryDirectory)
			env.Setenv("REPO", fixture.GetRootDirectory())
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": checkExitCode, "fits": checkOutputWidth},
	})
}

// checkExitCode implements `exits CODE PROGRAM ARG...`, which runs a program and requires that exit code.
func checkExitCode(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, expected %s", code, args[0])
	}
}

// checkOutputWidth implements `fits`, which limits the last stdout to 100 columns.
func checkOutputWidth(ts *testscript.TestScript, _ bool, _ []string) {
	for line := range strings.SplitSeq(ts.ReadFile("stdout"), "\n") {
		if n := utf8.RuneCountInString(line); n > 100 {
			ts.Fatalf("a line has %d columns: %s", n, line)
		}
	}
}
