package program

import (
	"cmp"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// maxScannedBytes is how much of a source file is searched for references.
const maxScannedBytes = 1 << 20

var (
	sourceExtensions = strings.Fields(".py .pyx .r .sh .bash .zsh .jl .js .mjs .cjs .ts .pl .pm .rb .lua .m .awk .tcl .stan .go .rs .java .c .cc .cpp .h .hpp .f .f90")
	binaryExtensions = strings.Fields(".so .dylib .dll .pyd .exe .jar .class .wasm")
	binaryPrefixes   = []string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"} // ELF and Mach-O

	shellPattern      = regexp.MustCompile(`^#!.*\b(?:ba|da|k|z)?sh\b`)
	spawnMarkers      = []string{"subprocess", "child_process", "system(", "system2(", "popen(", "#!"}
	listingMarkers    = []string{"listdir", "scandir", "iterdir", "glob", "list.files", "readdir"}
	searchPathMarkers = []string{"sys.path", "addsitedir", "PYTHONPATH", "LOAD_PATH", "use lib"}
)

// A sourceScanner finds the code that a program may load, transitively and without running it.
// It may find files that are never loaded, and misses names that are computed at run time.
type sourceScanner struct {
	workingDirectory string
	// isPortable excludes what differs between machines: binaries, absolute paths and PATH.
	isPortable bool

	files        []string // in order of discovery
	dataPatterns []string // for filepath.Glob
	modules      []string
	searchPath   []string // the directories in which modules are looked up
	seen         map[[2]string]bool
	listings     map[string]map[string][]os.DirEntry // by directory, then by getRootName
}

// scanCommand returns a scanner that holds the arguments of c and the files that they name.
// The caller completes the scan with resolveModules.
func scanCommand(c *Command, isPortable bool) *sourceScanner {
	s := &sourceScanner{workingDirectory: c.Dir, isPortable: isPortable, seen: map[[2]string]bool{}, listings: map[string]map[string][]os.DirEntry{}}
	s.addSearchDirectory(c.Dir)
	for _, path := range c.listArgumentFiles() {
		s.addSearchDirectory(filepath.Dir(path))
		s.addFile(path)
	}
	if slices.Contains(c.Args, ".") { // as in "go run ."
		s.addPackage(c.Dir, false)
	}
	for i, arg := range c.Args[1:] {
		if _, value, _ := strings.Cut(arg, "="); !isOutputArgument(c.Args, i+1) {
			s.addData(c.Dir, cmp.Or(value, arg), true)
		}
	}
	s.scanText(c.Dir, strings.Join(c.Args, " ")+"\n"+strings.Join(c.Args, "\n"), true)
	return s
}

// markSeen reports whether name is new among the names of its kind.
func (s *sourceScanner) markSeen(kind, name string) bool {
	isNew := !s.seen[[2]string{kind, name}]
	s.seen[[2]string{kind, name}] = true
	return isNew
}

// addSearchDirectory ignores directories of installed packages, which are too large to scan.
func (s *sourceScanner) addSearchDirectory(path string) {
	path = filepath.Clean(path)
	if path != filepath.Dir(path) && !strings.HasSuffix(path, "-packages") && s.markSeen("directory", path) {
		s.searchPath = append(s.searchPath, path)
	}
}

// addFile adds path if it is code, and scans it if it is source code.
func (s *sourceScanner) addFile(path string) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || !s.markSeen("file", path) {
		return
	}
	extension, text := strings.ToLower(filepath.Ext(path)), ""
	isSource := slices.Contains(sourceExtensions, extension)
	if isSource || extension == "" || info.Mode()&0o111 != 0 {
		file, err := os.Open(path)
		if err != nil {
			return // nor can the program read it
		}
		content, _ := io.ReadAll(io.LimitReader(file, maxScannedBytes))
		file.Close()
		text = string(content)
	}
	switch {
	case isSource || strings.HasPrefix(text, "#!"):
		s.files = append(s.files, path)
		s.scanText(filepath.Dir(path), text, strings.HasSuffix(extension, "sh") || shellPattern.MatchString(text))
	case s.isPortable:
	case slices.Contains(binaryExtensions, extension) || slices.Contains(binaryPrefixes, text[:min(4, len(text))]):
		s.files = append(s.files, path)
		s.addSharedLibraries(path)
	}
}

// scanText adds the code that a source file in directory refers to.
func (s *sourceScanner) scanText(directory, text string, isShell bool) {
	containsMarker := func(marker string) bool { return strings.Contains(text, marker) }
	mayRunCommands := isShell || slices.ContainsFunc(spawnMarkers, containsMarker)
	extendsSearchPath := slices.ContainsFunc(searchPathMarkers, containsMarker)
	if extendsSearchPath { // often with its parent directory, which no string names
		s.addSearchDirectory(filepath.Dir(directory))
	}
	r := parseReferences(text, isShell)
	for _, name := range r.modules {
		s.addModule(directory, name)
		if s.markSeen("module", name) {
			s.modules = append(s.modules, name)
		}
	}
	bases, listsDirectories := s.listBases(directory, r), slices.ContainsFunc(listingMarkers, containsMarker)
	for _, base := range bases {
		for _, name := range r.inputs {
			s.addData(base, name, listsDirectories)
		}
		if r.hasComputedImport && !s.isPortable {
			s.addPackage(base, false)
		}
	}
	for _, name := range r.paths {
		var paths []string
		for _, base := range bases { // an absolute name may also be the end of an expression such as "$HERE/lib.sh"
			paths = append(paths, filepath.Join(base, name))
		}
		if !s.isPortable {
			paths = append(paths, s.resolveOnMachine(name, mayRunCommands, isShell)...)
		}
		for _, path := range paths {
			if extendsSearchPath && isDirectory(path) {
				s.addSearchDirectory(path)
			}
			if strings.Trim(name, "./") == "" {
				continue
			}
			if strings.HasSuffix(name, "/") && strings.Contains(text, name+"*") { // as in "lib/*.sh"
				s.addPackage(path, false)
			}
			for _, match := range s.listMatches(path) {
				if match == path || filepath.Ext(path) == "" { // as in require("./model")
					s.addFile(match)
				}
			}
		}
	}
}

// listBases returns the directories to which the paths of a source file in directory may be relative:
// its own, the working directory, and the first few that it names, as in "cd src".
func (s *sourceScanner) listBases(directory string, r references) []string {
	const maxBaseCount = 16
	bases := slices.Compact([]string{directory, s.workingDirectory})
	for _, parent := range bases {
		for _, name := range r.paths {
			if name = strings.TrimRight(name, "./"); name == "" || len(bases) == maxBaseCount {
				continue
			}
			if path := filepath.Join(parent, name); s.listMatches(path) != nil && isDirectory(path) && !slices.Contains(bases, path) {
				bases = append(bases, path)
			}
		}
	}
	return bases
}

// resolveModules looks up each module in each search directory, until that finds no more of either.
func (s *sourceScanner) resolveModules() {
	for previousSize := 0; previousSize < len(s.modules)+len(s.searchPath); {
		previousSize = len(s.modules) + len(s.searchPath)
		for _, directory := range s.searchPath {
			for _, name := range s.modules {
				s.addModule(directory, name)
			}
		}
	}
}

func (s *sourceScanner) addModule(directory, name string) {
	if strings.Trim(name, "./") == "" {
		return
	}
	for _, path := range s.listMatches(filepath.Join(directory, name)) {
		if isDirectory(path) {
			s.addPackage(path, true)
		} else {
			s.addFile(path)
		}
	}
}

// addPackage adds the code in directory, apart from hidden files and virtual environments.
func (s *sourceScanner) addPackage(directory string, isRecursive bool) {
	listing := s.listEntries(directory)
	if listing["pyvenv"] != nil || isRecursive && !s.markSeen("package", directory) {
		return
	}
	for _, rootName := range slices.Sorted(maps.Keys(listing)) {
		for _, entry := range listing[rootName] {
			switch path := filepath.Join(directory, entry.Name()); {
			case entry.Name()[0] == '.':
			case !entry.IsDir():
				s.addFile(path)
			case isRecursive:
				s.addPackage(path, true)
			}
		}
	}
}

// listMatches returns the files and directories that equal path apart from their extensions.
func (s *sourceScanner) listMatches(path string) (matches []string) {
	for _, entry := range s.listEntries(filepath.Dir(path))[getRootName(filepath.Base(path))] {
		matches = append(matches, filepath.Join(filepath.Dir(path), entry.Name()))
	}
	return matches
}

func (s *sourceScanner) listEntries(directory string) map[string][]os.DirEntry {
	listing, ok := s.listings[directory]
	if !ok {
		listing = map[string][]os.DirEntry{}
		entries, _ := os.ReadDir(directory)
		for _, entry := range entries {
			listing[getRootName(entry.Name())] = append(listing[getRootName(entry.Name())], entry)
		}
		s.listings[directory] = listing
	}
	return listing
}

// getRootName returns "model" for model.py, model.layers and model.cpython-313.so, and a hidden name unchanged.
func getRootName(name string) string {
	if i := strings.IndexByte(name, '.'); i > 0 {
		return name[:i]
	}
	return name
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
