//go:build ignore

// Wine 8 has neither the management library nor the counters from which the exporter's collectors are built.
package main

import (
	"context"
	"log/slog"

	"github.com/prometheus-community/windows_exporter/pkg/collector"
)

func init() { replace((*collector.Collection).Build, buildNothing) }

func buildNothing(*collector.Collection, context.Context, *slog.Logger) error { return nil }
