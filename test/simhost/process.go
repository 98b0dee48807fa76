package simhost

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/winch-operator/winch/internal/agent"
)

// ErrKilled is what every call of a process gives once it was killed or its host lost power.
var ErrKilled = errors.New("the process was killed")

// Process is one running program and its view of the host.
type Process struct {
	// Args are the arguments after the executable.
	Args []string
	// Image is what the executable was recognised as.
	Image Executable

	host       *Host
	executable string
	variables  map[string]string
	ctx        context.Context
	cancel     context.CancelFunc

	// The rest is guarded by the host's lock.
	file            *node
	parent          *Process
	service         *service
	handles         map[*handle]bool
	calls, lastCall int
	started         bool
	stopping        bool
	dead            bool
}

var _ agent.System = (*Process)(nil)

// Spawn makes a process that the caller drives, as a test drives the agent. If the executable is on the disk,
// the process holds it until it is killed. On a host that is off, the process is dead from the start.
func (h *Host) Spawn(executable string) *Process {
	h.mu.Lock()
	defer h.unlock()
	return h.spawn(executable)
}

func (h *Host) spawn(executable string) *Process {
	p := &Process{host: h, executable: executable, handles: map[*handle]bool{}, lastCall: -1}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	if h.boot == nil {
		p.dead = true
		p.cancel()
		return p
	}
	h.boot.processes[p] = true
	p.variables = maps.Clone(h.boot.variables)
	if p.file, _ = h.disk.findFile(executable); p.file != nil {
		p.file.running++
	}
	return p
}

// call makes one system call, with the host locked.
func (p *Process) call(act func(h *Host) error) error {
	p.host.mu.Lock()
	defer p.host.unlock()
	if p.calls == p.lastCall {
		p.end(ErrKilled)
	}
	if p.dead {
		return ErrKilled
	}
	p.calls++
	return act(p.host)
}

// end takes the process off the host, with all that it holds.
func (p *Process) end(exit error) {
	if p.dead {
		return
	}
	h := p.host
	p.dead = true
	p.cancel()
	delete(h.boot.processes, p)
	h.boot.watches = slices.DeleteFunc(h.boot.watches, func(w watch) bool { return w.process == p })
	for open := range p.handles {
		open.release()
	}
	if p.file != nil {
		p.file.running--
	}
	p.releaseLock()
	for other := range h.boot.processes {
		if other.parent == p {
			other.end(ErrKilled)
		}
	}
	p.leaveService(exit)
	h.notify()
}

// Kill ends the process at once.
func (p *Process) Kill() {
	p.host.mu.Lock()
	defer p.host.unlock()
	p.end(ErrKilled)
}

// KillAfter lets the process make that many more system calls.
func (p *Process) KillAfter(calls int) {
	p.host.mu.Lock()
	defer p.host.unlock()
	p.lastCall = p.calls + calls
}

// Context ends when the process is told to stop, or is killed.
func (p *Process) Context() context.Context { return p.ctx }

// Host is the machine that the process runs on.
func (p *Process) Host() *Host { return p.host }

// Executable implements agent.Machine.
func (p *Process) Executable() string { return p.executable }

// Getenv reads a variable: the service's own, or else the machine's as it was at boot.
func (p *Process) Getenv(name string) string { return p.variables[variableName(name)] }

// EndProcesses implements agent.Services.
func (p *Process) EndProcesses(_ context.Context, executable string) error {
	return p.call(func(h *Host) error {
		h.killProcesses(func(other *Process) bool { return other != p && fold(other.executable) == fold(executable) })
		return nil
	})
}

// KillAgent kills every process of the agent, the service and commands alike.
func (h *Host) KillAgent() {
	h.mu.Lock()
	defer h.unlock()
	if h.boot != nil {
		h.killProcesses(func(p *Process) bool { return p.Image.Name == agentName })
	}
}

func (h *Host) killProcesses(doomed func(*Process) bool) {
	for p := range h.boot.processes {
		if doomed(p) {
			h.record(Event{Kind: ProcessEnded, Subject: p.executable})
			p.end(ErrKilled)
		}
	}
}

// await blocks the process until done, which is asked with the host locked, says yes.
func (p *Process) await(ctx context.Context, done func() bool) error {
	var killed error
	err := p.host.Await(ctx, func() bool {
		p.host.mu.Lock()
		defer p.host.unlock()
		if p.dead {
			killed = ErrKilled
		}
		return p.dead || done()
	})
	return cmp.Or(killed, err)
}

// awaitAtMost is await for which running out of patience is no error.
func (p *Process) awaitAtMost(ctx context.Context, patience time.Duration, done func() bool) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := p.await(limited, done); errors.Is(err, ErrKilled) {
		return err
	}
	return ctx.Err()
}
