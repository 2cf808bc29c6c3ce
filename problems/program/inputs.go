package program

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
)

// maxHashedBytes limits the content that is read. Further data files are identified by their size and modification time.
const maxHashedBytes = 256 << 20

var dataExtensions = strings.Fields(".csv .tsv .txt .dat .data .in .inp .json .jsonl .toml .yaml .yml .xml .ini .cfg .conf .env .nml " +
	".npy .npz .pkl .pickle .joblib .pt .pth .safetensors .onnx .rds .rda .rdata .mat .h5 .hdf5 .nc .parquet .feather .xlsx .xls .bin .gz .bz2 .xz .zip")

// WatchInputs notes the state of the data files that the program names. The function that it returns
// hashes those that have not been written since, so it must be called after the program has run.
// Its result is memoized, and is empty if there are no such files.
func (c *Command) WatchInputs() (hashInputs func() string) {
	s := scanCommand(c, false)
	s.resolveModules()
	snapshots := map[string]map[string]fileState{}
	for _, pattern := range s.dataPatterns {
		snapshots[pattern] = statDataFiles(pattern)
	}
	return sync.OnceValue(func() string {
		digest, hashedBytes := xxh3.New(), int64(0)
		for _, pattern := range s.dataPatterns {
			before, after := snapshots[pattern], statDataFiles(pattern)
			paths := slices.Sorted(maps.Keys(after))
			if slices.ContainsFunc(paths, func(path string) bool { return before[path].size == 0 }) {
				continue // the program creates files there, so the others may be its earlier output
			}
			for _, path := range paths {
				if before[path] != after[path] {
					continue
				}
				if hashedBytes += after[path].size; hashedBytes > maxHashedBytes || hashPath(digest, path, nil) != nil {
					fmt.Fprintln(digest, after[path])
				}
			}
		}
		if hashedBytes == 0 {
			return ""
		}
		return fmt.Sprintf("+%x", digest.Sum128().Bytes())
	})
}

type fileState struct{ size, modificationTime int64 }

// statDataFiles returns the state of each data file that matches pattern. An empty file, such as a
// lock, is no data file.
func statDataFiles(pattern string) map[string]fileState {
	states := map[string]fileState{}
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		if !hasDataExtension(path) {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			states[path] = fileState{info.Size(), info.ModTime().UnixNano()}
		}
	}
	return states
}

func hasDataExtension(path string) bool {
	return slices.Contains(dataExtensions, strings.ToLower(filepath.Ext(path)))
}

// addData adds the data files that name matches in base, or, if isListed, those in the directory that it names.
func (s *sourceScanner) addData(base, name string, isListed bool) {
	pattern := resolvePath(globEscaper.Replace(base), placeholderPattern.ReplaceAllString(strings.ReplaceAll(name, "[", "[[]"), "*"))
	if !hasDataExtension(name) {
		// The working directory holds the grid and the exports.
		if path := filepath.Clean(resolvePath(base, name)); !isListed || name == "" || path == s.workingDirectory || !isDirectory(path) {
			return
		}
		pattern += "/*"
	} else if filepath.Dir(name) == "." && strings.HasPrefix(filepath.Base(pattern), "*.") && !strings.HasPrefix(name, "*") {
		return // "{name}.csv" would match every export beside the grid
	}
	if s.markSeen("data", pattern) {
		s.dataPatterns = append(s.dataPatterns, pattern)
	}
}
