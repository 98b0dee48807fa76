//go:build windows

// Command winch-agent converges a Windows host to the spec that the operator sends it.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"golang.org/x/sys/windows/svc"
	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/agent/winsys"
	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	logMegabytes = 10
	oldLogs      = 3
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 1 && args[0] == agent.ServiceCommand {
		return svc.Run(agent.ServiceName, service{})
	}
	if len(args) == 1 && args[0] == winsys.UpdatesCommand {
		return winsys.ServeUpdates(os.Stdin, os.Stdout)
	}
	return agent.Main(logTo(hostspec.AgentCommandLog), winsys.New(), args, os.Stdout)
}

// logTo makes its file at the first line, so a command that changes nothing leaves no trace.
func logTo(path string) context.Context {
	file := &lumberjack.Logger{Filename: path, MaxSize: logMegabytes, MaxBackups: oldLogs}
	return logr.NewContext(context.Background(), logr.FromSlogHandler(slog.NewJSONHandler(file, nil)))
}
