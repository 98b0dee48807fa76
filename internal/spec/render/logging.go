package render

import (
	"fmt"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/spec/payload"
)

// rotationSince is the first Kubernetes release whose log runner can rotate. Older ones refuse the flags.
const rotationSince = 34

// loggedService adds a service behind the log runner, for programs that write only to standard error.
func (b *builder) loggedService(service hostspec.Service) {
	log := b.logFile(service.Name)
	runner := []string{b.program(payload.LogRunner), "-log-file=" + log}
	if b.minor < rotationSince {
		b.rotatedByAgent(log)
	} else {
		runner = append(runner,
			fmt.Sprintf("-log-file-size=%d", b.options.LogSize),
			"-log-file-age="+b.options.LogAge.String(),
			"-flush-interval="+b.options.LogFlush.String())
	}
	// The service manager knows only the runner's process, so it cannot end the program's.
	program := service.Command[0]
	service.Log = log
	service.Reads = append(service.Reads, program)
	service.Helpers = append(service.Helpers, program)
	service.Command = append(runner, service.Command...)
	b.service(service)
}

// rotatedByAgent bounds a log whose program cannot. That program must open it for appending.
func (b *builder) rotatedByAgent(path string) string {
	if b.options.LogSize > 0 {
		b.core.Logs = append(b.core.Logs, hostspec.Log{Path: path, MaxBytes: b.options.LogSize})
	}
	return path
}

func (b *builder) verbosityFlag() string {
	if b.options.Debug {
		return "--v=4"
	}
	return "--v=2"
}

func (b *builder) logLevel() string {
	if b.options.Debug {
		return "debug"
	}
	return "info"
}
