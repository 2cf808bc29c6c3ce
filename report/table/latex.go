package table

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/stepsweep/stepsweep/internal/terminal"
)

// A table of over maxTabularRows, which would exceed TeX's largest dimension, is split into pages of pageRowCount.
const maxTabularRows, pageRowCount = 1000, 40

// writeLaTeX writes a booktabs table in ASCII, which every TeX engine and font encoding accepts.
func (t *Table) writeLaTeX(w io.Writer) ([]string, error) {
	columns, notes, err := t.formatColumns()
	if err != nil || len(columns) == 0 {
		return nil, err
	}
	var alignments strings.Builder
	for _, column := range columns {
		alignments.WriteString(column.chooseAlignment("l", "r"))
	}
	out, encoder := bufio.NewWriter(w), new(latexEncoder)
	fmt.Fprintln(out, `% Requires \usepackage{booktabs}`)
	if t.Title != "" {
		fmt.Fprintf(out, "%% %s\n", terminal.SanitizeLine(t.Title))
	}
	rows := t.encodeRows(columns, encoder.encodeCell, `\textbf{\boldmath %s}`)
	pages := [][][]string{rows[1:]}
	if len(rows[1:]) > maxTabularRows {
		pages = slices.Collect(slices.Chunk(rows[1:], pageRowCount))
	}
	for i, page := range pages {
		if i > 0 {
			fmt.Fprintln(out)
		}
		fmt.Fprintf(out, "\\begin{tabular}{%s}\n\\toprule\n%s \\\\\n\\midrule\n", alignments.String(), strings.Join(rows[0], " & "))
		for _, row := range page {
			fmt.Fprintln(out, strings.Join(row, " & "), `\\`)
		}
		fmt.Fprint(out, "\\bottomrule\n\\end{tabular}\n")
	}
	if encoder.hasUnknownCharacters {
		notes = append(notes, "characters that LaTeX has no command for are written as their code points, such as U+65E5")
	}
	return notes, out.Flush()
}

type latexEncoder struct{ hasUnknownCharacters bool }

var (
	numberPattern       = regexp.MustCompile(`^(-?[\d.]+)(?:e(?:\+|(-))0*(\d+))?$`)
	alphanumericPattern = regexp.MustCompile(`^[[:alnum:]]$`)
)

func (e *latexEncoder) encodeCell(text string) string {
	match := numberPattern.FindStringSubmatch(text)
	switch {
	case text == "-":
		return "--"
	case match != nil && match[3] != "":
		return "$" + strings.TrimPrefix(match[1]+`\times10^{`+match[2]+match[3]+"}$", `1\times`)
	case match != nil && text[0] == '-':
		return "$" + text + "$"
	}
	var parts []string
	for _, r := range norm.NFD.String(text) {
		command, isKnown := latexCommands[r]
		switch accent, isAccent := latexAccents[r]; {
		case isKnown:
			parts = append(parts, command)
		case strings.ContainsRune("#$%&_{}", r):
			parts = append(parts, `\`+string(r))
		case strings.ContainsRune("[]*-,'!?", r) && !endsInAlphanumeric(parts): // braces prevent ligatures, and optional arguments of \\
			parts = append(parts, "{"+string(r)+"}")
		case r < 0x80:
			parts = append(parts, string(r))
		case isAccent && endsInAlphanumeric(parts):
			parts[len(parts)-1] = accent + "{" + parts[len(parts)-1] + "}"
		default:
			parts, e.hasUnknownCharacters = append(parts, fmt.Sprintf("{[%U]}", r)), true
		}
	}
	return strings.Join(parts, "")
}

func endsInAlphanumeric(parts []string) bool {
	return len(parts) > 0 && alphanumericPattern.MatchString(parts[len(parts)-1])
}

var latexAccents = map[rune]string{
	0x300: "\\`", 0x301: `\'`, 0x302: `\^`, 0x303: `\~`, 0x304: `\=`, 0x306: `\u`, 0x307: `\.`, 0x308: `\"`,
	0x30a: `\r`, 0x30b: `\H`, 0x30c: `\v`, 0x327: `\c`,
}

var latexCommands = func() map[rune]string {
	commands := map[rune]string{
		'\\': `\textbackslash{}`, '^': `\^{}`, '~': `\~{}`, '"': `\texttt{"}`, '`': "\\`{}", '–': "{--}", '—': "{---}", '…': `\dots{}`,
		'ß': `\ss{}`, 'æ': `\ae{}`, 'Æ': `\AE{}`, 'ø': `\o{}`, 'Ø': `\O{}`, 'œ': `\oe{}`, 'ł': `\l{}`, 'Ł': `\L{}`, '‘': "{`}", '’': "{'}",
	}
	for entry := range strings.FieldsSeq(`<< >> || −- ×\times ·\cdot ±\pm ≤\leq ≥\geq ≈\approx →\rightarrow ∞\infty ‖\| ∇\nabla °^\circ
		²^2 ³^3 ₀_0 ₁_1 ₂_2 µ\mu α\alpha β\beta γ\gamma δ\delta ε\epsilon ζ\zeta η\eta θ\theta ι\iota κ\kappa λ\lambda μ\mu
		ν\nu ξ\xi π\pi ρ\rho σ\sigma τ\tau υ\upsilon φ\phi χ\chi ψ\psi ω\omega Γ\Gamma Δ\Delta Θ\Theta Λ\Lambda Π\Pi
		Σ\Sigma Φ\Phi Ψ\Psi Ω\Omega`) {
		runes := []rune(entry) // a character, then its command in math mode
		commands[runes[0]] = "$" + string(runes[1:]) + "$"
	}
	return commands
}()
