package main

import (
	"flag"
	"io"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"
)

func parse(args ...string) (*settings, error) {
	flags := flag.NewFlagSet("winch", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	return parseFlags(flags, args)
}

func TestFlagsAreReadAsPeopleTypeThem(t *testing.T) {
	s, err := parse("--max-unavailable= 25 %", "--host-cidrs=10.0.0.0/16, 10.1.0.0/16\n", "--resolver=127.0.0.53", "--log-level=DEBUG")
	require.NoError(t, err)
	require.Equal(t, "25%", s.target.Policy.MaxUnavailable.String())
	require.Equal(t, []netip.Prefix{netip.MustParsePrefix("10.0.0.0/16"), netip.MustParsePrefix("10.1.0.0/16")}, s.lifecycle.HostCIDRs)
	require.Equal(t, "127.0.0.53:53", s.resolver)
}

func TestBadFlagIsRefusedByName(t *testing.T) {
	for arg, name := range map[string]string{
		"--max-unavailable=0": "max-unavailable", "--max-unavailable=101%": "max-unavailable", "--max-unavailable=two": "max-unavailable",
		"--host-cidrs=10.0.0.1": "host-cidrs", "--ssh-port=65536": "ssh-port", "--resolver=dns": "resolver",
		"--maintenance-window=0 2 * * *": "duration", "stray": "stray",
	} {
		_, err := parse(arg)
		require.ErrorContains(t, err, name)
	}
}
