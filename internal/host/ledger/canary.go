package ledger

import (
	"fmt"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
)

// AgentHalt says why no joined host may be given the target's agent, if none may.
func (l *Ledger) AgentHalt() reason.Cause {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.status.AgentHalt == "" {
		return reason.Cause{}
	}
	return reason.Cause{Reason: reason.RolloutHalted, Message: l.status.AgentHalt}
}

// TryAgent asks leave to give a joined host the target's agent, and says why not if it is refused.
// Until some host runs that agent, the first to ask becomes the canary, and is the only one to get it.
func (l *Ledger) TryAgent(key record.Key) reason.Cause {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.agents[l.status.Target.Agent] > 0 {
		return reason.Cause{}
	}
	if l.canary == (record.Key{}) {
		l.canary = key
	}
	if l.canary == key {
		return reason.Cause{}
	}
	l.awaitingAgent.Insert(key)
	return reason.WaitingForCanary.Because("%s is trying the new agent first.", l.canary)
}

// PassCanary lets another host go first, because this one is not going to be spoken to, or failed for reasons of its own.
func (l *Ledger) PassCanary(key record.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.canary == key {
		l.endCanary()
	}
}

// AgentFailed halts the rollout of an agent that did not start on a host, unless others run it.
func (l *Ledger) AgentFailed(key record.Key, detail string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.status.AgentHalt != "" || l.agents[l.status.Target.Agent] > 0 {
		return
	}
	l.status.AgentHalt = fmt.Sprintf("The rollout is halted: the agent of version %s did not start on %s, which keeps its previous one. "+
		"Install another version of Winch, or run `oc winch resume`. %s", l.status.Target.Version, key, detail)
	l.canary = record.Key{}
	l.statusChanged()
	l.wakeAll()
}

func (l *Ledger) followCanary(key record.Key, before, m Member) {
	succeeded := m.Agent != before.Agent && m.Agent == l.status.Target.Agent
	if succeeded || key == l.canary && (m.Paused || m.Deleting) {
		l.endCanary()
	}
}

func (l *Ledger) endCanary() {
	l.canary = record.Key{}
	l.wake(l.awaitingAgent.UnsortedList()...)
	clear(l.awaitingAgent)
}
