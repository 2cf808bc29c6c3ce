// Package redact removes secrets from text before it is stored, and absolute paths before it is shared.
package redact

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
)

// Mask replaces each secret.
const Mask = "***"

// minSecretLength is the length from which a known secret is masked wherever it occurs. Shorter
// values would match unrelated text.
const minSecretLength = 6

// secretName matches names such as token, db_password, apiKey and AWS_SECRET_ACCESS_KEY, and not
// max_tokens, sort-key, token-file or low-pass.
const secretName = `(?i:[\w.-]*(?:token|secret|passw(?:or)?d|passphrase|credentials?|authorization|(?:api|access|secret|private|licen[cs]e|auth)[_-]?key)` +
	`|(?:[\w.-]*(?:db|sql|pg|redis|smtp|ftp|http|proxy|basic|user|admin|root)[_-]?)?(?:pass|auth)|[\w-]*[_-](?:pwd|pat)|-(?:key|pwd))`

// Every match of a pattern contains one of secretHints, which are much faster to search for.
var secretHints = []string{"token", "secret", "pass", "credential", "auth", "key", "pwd", "_pat", "-pat", "bearer", "://"}

var (
	secretVariable = regexp.MustCompile(`^(?:` + secretName + `|\w+_(?:PASS|AUTH))$`)
	// The value of a possibleSecretVariable, such as OPENAI_KEY or TOKEN_PROD, is a secret if it looks random.
	possibleSecretVariable = regexp.MustCompile(`(?i)(?:^|_)(?:key|token|secret|passw(?:or)?d|apikey)s?(?:_|\d*$)`)
	plainValue             = regexp.MustCompile(`^(?:[a-z_. -]{0,15}|[-+.\deE]{0,12}|[/~].*)$`)
	secretOption           = regexp.MustCompile(`^--?` + secretName + `$`)
	// A secretAssignment is a whole argument, so its value may contain spaces and quotes.
	secretAssignment = regexp.MustCompile(`(?s)^(-*` + secretName + `=)(.+)$`)
	// In each of secretPatterns, the first group precedes the secret and the second is the secret.
	secretPatterns = []*regexp.Regexp{
		regexp.MustCompile(`("-*` + secretName + `=|"--?` + secretName + `"\s*,\s*")((?:[^"\\\n]|\\.)+)`),
		regexp.MustCompile(`('-*` + secretName + `=|'--?` + secretName + `'\s*,\s*')([^'\n]+)`),
		regexp.MustCompile(`((?:^|[\s` + "`" + `?&;"'])(?:-*` + secretName + `=|--` + secretName + ` +)(?:\\?["'])?)([^\s"'\\&` + "`" + `]+)`),
		regexp.MustCompile(`(\bBearer |(?i:authorization: (?:basic|token)|api-key:) )([\w.~+/=-]{8,})`),
	}
	urlPassword    = regexp.MustCompile(`(://[^\s/:@"']*:)([^\s/@"']+)@`)
	literalEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// MaskArguments returns a copy of args in which Mask replaces each secret: the value of an option
// with a name such as --token, a password in a URL, or the value of a secret environment variable.
func MaskArguments(args []string) []string {
	masked := slices.Clone(args)
	for i, arg := range args {
		if i > 0 && secretOption.MatchString(args[i-1]) && !strings.HasPrefix(arg, "--") {
			masked[i] = Mask
		} else {
			masked[i] = MaskText(secretAssignment.ReplaceAllString(arg, "${1}"+Mask))
		}
	}
	return masked
}

// MaskText masks the secrets that MaskArguments recognizes, in text such as a command line, TOML or
// JSON. It also masks the secrets of args wherever they occur. Masked TOML and JSON stay valid.
func MaskText(text string, args ...string) string {
	for _, secret := range listSecrets(args) {
		text = strings.ReplaceAll(text, secret, Mask)
	}
	if lower := strings.ToLower(text); !slices.ContainsFunc(secretHints, func(hint string) bool { return strings.Contains(lower, hint) }) {
		return text
	}
	for _, pattern := range secretPatterns {
		text = pattern.ReplaceAllString(text, "${1}"+Mask)
	}
	return urlPassword.ReplaceAllString(text, "${1}"+Mask+"@")
}

// listSecrets returns the secret values in args and in the environment, longest first.
func listSecrets(args []string) (secrets []string) {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if password := urlPassword.FindStringSubmatch(value); password != nil {
			secrets = append(secrets, password[2])
		}
		if secretVariable.MatchString(name) || possibleSecretVariable.MatchString(name) && !plainValue.MatchString(value) {
			secrets = append(secrets, value)
			secrets = append(secrets, strings.Split(value, "\n")...) // output may hold only some lines of a key
		}
	}
	for i, arg := range args {
		if i > 0 && secretOption.MatchString(args[i-1]) {
			secrets = append(secrets, arg)
		}
		for _, pattern := range append([]*regexp.Regexp{secretAssignment, urlPassword}, secretPatterns...) {
			for _, match := range pattern.FindAllStringSubmatch(arg, -1) {
				secrets = append(secrets, match[2])
			}
		}
	}
	for _, secret := range secrets { // as a string literal shows it
		secrets = append(secrets, literalEscaper.Replace(secret), strings.ReplaceAll(secret, `\`, `\\`))
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < minSecretLength })
}
