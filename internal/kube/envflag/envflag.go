// Package envflag reads flags from the command line and from the environment.
package envflag

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/peterbourgon/ff/v3"
)

const prefix = "WINCH"

// Name gives a flag's variable: WINCH_LOG_LEVEL for log-level.
func Name(flagName string) string {
	return prefix + "_" + strings.ToUpper(strings.ReplaceAll(flagName, "-", "_"))
}

// Parser sets flags. Its errors are one line, and name the setting, the value and what is wanted.
type Parser struct {
	flags *flag.FlagSet
	// refusal explains the last value that was refused, which ff and flag would bury in their own words.
	refusal error
}

// New gives a parser for all the flags that are defined so far.
func New(defined *flag.FlagSet) *Parser {
	p := &Parser{flags: flag.NewFlagSet(defined.Name(), flag.ContinueOnError)}
	p.flags.SetOutput(io.Discard)
	defined.VisitAll(func(f *flag.Flag) { p.flags.Var(value{f.Value, f.Name, p}, f.Name, f.Usage) })
	return p
}

// Parse takes each flag from the arguments, or else from its variable.
func (p *Parser) Parse(args []string) error {
	switch err := ff.Parse(p.flags, args, ff.WithEnvVarPrefix(prefix)); {
	case p.refusal != nil:
		return p.refusal
	case errors.Is(err, flag.ErrHelp):
		return flag.ErrHelp
	case err != nil:
		return fmt.Errorf("%w; --help lists the flags", errors.Unwrap(err))
	case p.flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: every setting is a flag", p.flags.Arg(0))
	}
	return nil
}

// Fallback gives a flag that is still unset a value from another source, unless that value is blank.
func (p *Parser) Fallback(flagName, source, text string) error {
	given := false
	p.flags.Visit(func(f *flag.Flag) { given = given || f.Name == flagName })
	if given || strings.TrimSpace(text) == "" {
		return nil
	}
	return p.flags.Lookup(flagName).Value.(value).set(source, text)
}

// Unknown gives the variables that have the prefix and belong to no flag.
func (p *Parser) Unknown() (unknown []string) {
	var known []string
	p.flags.VisitAll(func(f *flag.Flag) { known = append(known, Name(f.Name)) })
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(strings.ToUpper(name), prefix+"_") && !slices.Contains(known, name) {
			unknown = append(unknown, name)
		}
	}
	return unknown
}

// value trims what it is given: a variable that comes from a ConfigMap often ends in a newline.
type value struct {
	flag.Value
	name   string
	parser *Parser
}

func (v value) Set(text string) error {
	v.parser.refusal = v.set(fmt.Sprintf("--%s (%s)", v.name, Name(v.name)), text)
	return v.parser.refusal
}

func (v value) IsBoolFlag() bool {
	boolean, ok := v.Value.(interface{ IsBoolFlag() bool })
	return ok && boolean.IsBoolFlag()
}

func (v value) set(source, text string) error {
	err := v.Value.Set(strings.TrimSpace(text))
	if err == nil {
		return nil
	}
	// The standard types say only "parse error".
	if getter, ok := v.Value.(flag.Getter); ok {
		switch getter.Get().(type) {
		case time.Duration:
			err = errors.New("want a duration such as 90s or 10m")
		case bool:
			err = errors.New("want true or false")
		case int, int64, uint, uint64:
			err = errors.New("want a whole number")
		}
	}
	return fmt.Errorf("%s cannot be %q: %w", source, text, err)
}
