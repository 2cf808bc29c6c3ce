package redact

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestMaskArguments(t *testing.T) {
	t.Setenv("SERVICE_KEY", "from-environment")
	for arguments, expected := range map[string]string{
		"fit.py|--token=a b\"c|--password|x|-v":           "fit.py|--token=***|--password|***|-v",
		"API_TOKEN=1|--apiKey=2|--db-pass=3|--key=4":      "API_TOKEN=***|--apiKey=***|--db-pass=***|--key=***",
		"pg://me:pw@host/db|https://host/?token=a&b=1":    "pg://me:***@host/db|https://host/?token=***&b=1",
		"sh|-c|fit --secret abc --dim 3":                  "sh|-c|fit --secret *** --dim 3",
		"--x=from-environment|--auth|--verbose":           "--x=***|--auth|--verbose",
		"--low-pass=0.5|--two-pass|a.csv|--no-auth|b.csv": "--low-pass=0.5|--two-pass|a.csv|--no-auth|b.csv",
		"-H|X-Api-Key: abcd1234":                          "-H|X-Api-Key: ***",
		"--max-tokens=5|--sort-key=a|--bypass=1|token|x":  "--max-tokens=5|--sort-key=a|--bypass=1|token|x",
	} {
		if actual := MaskArguments(strings.Split(arguments, "|")); !slices.Equal(actual, strings.Split(expected, "|")) {
			t.Errorf("got %q, expected %q", actual, expected)
		}
	}
	if MaskArguments(nil) != nil {
		t.Error("nil arguments became non-nil")
	}
}

func TestMaskText(t *testing.T) {
	t.Setenv("API_TOKEN", "sk-123456")
	t.Setenv("USE_AUTH", "1")
	t.Setenv("SORT_KEY", "accuracy")
	t.Setenv("API_TOKEN_PROD", `Zx9"k\q77`)
	t.Setenv("DATABASE_URL", "pg://me:opensesame@host/db")
	for text, expected := range map[string]string{
		`command = ["f.py", "--token=a b", "--password", "c\"d", "--n=1"]`: `command = ["f.py", "--token=***", "--password", "***", "--n=1"]`,
		`['--secret', 'a', '--api-key=b c']`:                               `['--secret', '***', '--api-key=***']`,
		"401 for sk-123456 and hunter22 at x = 1":                          "401 for *** and *** at x = 1",
		"`f.py --token=abc`: Authorization: Bearer abcdefgh.1":             "`f.py --token=***`: Authorization: Bearer ***",
		`accuracy: Zx9"k\q77 "Zx9\"k\\q77" 'Zx9"k\\q77' opensesame`:        `accuracy: *** "***" '***' ***`,
		"unexpected token: x":                                              "unexpected token: x",
	} {
		if actual := MaskText(text, "--password", "hunter22"); actual != expected || MaskText(actual) != expected {
			t.Errorf("got %q, expected %q", actual, expected)
		}
	}
}

func TestRestoreArguments(t *testing.T) {
	directory := t.TempDir()
	grid := `problem = [{ command = ["a", "--token=1"] }, { command = ["b", "--token=2"] }, { command = ["b", "--token=3"] }, { command = ["c", "***"] }]`
	if err := os.WriteFile(filepath.Join(directory, "grid.toml"), []byte(grid), 0o600); err != nil {
		t.Fatal(err)
	}
	for masked, expected := range map[string]string{"a --token=***": "a --token=1", "b --token=***": "", "c ***": "c ***", "d --token=***": "", "e -v": "e -v"} {
		if actual, err := RestoreArguments(strings.Fields(masked), directory); strings.Join(actual, " ") != expected || (err != nil) != (expected == "") {
			t.Errorf("%s: got %q (%v), expected %q", masked, actual, err, expected)
		}
	}
}

func TestShortenPaths(t *testing.T) {
	for text, expected := range map[string]string{
		"/home/me/fit/grid.toml":                         "grid.toml",
		`File "/home/me/my work (2)/f.py", line 3`:       `File "f.py", line 3`,
		"open /home/me/My Documents/data.csv: failed":    "open data.csv: failed",
		`{"command":["/usr/bin/python3","--in=/a/b.c"]}`: `{"command":["python3","--in=b.c"]}`,
		"`/usr/bin/python3 /home/me/f.py`":               "`python3 f.py`",
		`C:\Users\me\f.py and "C:\\Users\\me\\g.py"`:     `f.py and "g.py"`,
		"a /b/(1+x) + x/y/z, data/a.csv, ./b/c.csv":      "a /b/(1+x) + x/y/z, data/a.csv, ./b/c.csv",
		"https://example.org/a/b":                        "https://example.org/a/b",
	} {
		if actual := ShortenPaths(text); actual != expected {
			t.Errorf("got %q, expected %q", actual, expected)
		}
	}
}
