package program

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
)

// A Command specifies how to start a program. Any number of Clients and Processes may share it.
type Command struct {
	Args []string
	Dir  string   // the working directory, as an absolute path
	Env  []string // additional environment variables, as NAME=value

	hasReturnedGradient, isFlushTested atomic.Bool
}

// findExecutable resolves Args[0]: a bare name on PATH, and any other from Dir.
func (c *Command) findExecutable() (string, error) {
	path := c.Args[0]
	if !c.isOnPath() {
		path = resolvePath(c.Dir, path)
	}
	executable, err := exec.LookPath(path)
	switch {
	case err == nil:
		return executable, nil
	case errors.Is(err, os.ErrPermission):
		return "", fmt.Errorf("%s is not executable; run chmod +x on it, or put its interpreter first in the command", path)
	case c.isOnPath():
		return "", fmt.Errorf(`%q is not on PATH; give each argument its own string, and write "./name" for a file in the grid's directory`, path)
	}
	return "", errors.Unwrap(err)
}

func (c *Command) isOnPath() bool { return filepath.Base(c.Args[0]) == c.Args[0] }

func resolvePath(directory, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(directory, path)
}

var interpreterPattern = regexp.MustCompile(`^(python|pypy|node|julia|Rscript|ruby|perl|java|bash|sh)[0-9]*$`)

// GetName returns the base name of the script, or else of the executable, without its extension.
func (c *Command) GetName() string {
	for _, path := range c.listArgumentFiles() {
		if name := getStem(path); !interpreterPattern.MatchString(name) {
			return name
		}
	}
	return getStem(c.Args[0])
}

func getStem(path string) string {
	base := filepath.Base(path)
	return cmp.Or(strings.TrimSuffix(base, filepath.Ext(base)), base)
}

// listArgumentFiles lists the files that Args name, also as --option=file or as Python's -m module.
// It omits an executable on PATH, which differs between machines, and files that the program writes.
func (c *Command) listArgumentFiles() (paths []string) {
	for i, arg := range c.Args {
		if i == 0 && c.isOnPath() || isOutputArgument(c.Args, i) {
			continue
		}
		_, value, _ := strings.Cut(arg, "=")
		names := []string{arg, value}
		if i > 0 && c.Args[i-1] == "-m" {
			module := strings.ReplaceAll(arg, ".", "/")
			names = append(names, module+".py", module+"/__main__.py")
		}
		for _, name := range names {
			if path := resolvePath(c.Dir, name); isRegularFile(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

var outputOptionPattern = regexp.MustCompile(`^--?(o|out|output|log|trace)[_-]?(file|path|dir)?(=|$)`)

// isOutputArgument reports whether args[i] is a .log file, or the value of an option such as --output.
func isOutputArgument(args []string, i int) bool {
	followsOption := i > 0 && outputOptionPattern.MatchString(args[i-1]) && !strings.Contains(args[i-1], "=")
	return filepath.Ext(args[i]) == ".log" || followsOption || outputOptionPattern.MatchString(args[i])
}

func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
