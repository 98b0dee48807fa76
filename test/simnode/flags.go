package simnode

import (
	"flag"
	"fmt"
	"io"
	"strings"
)

// grammar is a program's command line. Each field lists flag names, separated by spaces.
type grammar struct {
	// required flags must have a value, and requiredSwitches must be on.
	required, requiredSwitches string
	optional, switches         string
	// takesCommand allows arguments after the flags.
	takesCommand bool
}

// commandLine is what a program was told.
type commandLine struct {
	set *flag.FlagSet
}

// parse refuses an unknown flag, as every real program does.
func (g grammar) parse(args []string) (commandLine, error) {
	set := flag.NewFlagSet("", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	for name := range strings.FieldsSeq(g.required + " " + g.optional) {
		set.String(name, "", "")
	}
	for name := range strings.FieldsSeq(g.requiredSwitches + " " + g.switches) {
		set.Bool(name, false, "")
	}
	line := commandLine{set}
	if err := set.Parse(args); err != nil {
		return line, err
	}
	if set.NArg() > 0 && !g.takesCommand {
		return line, fmt.Errorf("unexpected argument %q", set.Arg(0))
	}
	for name := range strings.FieldsSeq(g.required + " " + g.requiredSwitches) {
		if line.get(name) == set.Lookup(name).DefValue {
			return line, fmt.Errorf("--%s is needed", name)
		}
	}
	for _, arg := range args {
		if strings.Contains(arg, "${") {
			return line, fmt.Errorf("argument %q holds a placeholder", arg)
		}
	}
	return line, nil
}

func (c commandLine) get(name string) string { return c.set.Lookup(name).Value.String() }

// need is nil when a condition holds, so that a list of them reads as a checklist.
func need(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}
