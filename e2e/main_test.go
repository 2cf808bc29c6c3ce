// Package e2e tests the built commands end to end.
package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

var binaryDirectory string

func TestMain(m *testing.M) {
	var err error
	if binaryDirectory, err = os.MkdirTemp("", "stepsweep-bin"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryDirectory)
	if err := os.Chmod(binaryDirectory, 0o755); err != nil { // some tests run the commands as another user
		panic(err)
	}
	m.Run()
}

var buildCommands = sync.OnceValue(func() error {
	// The test cache is keyed by the files that a test accessed, so access every source file.
	err := filepath.WalkDir(fixture.GetRootDirectory(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return filepath.SkipDir
		}
		if err == nil && entry.Type().IsRegular() {
			_, err = os.Stat(path)
		}
		return err
	})
	if err != nil {
		return err
	}
	cmd := exec.Command("go", "build", "-o", binaryDirectory, "./cmd/...")
	cmd.Dir = fixture.GetRootDirectory()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
})

// A workspace is an empty working directory with sweep and inspect on PATH.
type workspace struct {
	t         testing.TB
	directory string
}

func newWorkspace(t testing.TB) workspace {
	t.Helper()
	if err := buildCommands(); err != nil {
		t.Fatal(err)
	}
	return workspace{t, t.TempDir()}
}

func getSearchPath() string {
	return binaryDirectory + string(os.PathListSeparator) + os.Getenv("PATH")
}

func (u workspace) getPath(name string) string { return filepath.Join(u.directory, name) }

func (u workspace) writeFile(name, text string) {
	u.t.Helper()
	if err := os.WriteFile(u.getPath(name), []byte(text), 0o644); err != nil {
		u.t.Fatal(err)
	}
}

// newCommand prepares sweep, inspect or any installed program to run in the workspace.
func (u workspace) newCommand(name string, args ...string) *exec.Cmd {
	if slices.Contains([]string{"sweep", "inspect"}, name) {
		name = filepath.Join(binaryDirectory, name)
	}
	cmd := exec.Command(name, args...)
	cmd.Dir = u.directory
	cmd.Env = append(os.Environ(), "PATH="+getSearchPath())
	return cmd
}

// runWithStatus runs a command and returns its output and exit code.
func (u workspace) runWithStatus(name string, args ...string) (stdout, stderr string, code int) {
	u.t.Helper()
	var out, errs bytes.Buffer
	cmd := u.newCommand(name, args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); err != nil {
		if _, ok := errors.AsType[*exec.ExitError](err); !ok {
			u.t.Fatal(err)
		}
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// runCommand runs a command that must succeed, and returns its stdout.
func (u workspace) runCommand(name string, args ...string) string {
	u.t.Helper()
	stdout, stderr, code := u.runWithStatus(name, args...)
	if code != 0 {
		u.t.Fatalf("%s %q: exit %d\n%s%s", name, args, code, stdout, stderr)
	}
	return stdout
}

// queryCSV returns the rows of a query as CSV, without the header.
func (u workspace) queryCSV(db, sql string) string {
	u.t.Helper()
	_, rows, _ := strings.Cut(u.runCommand("inspect", "sql", "-db", db, "-format", "csv", sql), "\n")
	return strings.TrimSpace(strings.ReplaceAll(rows, "\r\n", "\n"))
}

// auditDatabase checks the internal consistency of a database with an independent script.
func (u workspace) auditDatabase(db string) {
	u.t.Helper()
	u.runCommand(fixture.RequireProgram(u.t, "python3"), fixture.RequireSharedFile(u.t, "tools/audit.py"), db)
}
