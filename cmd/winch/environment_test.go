package main

import (
	"flag"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/spec/render"
)

func TestEveryFlagHasAVariable(t *testing.T) {
	flags := flag.NewFlagSet("winch", flag.ContinueOnError)
	defaults, err := parseFlags(flags, nil)
	require.NoError(t, err)
	flags.VisitAll(func(f *flag.Flag) {
		t.Run(f.Name, func(t *testing.T) {
			t.Setenv("WINCH_"+strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_")), "junk")
			// Either the value is refused, or it changes the settings.
			if s, err := parse(); err == nil {
				assert.Empty(t, s.unknownVariables)
				assert.NotEqual(t, defaults, s)
			}
		})
	})
}

func TestAFlagBeatsItsVariableAndThatBeatsUpstreams(t *testing.T) {
	t.Setenv("WINCH_SSH_PORT", "23")
	t.Setenv("WINCH_VERIFY_TIMEOUT", " 3m\r\n")
	t.Setenv("WINCH_PROBE_PODS", "False\n")
	t.Setenv("WINCH_HOST_LOG_AGE", "1h")
	t.Setenv("WINCH_LOG_LEVEL", "error")
	t.Setenv("SERVICES_LOG_FILE_AGE", "2h")
	t.Setenv("ARGS", "--debugLogging")
	s, err := parse("--ssh-port=24")
	require.NoError(t, err)
	assert.EqualValues(t, 24, s.lifecycle.SSHPort)
	assert.Equal(t, 3*time.Minute, s.lifecycle.VerifyTimeout)
	assert.False(t, s.lifecycle.ProbePods)
	assert.Equal(t, time.Hour, s.target.Render.LogAge)
	assert.Equal(t, slog.LevelError, s.logLevel)
}

func TestTheSettingsOfUpstreamsSubscriptionCarryOver(t *testing.T) {
	t.Setenv("ARGS", " --debugLogging  --max-unavailable=3\n")
	t.Setenv("SERVICES_LOG_FILE_SIZE", "100M")
	t.Setenv("SERVICES_LOG_FILE_AGE", "24h")
	t.Setenv("SERVICES_LOG_FLUSH_INTERVAL", "1s")
	s, err := parse()
	require.NoError(t, err)
	assert.Equal(t, render.Options{Debug: true, LogSize: 100_000_000, LogAge: 24 * time.Hour, LogFlush: time.Second}, s.target.Render)
	assert.Equal(t, slog.LevelDebug, s.logLevel)
	assert.Equal(t, "3", s.target.Policy.MaxUnavailable.String())
}

func TestABadVariableIsOneClearLine(t *testing.T) {
	for variable, want := range map[string]string{
		"WINCH_VERIFY_TIMEOUT=10\n":   `--verify-timeout (WINCH_VERIFY_TIMEOUT) cannot be "10\n": want a duration such as 90s or 10m`,
		"WINCH_PROBE_PODS=maybe":      `--probe-pods (WINCH_PROBE_PODS) cannot be "maybe": want true or false`,
		"WINCH_SSH_PORT=0":            `--ssh-port (WINCH_SSH_PORT) cannot be "0": want a port from 1 to 65535`,
		"WINCH_LOG_LEVEL=loud":        `--log-level (WINCH_LOG_LEVEL) cannot be "loud": want debug, info or error`,
		"SERVICES_LOG_FILE_SIZE=100m": `SERVICES_LOG_FILE_SIZE cannot be "100m": want a size of at least 1M, such as 100Mi, or 0`,
		"ARGS=--debug":                `flag provided but not defined: -debug; --help lists the flags`,
	} {
		name, value, _ := strings.Cut(variable, "=")
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, value)
			_, err := parse()
			assert.EqualError(t, err, want)
		})
	}
}

func TestAMisspeltVariableIsNoticed(t *testing.T) {
	t.Setenv("WINCH_MAXUNAVAILABLE", "2")
	s, err := parse()
	require.NoError(t, err)
	assert.Equal(t, []string{"WINCH_MAXUNAVAILABLE"}, s.unknownVariables)
}
