package program

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ComputeFingerprint hashes what is the same on all machines: the arguments, the files that they and
// depends name, and the source files that the program loads from Dir or from beside its script.
func (c *Command) ComputeFingerprint(depends []string) (string, error) {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q\n", c.Args)
	paths, scanner := c.listArgumentFiles(), scanCommand(c, true)
	scanner.resolveModules()
	for _, path := range scanner.files {
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	for _, pattern := range depends {
		matches, err := c.expandPattern(pattern)
		if err != nil {
			return "", fmt.Errorf("depends: %w", err)
		}
		paths = append(paths, matches...)
	}
	visited := map[string]bool{}
	for _, path := range paths {
		if err := hashPath(digest, path, visited); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), nil
}

var globEscaper = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

// expandPattern lists the files and directories that an entry of depends matches.
func (c *Command) expandPattern(pattern string) ([]string, error) {
	if _, err := os.Stat(resolvePath(c.Dir, pattern)); err == nil && pattern != "" {
		return []string{resolvePath(c.Dir, pattern)}, nil
	}
	if pattern == "" || strings.Contains(pattern, "**") {
		return nil, fmt.Errorf("%q is not a supported pattern; name a directory to include everything below it", pattern)
	}
	glob := pattern
	if !filepath.IsAbs(pattern) {
		glob = filepath.Join(globEscaper.Replace(c.Dir), pattern)
	}
	matches, err := filepath.Glob(glob)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", pattern, err)
	}
	if len(matches) == 0 {
		return nil, fmt.Errorf("no file matches %q in %s; paths are relative to the grid's directory", pattern, c.Dir)
	}
	return matches, nil
}

// hashPath adds a file, or everything below a directory, to digest. It follows symbolic links, and
// visits each directory once.
func hashPath(digest io.Writer, path string, visited map[string]bool) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist): // a dangling link, such as an editor's lock
		return nil
	case err != nil:
		return err
	case info.Name() == "__pycache__": // running the program changes it
		return nil
	case info.IsDir():
		return hashDirectory(digest, path, visited)
	case !info.Mode().IsRegular():
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	fmt.Fprintf(digest, "%q %d\n", info.Name(), info.Size())
	_, err = io.Copy(digest, file)
	return err
}

func hashDirectory(digest io.Writer, path string, visited map[string]bool) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || visited[target] {
		return err
	}
	visited[target] = true
	io.WriteString(digest, "(")
	defer io.WriteString(digest, ")")
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if err := hashPath(digest, filepath.Join(path, entry.Name()), visited); err != nil {
			return err
		}
	}
	return nil
}
