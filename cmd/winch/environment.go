package main

import (
	"cmp"
	"flag"
	"os"
	"slices"
	"strings"

	"github.com/winch-operator/winch/internal/kube/envflag"
)

// read sets the flags from the command line, from Winch's variables and last from upstream's, so that the settings of
// a Subscription carry over.
func (s *settings) read(flags *flag.FlagSet, args []string) error {
	debug := flags.Bool("debugLogging", false, "upstream's name for --log-level=debug with --host-debug")
	parser := envflag.New(flags)
	if err := parser.Parse(slices.Concat(args, strings.Fields(os.Getenv("ARGS")))); err != nil {
		return err
	}
	s.unknownVariables = parser.Unknown()
	fromVariable := func(flagName, variable string) error { return parser.Fallback(flagName, variable, os.Getenv(variable)) }
	err := cmp.Or(
		fromVariable("host-log-size", "SERVICES_LOG_FILE_SIZE"),
		fromVariable("host-log-age", "SERVICES_LOG_FILE_AGE"),
		fromVariable("host-log-flush", "SERVICES_LOG_FLUSH_INTERVAL"),
	)
	if err != nil || !*debug {
		return err
	}
	return cmp.Or(parser.Fallback("log-level", "--debugLogging", "debug"), parser.Fallback("host-debug", "--debugLogging", "true"))
}
