package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/internal/input"
)

// Width is the maximum number of columns of terminal output.
const Width = 100

// WrapText wraps a paragraph to Width, and indents all its lines but the first.
func WrapText(paragraph, indent string) string {
	lines := strings.Split(text.WrapSoft(paragraph, Width-len(indent)), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n"+indent)
}

func (p Program) formatTitle(c *Command) string { return strings.TrimSpace(p.Name + " " + c.Name) }

func (p Program) wrapUsageError(c *Command, err error) error {
	return input.Errorf("%w\nusage: %s %s\nsee `%[2]s -h`", err, p.formatTitle(c), c.Usage)
}

func (p Program) printHelp(out io.Writer, c *Command, flags *pflag.FlagSet) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer w.Flush()
	fmt.Fprintf(w, "%s\n\nUsage: %s %s\n", WrapText(c.Summary, ""), p.formatTitle(c), c.Usage)
	if c.Name == "" {
		fmt.Fprintln(w, "\nCommands, each with its own -h:")
		for _, other := range p.Commands[1:] {
			firstSentence, _, _ := strings.Cut(other.Summary, ". ")
			fmt.Fprintf(w, "  %s\t%s\n", other.Name, strings.TrimSuffix(firstSentence, "."))
		}
	}
	fmt.Fprintln(w, "\nFlags:")
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		if !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		fmt.Fprintf(w, "  -%s %s\t%s\n", f.Name, value, usage)
	})
	fmt.Fprintf(w, "\nExamples:\n  %s\n", strings.Join(c.Examples, "\n  "))
}
