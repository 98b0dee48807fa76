package fleet

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
)

// Update enters a host in the ledger.
func (f *Fleet) Update(ctx context.Context, key record.Key, host Host) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.enter(ctx, key, host)
}

// Remove takes a host out of the ledger.
func (f *Fleet) Remove(ctx context.Context, key record.Key) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, known := f.hosts[key]; !known {
		return nil
	}
	if err := f.enter(ctx, key, Host{Leaving: true}); err != nil {
		return err
	}
	delete(f.hosts, key)
	f.waiting.Delete(key)
	return nil
}

// enter changes a line of the ledger, unless what follows from the change cannot be stored.
func (f *Fleet) enter(ctx context.Context, key record.Key, host Host) error {
	before, known := f.hosts[key]
	if known && host == before {
		return nil
	}
	f.hosts[key] = host
	status := f.status
	if host.Applied.Payload != before.Applied.Payload && host.Applied.Payload == status.Target.Payload {
		status.PayloadHalt = ""
	}
	if err := f.save(ctx, f.reviewed(status)); err != nil {
		f.hosts[key] = before
		return err
	}
	f.wakeWaiting()
	return nil
}

// reviewed lists the hosts that are upgrading, and halts the rollout if one has vanished: that would otherwise free
// its slot for the next victim of a bad payload. The list is stored so that a loss is seen across a restart too.
func (f *Fleet) reviewed(status record.Fleet) record.Fleet {
	began := sets.New(status.Upgrading...)
	vanished := began.Clone()
	status.Upgrading = nil
	for key, host := range f.hosts {
		if len(vanished) > 0 && !host.Leaving {
			vanished.Delete(key.String())
		}
		// Maintenance begins no upgrade, but nor does it make a failed one good.
		if host.Slot && host.behind(status.Target) && (!host.Maintenance || began.Has(key.String())) {
			status.Upgrading = append(status.Upgrading, key.String())
		}
	}
	slices.Sort(status.Upgrading)
	if len(vanished) > 0 {
		status.PayloadHalt = fmt.Sprintf("The rollout is halted: %s went away while it was being upgraded. It goes on once a "+
			"host becomes Ready on this payload. Or put the previous payload back, or %s.", sets.List(vanished)[0], f.howToResume())
	}
	return status
}

// TryAgent asks leave to give a joined host the target's agent, and says why not if it is refused.
// Until some host runs that agent, the first to ask becomes the canary, and is the only one to get it.
func (f *Fleet) TryAgent(key record.Key) reason.Cause {
	f.mu.Lock()
	defer f.mu.Unlock()
	agent := f.status.Target.Agent
	if f.status.AgentHalt != "" {
		return reason.Cause{Reason: reason.RolloutHalted, Message: f.status.AgentHalt}
	}
	if f.anyHost(func(h Host) bool { return h.Applied.Agent == agent }) {
		return reason.Cause{}
	}
	if canary, ok := f.hosts[f.canary]; !ok || canary.Paused || canary.Leaving || canary.Slot {
		f.canary = key
	}
	if f.canary == key {
		return reason.Cause{}
	}
	f.waiting.Insert(key)
	return reason.WaitingForCanary.Because("%s is trying the new agent first.", f.canary)
}

// PassCanary lets another host go first, because this one failed for reasons of its own.
func (f *Fleet) PassCanary(key record.Key) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.canary == key {
		f.canary = record.Key{}
		f.wakeWaiting()
	}
}

// AgentFailed halts the rollout of an agent that did not start on a host, unless others run it.
func (f *Fleet) AgentFailed(ctx context.Context, key record.Key) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	status := f.status
	if status.AgentHalt != "" || f.anyHost(func(h Host) bool { return h.Applied.Agent == status.Target.Agent }) {
		return nil
	}
	status.AgentHalt = fmt.Sprintf("The rollout is halted: the agent of version %s did not start on %s, which keeps its previous one. "+
		"Install another version of Winch, or %s.", status.Target.Version, key, f.howToResume())
	return f.save(ctx, status)
}

// behind reports whether a host that is staying has yet to be Ready on a target's payload.
func (h Host) behind(target record.Applied) bool {
	return !h.Leaving && h.Applied.Payload != target.Payload
}

func (f *Fleet) howToResume() string {
	return fmt.Sprintf("run `oc annotate -n %s configmap/%s %s=`", f.options.Namespace, names.FleetConfigMap, names.Resume)
}
