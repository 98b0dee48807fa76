package lifecycle

import (
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/statemachine"
)

// electCanary lets one serving host try a new agent, and has the others wait for it. A node that is out of service
// has nothing to lose by a new agent, and may need one to be repaired.
func (p *pass) electCanary() reason.Cause {
	own := p.record.Applied.Agent
	if own == "" || own == p.target.Applied.Agent || p.keepsAgent() {
		return reason.Cause{}
	}
	serves := record.NodeReady(p.node) && p.record.Disruption.Phase == "" && p.fate() == statemachine.Stays
	if !serves || p.paused() || p.unwritable || p.now.Before(p.session.Failure().RetryAt) {
		p.Ledger.PassCanary(p.key)
		return reason.Cause{}
	}
	return p.Ledger.TryAgent(p.key)
}

// keepsAgent reports whether the new agent is halted, so that live changes must go through the host's own.
func (p *pass) keepsAgent() bool {
	own := p.record.Applied.Agent
	return own != "" && own != p.target.Applied.Agent && p.Ledger.AgentHalt() != (reason.Cause{})
}

func (p *pass) agent() remote.Source {
	if p.keepsAgent() {
		return remote.Source{SHA256: p.record.Applied.Agent}
	}
	return p.target.Agent
}
