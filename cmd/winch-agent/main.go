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
	return agent.Main(logTo("commands.log"), winsys.New(), args, os.Stdout)
}

// logTo makes its file at the first line, so a command that changes nothing leaves no trace.
// The service has a file of its own, because Windows cannot rotate one that another process holds open.
func logTo(name string) context.Context {
	file := &lumberjack.Logger{Filename: agent.LogDir + `\` + name, MaxSize: logMegabytes, MaxBackups: oldLogs}
	return logr.NewContext(context.Background(), logr.FromSlogHandler(slog.NewJSONHandler(file, nil)))
}
