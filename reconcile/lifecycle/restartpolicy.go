package lifecycle

import (
	"math/rand/v2"
	"time"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/statemachine"
)

const (
	// policyCheckInterval is how often a host is asked for a pending restart while its pool acts on one.
	policyCheckInterval = time.Minute
	// policyRestartInterval keeps a restart that Windows never stops asking for from taking the node out again and again.
	policyRestartInterval = 24 * time.Hour
)

// followRestartPolicy notes whether the host's pool asks for the restart that Windows has pending.
func (p *pass) followRestartPolicy() {
	spec, restart := p.target.Pool.Spec, &p.record.PolicyRestart
	restarts := spec != nil && spec.Updates.Policy == v1alpha1.RestartPolicy && !spec.Rollout.Paused
	if restarts && !p.checksOften {
		// The whole pool learns of the policy at once.
		p.checkAt = p.now.Add(rand.N(3 * time.Second))
		if p.record.State == statemachine.Ready && p.session.Doing() == "" {
			p.session.ForgetReport()
		}
	}
	p.checksOften = restarts
	// A patch brings its own restart, and one that has failed must not be finished unasked.
	pending := p.record.Windows.RestartPending && p.record.Patch.Run == ""
	restart.Due = restarts && pending && p.joined() && p.reachedOrWake(restart.Last.Add(policyRestartInterval))
}

// notePolicyRestart counts a restart that is about to be ordered, whoever else has asked for it too.
func (p *pass) notePolicyRestart() {
	if restart := &p.record.PolicyRestart; restart.Due {
		restart.Due, restart.Last = false, p.now.UTC().Truncate(time.Second)
	}
}
