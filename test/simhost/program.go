package simhost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-logr/logr"
)

// Program is the behaviour of an executable. As a service, it calls Started once it finds all in order,
// and returns when the process's context ends. To return before that is to crash.
type Program func(p *Process) error

var errBroken = errors.New("the process terminated unexpectedly")

// load makes the process of a command line, if the bytes on the disk are a program.
func (h *Host) load(command []string) (*Process, error) {
	if len(command) == 0 {
		return nil, errors.New("the command is empty")
	}
	file, err := h.findProgram(command[0])
	if err != nil {
		return nil, err
	}
	for other := range h.boot.processes {
		for open := range other.handles {
			if open.file == file && open.written != "" {
				return nil, fmt.Errorf("running %s: %w", command[0], ErrInUse)
			}
		}
	}
	p := h.spawn(command[0])
	p.Args, p.Image = slices.Clone(command[1:]), *file.program
	return p, nil
}

func (h *Host) findProgram(path string) (*node, error) {
	file, err := h.disk.findFile(path)
	if err == nil && file.program == nil {
		file.program, err = recognise(&file.content, h.config.Agent.Image)
	}
	if err != nil {
		return nil, fmt.Errorf("running %s: %w", path, err)
	}
	return file, nil
}

// CanRun says why, if at all, a path does not hold a sound copy of the named program.
func (p *Process) CanRun(path, name string) error {
	return p.call(func(h *Host) error {
		file, err := h.findProgram(path)
		if err == nil && (file.program.Name != name || file.program.Broken) {
			return fmt.Errorf("%s is not a working %s", path, name)
		}
		return err
	})
}

// run is the life of a loaded process.
func (p *Process) run(stdout io.Writer) error {
	config := &p.host.config
	isAgent := p.Image.Name == agentName
	switch program := config.Programs[p.Image.Name]; {
	case isAgent && p.service == nil:
		return config.Agent.Main(p.logging("commands.log"), p, p.Args, stdout)
	case p.Image.Broken:
		return errBroken
	case isAgent && !slices.Equal(p.Args, []string{"service"}):
		return errors.New("the service did not respond to the start request")
	case isAgent:
		p.Started()
		ctx := p.logging("winch-agent.log")
		logr.FromContextOrDiscard(ctx).Info("the service started")
		config.Agent.Serve(ctx, p)
		return nil
	case program != nil:
		return program(p)
	}
	p.Started()
	<-p.ctx.Done()
	return nil
}

// Exec runs a command as a child, which speaks to the service manager in its parent's stead, and waits for it.
func (p *Process) Exec(command []string) error {
	var child *Process
	if err := p.call(func(h *Host) (err error) {
		if child, err = h.load(command); err == nil {
			child.parent, child.variables = p, p.variables
		}
		return err
	}); err != nil {
		return err
	}
	defer child.Kill()
	defer context.AfterFunc(p.ctx, child.cancel)()
	return child.run(io.Discard)
}

// Detach starts a command that outlives its caller and does nothing but hold its executable.
func (p *Process) Detach(command []string) (helper *Process, err error) {
	err = p.call(func(h *Host) error {
		helper, err = h.load(command)
		return err
	})
	return helper, err
}
