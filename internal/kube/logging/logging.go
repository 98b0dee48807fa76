// Package logging sends all of the operator's output, its libraries' too, through one JSON logger.
package logging

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
)

// Setup installs the logger. Once running ends, errors are logged as information: they are the echo of the shutdown.
func Setup(running context.Context, out io.Writer, level slog.Level) logr.Logger {
	h := handler{json: slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level, ReplaceAttr: lowerLevel}), running: running}
	logger := logr.FromSlogHandler(h)
	slog.SetDefault(slog.New(h))
	klog.SetLogger(logger)
	ctrl.SetLogger(logger)
	return logger
}

func lowerLevel(_ []string, attr slog.Attr) slog.Attr {
	if level, ok := attr.Value.Any().(slog.Level); ok && attr.Key == slog.LevelKey {
		switch {
		case level >= slog.LevelError:
			return slog.String(attr.Key, "error")
		case level >= slog.LevelInfo:
			return slog.String(attr.Key, "info")
		default:
			return slog.String(attr.Key, "debug")
		}
	}
	return attr
}

// chatter is what controller-runtime says for each controller, watch or probe as it starts and stops. It is debug output.
var chatter = []string{
	"Starting EventSource", "Starting Controller", "Starting workers", "Registering webhook", "healthz check failed",
	"Shutdown signal received", "All workers finished", "Stopping and waiting for",
}

// handler writes each key once, with its latest value. Libraries repeat keys, and slog would write both.
type handler struct {
	json    slog.Handler
	running context.Context
	attrs   []slog.Attr
}

func (h handler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.json.Enabled(ctx, level)
}

func (h handler) WithGroup(string) slog.Handler { return h }

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Clone(h.attrs)
	for _, attr := range attrs {
		if attr.Key == slog.TimeKey || attr.Key == slog.LevelKey || attr.Key == slog.MessageKey {
			attr.Key += "_"
		}
		h.attrs = append(slices.DeleteFunc(h.attrs, func(a slog.Attr) bool { return a.Key == attr.Key }), attr)
	}
	return h
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	if h.running.Err() != nil {
		record.Level = min(record.Level, slog.LevelInfo)
	}
	if slices.ContainsFunc(chatter, func(prefix string) bool { return strings.HasPrefix(record.Message, prefix) }) {
		if record.Level = slog.LevelDebug; !h.Enabled(ctx, record.Level) {
			return nil
		}
	}
	own := slices.Collect(record.Attrs)
	unique := slog.NewRecord(record.Time, record.Level, record.Message, 0)
	unique.AddAttrs(h.WithAttrs(own).(handler).attrs...)
	return h.json.Handle(ctx, unique)
}
