package logging

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRepeatedKeyIsWrittenOnce(t *testing.T) {
	var out bytes.Buffer
	logger := Setup(t.Context(), &out, slog.LevelInfo)
	for range 3 {
		logger = logger.WithValues("host", "old")
	}
	logger.Info("Seen", "host", "new", "level", 3)
	require.Equal(t, 1, strings.Count(out.String(), `"host"`))
	require.Contains(t, out.String(), `"level":"info","msg":"Seen","host":"new","level_":3}`)
}

func TestStartUpChatterIsDebugOutput(t *testing.T) {
	var info, debug bytes.Buffer
	Setup(t.Context(), &info, slog.LevelInfo).Info("Starting workers")
	Setup(t.Context(), &debug, slog.LevelDebug).Info("Starting workers")
	require.Empty(t, info.String())
	require.Contains(t, debug.String(), `"level":"debug"`)
}

func TestShutdownLogsNoErrors(t *testing.T) {
	var out bytes.Buffer
	running, stop := context.WithCancel(t.Context())
	logger := Setup(running, &out, slog.LevelInfo)
	logger.Error(errors.New("real"), "Before")
	stop()
	logger.Error(context.Canceled, "After")
	require.Contains(t, out.String(), `"level":"error","msg":"Before"`)
	require.Contains(t, out.String(), `"level":"info","msg":"After"`)
}
