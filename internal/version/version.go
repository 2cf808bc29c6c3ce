// Package version identifies the build of stepsweep.
package version

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
)

const modulePath = "github.com/stepsweep/stepsweep"

// String returns the tag or commit of this module, also when another program imports it.
func String() string { return getVersion() }

var getVersion = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == modulePath && module.Replace == nil && strings.HasPrefix(module.Version, "v") {
				return module.Version
			}
		}
	}
	if commit := findSourceCommit(); commit != "" {
		return commit + "+source"
	}
	return "unknown"
})

// findSourceCommit returns the commit that the source directory had checked out when the
// executable was written, or "". `go run`, workspaces and -buildvcs=false stamp no version.
func findSourceCommit() string {
	_, sourceFile, _, _ := runtime.Caller(0)
	executable, _ := os.Executable()
	info, err := os.Stat(executable)
	if err != nil || !filepath.IsAbs(sourceFile) {
		return ""
	}
	gitDirectory := filepath.Join(sourceFile, "..", "..", "..", ".git")
	revision := fmt.Sprintf("HEAD@{%s}", info.ModTime().Format("2006-01-02 15:04:05 -0700"))
	output, _ := exec.Command("git", "--git-dir", gitDirectory, "rev-parse", "--quiet", "--verify", "--short=12", revision).Output()
	return strings.TrimSpace(string(output))
}
