package agent

import (
	"bytes"
	"context"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/winch-operator/winch/internal/hostspec"
)

// setupDir holds the scripts that have yet to run.
const setupDir = stateDir + `\setup`

// setupState is how far the host has come with the setup steps of its core.
type setupState struct {
	// Due are the steps that have yet to succeed, in order. The rest is about the first of them.
	Due []hostspec.SetupStep `json:"due,omitempty"`
	// Starts counts its runs, and CutShort the latest of them that never came to an end.
	Starts   int `json:"starts,omitempty"`
	CutShort int `json:"cutShort,omitempty"`
	// Failure says why it last failed. It does not run again before RetryAt.
	Failure string    `json:"failure,omitempty"`
	RetryAt time.Time `json:"retryAt,omitzero"`

	// RestartBoot is the boot in which a step asked for a restart.
	RestartBoot string `json:"restartBoot,omitempty"`
	// Unnamed says that the host has never been a node, so that it takes the name which its steps leave it with.
	Unnamed bool `json:"unnamed,omitempty"`
}

func scriptPath(step hostspec.SetupStep) string { return join(setupDir, step.SHA256+".ps1") }

// takeScripts moves the scripts out of a core, which is stored for as long as the host is a node.
func takeScripts(core *hostspec.Core) map[string][]byte {
	scripts, steps := map[string][]byte{}, orEmpty(core).Setup
	for i, step := range steps {
		scripts[step.SHA256], steps[i].Script = step.Script, nil
	}
	return scripts
}

// stepsDue gives the steps that the host must run to have a core. The way back runs none.
func (c *command) stepsDue(core *hostspec.Core) []hostspec.SetupStep {
	if c.request.GoBack || !c.isNew(core) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(core.Setup), func(step hostspec.SetupStep) bool {
		return slices.ContainsFunc(orEmpty(c.state.Core).Setup, step.Same) && !slices.ContainsFunc(c.state.Setup.Due, step.Same)
	})
}

func (c *command) setupChanges(core *hostspec.Core) (changes []hostspec.Change) {
	for _, step := range c.stepsDue(core) {
		changes = append(changes, hostspec.RunSetup.Of(step.Name))
	}
	return changes
}

// stageSetup writes the scripts that a core brings, and gives the state to store with that core.
func (c *command) stageSetup(core *hostspec.Core, blank bool) (setupState, error) {
	last, due := c.state.Setup, c.stepsDue(core)
	for _, step := range due {
		if _, err := c.write(scriptPath(step), bytes.NewReader(markEncoding(c.scripts[step.SHA256])), ""); err != nil {
			return last, wrap("storing the setup step "+step.Name, err)
		}
	}
	return setupState{Due: due, RestartBoot: last.RestartBoot, Unnamed: last.Unnamed || blank && len(due) > 0}, nil
}

// markEncoding gives UTF-8 the byte order mark without which Windows PowerShell reads it in the local code page.
func markEncoding(script []byte) []byte {
	const mark = "\ufeff"
	if !utf8.Valid(script) || bytes.HasPrefix(script, []byte(mark)) {
		return script
	}
	return append([]byte(mark), script...)
}

func (h *host) setupFailure() error {
	if h.state.Setup.Failure == "" {
		return nil
	}
	return problem(hostspec.SetupFailed, "%s", h.state.Setup.Failure)
}

// stepEnded needs no lock: a step's script goes when the step has succeeded.
func (h *host) stepEnded() bool {
	due := h.state.Setup.Due
	return len(due) > 0 && h.state.Setup.Failure == "" && !h.exists(scriptPath(due[0]))
}

func (h *host) sweepScripts() {
	h.sweep(setupDir, func(name string) bool {
		return slices.ContainsFunc(h.state.Setup.Due, func(step hostspec.SetupStep) bool { return base(scriptPath(step)) == name })
	})
}

// nameNode settles a new node's name once the steps have run: joining a domain changes what the host is called.
func (p *pass) nameNode(ctx context.Context) {
	if setup := p.state.Setup; !setup.Unnamed || len(setup.Due) > 0 || p.awaitsRestart(p.core) {
		return
	}
	name, err := p.nodeName(ctx, p.core)
	if !p.check(err) {
		return
	}
	p.change(hostspec.NameNode.Of(name), func() error {
		err := p.update(func(s *state) { s.Node.Name, s.Setup.Unnamed = name, false })
		p.node = p.state.Node
		return err
	})
}
