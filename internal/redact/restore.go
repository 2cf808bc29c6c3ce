package redact

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// RestoreArguments reverses MaskArguments, from the command as it stands in a grid file in directory.
// It returns args unchanged if none is masked, and fails unless exactly one command matches.
func RestoreArguments(args []string, directory string) ([]string, error) {
	if !slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, Mask) }) {
		return args, nil
	}
	var matches [][]string
	entries, _ := os.ReadDir(filepath.Clean(directory))
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".toml" {
			continue
		}
		var document any
		if text, err := os.ReadFile(filepath.Join(directory, entry.Name())); err != nil || toml.Unmarshal(text, &document) != nil {
			continue
		}
		for _, command := range listStringArrays(document) {
			if slices.Equal(command, args) { // the asterisks are the user's
				return args, nil
			}
			if slices.Equal(MaskArguments(command), args) && !slices.ContainsFunc(matches, func(other []string) bool { return slices.Equal(other, command) }) {
				matches = append(matches, command)
			}
		}
	}
	if len(matches) != 1 {
		return nil, fmt.Errorf("the program has a secret argument that was stored as %s, and %d commands in the grid files of %s match it, not 1; "+
			"sweep it from its grid file, or pass the secret in an environment variable", Mask, len(matches), directory)
	}
	return matches[0], nil
}

// listStringArrays returns the arrays of strings at any depth of a decoded document.
func listStringArrays(value any) (arrays [][]string) {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			arrays = append(arrays, listStringArrays(member)...)
		}
	case []any:
		var texts []string
		for _, element := range value {
			if text, ok := element.(string); ok {
				texts = append(texts, text)
			}
			arrays = append(arrays, listStringArrays(element)...)
		}
		arrays = append(arrays, texts)
	}
	return arrays
}
