package simhost

import (
	"context"
	"log/slog"

	"github.com/go-logr/logr"
)

// logging has the agent log to a file, as its executable does on Windows: in JSON, and with no file before the first line.
func (p *Process) logging(file string) context.Context {
	if !p.host.config.Agent.Logs {
		return p.ctx
	}
	return logr.NewContext(p.ctx, logr.FromSlogHandler(slog.NewJSONHandler(agentLog{p, `C:\var\log\winch-agent\` + file}, nil)))
}

// agentLog counts as no system call and leaves nothing in the journal, so that a line more or less moves no test's cue.
type agentLog struct {
	process *Process
	path    string
}

func (l agentLog) Write(line []byte) (int, error) {
	h := l.process.host
	h.mu.Lock()
	defer h.unlock()
	if l.process.dead {
		return 0, ErrKilled
	}
	if _, err := h.disk.mkdirAll(Dir(l.path)); err != nil {
		return 0, err
	}
	file, err := h.disk.touch(l.path)
	if err != nil {
		return 0, err
	}
	return len(line), h.disk.write(file, line, file.content.size)
}
