package redact

import (
	"regexp"
	"strings"
)

const (
	pathRoot = `(?:/|[A-Za-z]:(?:\\\\?|/)|\\\\+)`
	// An unquoted directory name excludes the operators of a formula, so that "a /b/(1+x)" is no path.
	directoryName = `[^\s/\\"'` + "`" + `()*^=,;:<>|]+`
	// Below the first level, a name may contain spaces if a separator follows it.
	directories = pathRoot + directoryName + `(?:/|\\\\?)(?:` + directoryName + `(?: [\pL\pN(\[][^\s/\\"',;:]*){0,3}(?:/|\\\\?))*`
)

var (
	// Between quotes, a directory name may contain any other character.
	quotedPath   = regexp.MustCompile(`(["'` + "`" + `](?:[\w-]+=)?)/(?:(?:[^/\\"'` + "`" + `\n ]| [^/\\"'` + "`" + `\n-])+/)+([^\s/\\"'` + "`" + `]+\\?["'` + "`" + `])`)
	unquotedPath = regexp.MustCompile(`(^|[\s"'` + "`" + `=(\[,]|\\n|file://)` + directories + `([\pL\pN_.])`)
)

// ShortenPaths replaces each absolute path in text by its last element. URLs and relative paths are unchanged.
func ShortenPaths(text string) string {
	if !strings.ContainsAny(text, `/\`) {
		return text
	}
	return unquotedPath.ReplaceAllString(quotedPath.ReplaceAllString(text, "$1$2"), "$1$2")
}
