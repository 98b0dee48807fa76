//go:build linux

package chaos

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/winch-operator/winch/test/simhost"
)

// trial judges P1 by what happens on the hosts: until a pod has started on a change, one node that has served may get
// it, and one more each time that the administrator resumes.
type trial struct {
	what string
	// sees says whether an event tells anything of the change, and if so whether the host now has it.
	sees func(*member, simhost.Event) (has, tells bool)
	// bad says that nothing can prove it, and stays that the way back does not undo it.
	bad, stays bool

	mu      sync.Mutex
	reached []*member
	resumes int
	proved  bool
}

// seesNew watches for a program to differ from the current release's.
func (c *campaign) seesNew(program string) func(*member, simhost.Event) (has, tells bool) {
	old := c.PayloadFile(c.Release(), program)
	return func(m *member, event simhost.Event) (has, tells bool) {
		if event.Kind != simhost.FileRenamed || !inUse(event.Subject) || !strings.HasSuffix(event.Subject, `\`+program) {
			return false, false
		}
		content, err := m.ReadFile(event.Subject)
		return !bytes.Equal(content, old), err == nil && string(content) != rot
	}
}

func (c *campaign) checkTrial(m *member, event simhost.Event) {
	t := c.trial.Load()
	if t == nil {
		return
	}
	has, tells := t.sees(m, event)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.proved = t.proved || event.Kind == simhost.PodStarted && m.onTrial.Load() && !t.bad
	if !tells || m.onTrial.Swap(has) == has {
		return
	}
	m.unproved.Store(true)
	if !has || t.proved || !m.served.Load() || slices.Contains(t.reached, m) {
		return
	}
	if t.reached = append(t.reached, m); len(t.reached) > 1+t.resumes {
		c.violate("P1: %s has reached %v unproved, after %d resumes", t.what, t.reached, t.resumes)
	}
}

func (t *trial) victims() []*member {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.reached
}

func (t *trial) resume() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.resumes++
}

func (t *trial) resumed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.resumes > 0
}
