package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/internal/suggest"
)

var updateDocs = flag.Bool("update", false, "replace outdated lines of output blocks with the nearest printed lines")

var (
	fencedBlockPattern = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	fileNamePattern    = regexp.MustCompile(`^# (\S+\.(?:toml|py|R|csv))\n`)
	durationPattern    = regexp.MustCompile(`[\d.]+ m?s\b`)
	numberPattern      = regexp.MustCompile(`[ -]*\d[\d,.e+-]*| +|-+`)
	localLinkPattern   = regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)
	pythonPattern      = regexp.MustCompile(`python|sweep track`)
)

// TestDocs executes each page from the top, in a directory where `sweep init` has run. It runs sh
// and sql blocks, validates toml blocks as grids, finds go blocks in the Example functions, and
// requires each line of an output block other than "…" in the output of the preceding block.
// A block whose first line is a file name in a comment is saved under that name.
func TestDocs(t *testing.T) {
	if testing.Short() {
		t.Skip("executing the manual is slow")
	}
	root := fixture.GetRootDirectory()
	paths, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	for _, path := range append(paths, filepath.Join(root, "README.md")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			content, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			page := string(content)
			for _, link := range localLinkPattern.FindAllStringSubmatch(fencedBlockPattern.ReplaceAllString(page, ""), -1) {
				if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
					t.Errorf("broken link: %v", err)
				}
			}
			w := newWorkspace(t)
			w.runCommand("sweep", "init")
			var output string
			updatedPage := fencedBlockPattern.ReplaceAllStringFunc(page, func(block string) string {
				match := fencedBlockPattern.FindStringSubmatch(block)
				if match[1] == "output" {
					return "```output\n" + compareOutput(t, match[2], output) + "```"
				}
				output = w.executeBlock(match[1], match[2])
				return block
			})
			if *updateDocs && updatedPage != page {
				if err := os.WriteFile(path, []byte(updatedPage), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func (w workspace) executeBlock(language, code string) (output string) {
	w.t.Helper()
	fileName := "block." + language
	if match := fileNamePattern.FindStringSubmatch(code); match != nil {
		fileName = match[1]
	}
	w.writeFile(fileName, code)
	switch language {
	case "sh":
		if strings.HasPrefix(code, "inspect") && !strings.Contains(code, "-db") {
			w.ensureDatabase()
		}
		if pythonPattern.MatchString(code) {
			fixture.RequirePythonModules(w.t, "numpy", "scipy")
		}
		return w.runCommand(fixture.RequireProgram(w.t, "bash"), "-ec", strings.ReplaceAll(code, "go run ./cmd/", ""))
	case "toml":
		if strings.Contains(code, "script") || strings.Contains(code, "solver") {
			fixture.RequirePythonModules(w.t, "numpy", "scipy")
		}
		w.runCommand("sweep", "-grid", fileName, "-dry-run")
	case "sql":
		w.ensureDatabase()
		w.runCommand("inspect", "sql", code)
	case "go":
		w.requireInExample(code)
	case "text", "console", "json", "python", "r":
	default:
		w.t.Errorf("a block has the untested language %q:\n%s", language, code)
	}
	return ""
}

// compareOutput reports each documented line that is missing from the actual output, and returns
// the documented text with those lines replaced by their nearest actual lines.
func compareOutput(t *testing.T, documented, actual string) string {
	var updated strings.Builder
	for line := range strings.Lines(documented) {
		if line != "…\n" && !strings.Contains(normalizeOutput(actual), normalizeOutput(line)) {
			nearest, _ := suggest.FindNearest(line, strings.SplitAfter(actual, "\n"))
			if !*updateDocs {
				t.Errorf("the page shows\n%sbut the nearest printed line is\n%s(-update rewrites the page)", line, nearest)
			}
			line = nearest
		}
		updated.WriteString(line)
	}
	return updated.String()
}

// normalizeOutput removes durations. Off amd64, where fused multiply-add changes the counts, it
// also removes numbers and their padding.
func normalizeOutput(text string) string {
	text = durationPattern.ReplaceAllString(text, "")
	if runtime.GOARCH != "amd64" {
		text = numberPattern.ReplaceAllString(text, "")
	}
	return text
}

// ensureDatabase creates the README's database if the page has not created one.
func (w workspace) ensureDatabase() {
	if _, err := os.Stat(w.getPath("results.db")); err != nil {
		w.runCommand("sweep", "-grid", "grids/wolfe.toml")
	}
}

func (w workspace) requireInExample(code string) {
	collapseSpaces := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for depth := 1; depth <= 2; depth++ {
		paths, _ := filepath.Glob(filepath.Join(fixture.GetRootDirectory(), strings.Repeat("*/", depth), "example*_test.go"))
		for _, path := range paths {
			if source, _ := os.ReadFile(path); strings.Contains(collapseSpaces(string(source)), collapseSpaces(code)) {
				return
			}
		}
	}
	w.t.Errorf("this Go code is in no tested Example:\n%s", code)
}
