package program

import (
	"regexp"
	"slices"
	"strings"
)

const maxPathParts = 3

var (
	importKeywords = []string{"import", "source", "include", "run_", "us", "library", "require", "list.files", "load_all", "::", "-m"}
	// Each group of importPattern is a list of modules, in Python, R, Julia or Perl.
	importPattern = regexp.MustCompile(`(?:^|[;:"'])\s*(?:from\s+([\w.]+)\s+import\b[ (]*([\w, ]*)|(?:import|using|use) +([\w., ]+))` +
		`|\b(?:library|require\w*|import_module|list\.files|load_all)\( *["']?([\w./]+)|(\w+)::|\s-m +([\w.]+)`)
	quotedPattern = regexp.MustCompile(`"[^"\n]*"|'[^'\n]*'`)
	wordPattern   = regexp.MustCompile(`[\pL\pN_./~+-]+`)
	// computedImportPattern matches a call that loads code whose name is not one string literal.
	computedImportPattern = regexp.MustCompile(`\b(?:import_module|__import__|run_path|run_module|source|include|require)\( *` +
		`(?:f["']|["'][^"']*["'] *[+%.]|["'][^"']*\$|paste|sprintf|(?:sys|os)\.|args?\b|[a-z_]\w*\[)|\b(?:import_module|__import__)\( *\w`)
	// placeholderPattern matches the variable part of a template such as "fold{i}.csv" or "fold%d.csv".
	placeholderPattern = regexp.MustCompile(`\$?\{[^{}]*\}|%[0-9]*[sd]`)
	// writePattern matches a line that writes the files it names, or documents a command.
	writePattern = regexp.MustCompile(`(?i)["'][wax][bt+]?["']|write|save|dump|\bto_[a-z]+\(|-grid\b`)
)

// references are the words of a source file that may name code.
type references struct {
	modules []string // resolved on the module search path; a directory is a package
	paths   []string // resolved relative to the file, or to the working directory
	inputs  []string // the paths and patterns that may name data files

	hasComputedImport bool
}

// parseReferences finds the imports and quoted strings in text, whatever its language. In shell
// code, every word outside comments may be a path.
func parseReferences(text string, isShell bool) (r references) {
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "#!") && !strings.HasPrefix(line, "#include") {
			continue
		}
		if slices.ContainsFunc(importKeywords, func(keyword string) bool { return strings.Contains(line, keyword) }) {
			r.hasComputedImport = r.hasComputedImport || computedImportPattern.MatchString(line)
			for _, match := range importPattern.FindAllStringSubmatch(line, -1) {
				for _, name := range wordPattern.FindAllString(strings.Join(match[1:], " "), -1) {
					r.modules = append(r.modules, strings.TrimLeft(name, "."))
				}
			}
		}
		var quoted []string
		for _, match := range quotedPattern.FindAllString(line, -1) {
			quoted = append(quoted, match[1:len(match)-1])
		}
		// A path may be one string, several as in file.path("lib", "model.R"), or one word of a string.
		first, isWrite := len(r.paths), writePattern.MatchString(line)
		for i := range quoted {
			for end := i + 1; end <= min(i+maxPathParts, len(quoted)); end++ {
				r.paths = append(r.paths, strings.Join(quoted[i:end], "/"))
			}
		}
		if !isWrite {
			r.inputs = append(r.inputs, r.paths[first:]...)
		}
		if isShell && !isWrite {
			command, _, _ := strings.Cut(line, ">")
			r.inputs = append(r.inputs, wordPattern.FindAllString(command, -1)...)
		}
		if !isShell && !strings.HasPrefix(line, "#!") {
			line = strings.Join(quoted, " ")
		}
		r.paths = append(r.paths, wordPattern.FindAllString(line, -1)...)
	}
	slices.Sort(r.paths)
	r.paths = slices.Compact(r.paths)
	return r
}
