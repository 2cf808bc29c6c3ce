package program

import (
	"debug/elf"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// UnknownRevision is the revision of a program whose code cannot be read on this machine.
const UnknownRevision = "unknown"

// modulePathVariables list the directories in which interpreters look for the user's modules.
var modulePathVariables = []string{"PYTHONPATH", "PERL5LIB", "RUBYLIB", "NODE_PATH", "JULIA_LOAD_PATH", "LD_LIBRARY_PATH"}

// ComputeRevision hashes the code of the program that may differ between machines: its executable,
// the binaries and modules that it loads from outside Dir, and the installed Python and R packages
// that it imports.
func (c *Command) ComputeRevision() string {
	executable, err := c.findExecutable()
	if err != nil {
		return UnknownRevision
	}
	s := scanCommand(c, false)
	s.addFile(executable)
	for _, variable := range modulePathVariables {
		for _, directory := range filepath.SplitList(os.Getenv(variable)) {
			s.addSearchDirectory(resolvePath(c.Dir, directory))
		}
	}
	s.resolveModules()
	libraries := listLibraryDirectories(append([]string{executable}, s.files...))
	for _, library := range libraries {
		s.addEditableInstalls(library)
	}
	s.resolveModules()

	digest := xxh3.New()
	for _, path := range append(s.files, executable) {
		if err := hashPath(digest, path, nil); err != nil && path == executable {
			return UnknownRevision
		}
	}
	for _, library := range libraries {
		for _, name := range s.modules {
			for _, path := range s.listMatches(filepath.Join(library, name)) {
				if name != "" && s.markSeen("package", path) {
					hashMetadata(digest, path)
				}
			}
		}
	}
	return fmt.Sprintf("%x", digest.Sum128().Bytes())
}

// resolveOnMachine returns name if it is an absolute path. If name is a command on PATH, it adds the
// executable. Only a script that shell code runs, and that is not the system's, is scanned: the words
// of other scripts would lead to most of the system.
func (s *sourceScanner) resolveOnMachine(name string, mayBeCommand, isShell bool) []string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		home, _ := os.UserHomeDir()
		name = filepath.Join(home, rest)
	}
	if filepath.IsAbs(name) {
		return []string{filepath.Clean(name)}
	}
	if !mayBeCommand || filepath.Base(name) != name || !s.markSeen("command", name) {
		return nil
	}
	path, err := exec.LookPath(name)
	if err == nil && isShell && !strings.HasPrefix(path, "/usr/bin/") && !strings.HasPrefix(path, "/bin/") {
		s.addFile(path)
	} else if err == nil {
		s.files = append(s.files, path)
	}
	return nil
}

// addSharedLibraries adds the libraries of an ELF file that its own search path or LD_LIBRARY_PATH locates.
func (s *sourceScanner) addSharedLibraries(path string) {
	file, err := elf.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	names, _ := file.ImportedLibraries()
	runPath, _ := file.DynString(elf.DT_RUNPATH)
	rPath, _ := file.DynString(elf.DT_RPATH)
	searchPath := strings.Join(slices.Concat(runPath, rPath, []string{os.Getenv("LD_LIBRARY_PATH")}), ":")
	for _, directory := range filepath.SplitList(strings.ReplaceAll(searchPath, "$ORIGIN", filepath.Dir(path))) {
		for _, name := range names {
			if library := filepath.Join(resolvePath(s.workingDirectory, directory), name); isRegularFile(library) && s.markSeen("file", library) {
				s.files = append(s.files, library)
			}
		}
	}
}

// listLibraryDirectories returns the directories of installed packages for the Python and R
// interpreters among paths.
func listLibraryDirectories(paths []string) (directories []string) {
	home, _ := os.UserHomeDir()
	for _, path := range paths {
		prefix := globEscaper.Replace(filepath.Dir(filepath.Dir(path)))
		var patterns []string
		switch name := getStem(path); {
		case strings.HasPrefix(name, "python") && interpreterPattern.MatchString(name):
			patterns = []string{prefix + "/lib*/python3*/*-packages", prefix + "/local/lib/python3*/*-packages", prefix + "/Lib/site-packages", home + "/.local/lib/python3*/site-packages"}
		case name == "Rscript" || name == "R":
			patterns = append(filepath.SplitList(os.Getenv("R_LIBS")), os.Getenv("R_LIBS_USER"), prefix+"/lib*/R/*library", prefix+"/local/lib/R/*library", home+"/R/*/*")
		}
		for _, pattern := range patterns {
			matches, _ := filepath.Glob(pattern)
			directories = append(directories, matches...)
		}
	}
	return directories
}

// addEditableInstalls adds the source directories that "pip install -e" registered in library.
func (s *sourceScanner) addEditableInstalls(library string) {
	entries, _ := os.ReadDir(library)
	for _, entry := range entries {
		isFinder := strings.HasPrefix(entry.Name(), "__editable__")
		if !isFinder && filepath.Ext(entry.Name()) != ".pth" {
			continue
		}
		text, _ := os.ReadFile(filepath.Join(library, entry.Name()))
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); filepath.IsAbs(line) {
				s.addSearchDirectory(line)
			}
		}
		for _, match := range quotedPattern.FindAllString(string(text), -1) {
			if path := match[1 : len(match)-1]; isFinder && filepath.IsAbs(path) {
				s.addSearchDirectory(filepath.Dir(path))
			}
		}
	}
}

// hashMetadata hashes the size and time of each file of an installed package, whose content may be gigabytes.
func hashMetadata(digest io.Writer, root string) {
	filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == "__pycache__" {
			return filepath.SkipDir
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			fmt.Fprintln(digest, info.Name(), info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
}
