package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/suggest"
)

const bashCompletion = `_complete_{{.Program}}() {
	local word current=${COMP_WORDS[COMP_CWORD]} commands='{{.Commands}}' flags='{{index .Flags ""}}'
	for word in "${COMP_WORDS[@]:1:$((COMP_CWORD - 1))}"; do
		case $word in
{{- range $command, $flags := .Flags}}{{if $command}}
		{{$command}}) commands='' flags='{{$flags}}' && break ;;{{end}}{{end}}
		esac
	done
	COMPREPLY=()
	if [[ $current == -* ]]; then
		COMPREPLY=($(compgen -W "$flags" -- "$current"))
	elif [[ ${COMP_WORDS[COMP_CWORD - 1]} != -* ]]; then
		COMPREPLY=($(compgen -W "$commands" -- "$current"))
	fi
}
complete -o default -F _complete_{{.Program}} {{.Program}}
`

// completionTemplates maps a shell to a script that completes commands and flags, and otherwise file names.
var completionTemplates = map[string]string{
	"bash": bashCompletion,
	"zsh":  "autoload -U +X bashcompinit && bashcompinit\n" + bashCompletion,
	"fish": `complete -c {{.Program}} -n __fish_use_subcommand -a '{{.Commands}}'
{{range $command, $flags := .Flags}}for flag in {{$flags}}
	complete -c {{$.Program}} -n '{{if $command}}__fish_seen_subcommand_from {{$command}}{{else}}__fish_use_subcommand{{end}}' -o (string sub -s 2 -- $flag)
end
{{end}}`,
}

// newCompletionCommand returns the command that prints p's completion script.
func (p *Program) newCompletionCommand() Command {
	shells := slices.Sorted(maps.Keys(completionTemplates))
	printScript := func(_ context.Context, invocation *Invocation) error {
		source, found := completionTemplates[invocation.Args[0]]
		if !found {
			return input.Errorf("unknown shell %q; %s", invocation.Args[0], suggest.FormatHint(invocation.Args[0], shells))
		}
		var commandNames []string
		flagsByCommand := map[string]string{}
		for _, command := range p.Commands {
			var flagNames []string
			flags, _ := command.declareFlags()
			flags.VisitAll(func(flag *pflag.Flag) { flagNames = append(flagNames, "-"+flag.Name) })
			commandNames, flagsByCommand[command.Name] = append(commandNames, command.Name), strings.Join(flagNames, " ")
		}
		return template.Must(template.New("").Parse(source)).Execute(invocation.Stdout,
			map[string]any{"Program": p.Name, "Commands": strings.Join(commandNames[1:], " "), "Flags": flagsByCommand})
	}
	return Command{
		Name: "completion", Usage: strings.Join(shells, "|"), MinArgs: 1, MaxArgs: 1,
		Summary:  "Print a shell completion script. Load it from the shell's startup file.",
		Examples: []string{"source <(" + p.Name + " completion bash)", p.Name + " completion fish | source"},
		Setup:    func(*pflag.FlagSet) Action { return printScript },
	}
}
