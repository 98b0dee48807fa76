package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
)

// mostBlockersNamed keeps a message short.
const mostBlockersNamed = 3

// SlotWait says why a host cannot have a slot now, if it cannot. The host is woken when that may have changed.
func (f *Fleet) SlotWait(key record.Key) reason.Cause {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.slotWait(key)
}

// TakeSlot gives a host a slot, unless another was quicker.
func (f *Fleet) TakeSlot(ctx context.Context, key record.Key) (bool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.slotWait(key) != (reason.Cause{}) {
		return false, nil
	}
	host := f.hosts[key]
	host.Slot = true
	return true, f.enter(ctx, key, host)
}

func (f *Fleet) slotWait(key record.Key) reason.Cause {
	cause := f.weigh(key)
	if cause != (reason.Cause{}) {
		f.waiting.Insert(key)
	}
	return cause
}

// weigh holds a host's wish for a slot against the halt, the window and the budget.
func (f *Fleet) weigh(key record.Key) reason.Cause {
	host := f.hosts[key]
	if f.status.PayloadHalt != "" {
		return reason.Cause{Reason: reason.RolloutHalted, Message: f.status.PayloadHalt}
	}
	if opening, closed := f.options.Window.Next(time.Now()); closed {
		return reason.Cause{Reason: reason.WaitingForWindow, Message: "No drain starts before the maintenance window opens at " + opening.Format(time.RFC3339) + "."}
	}

	limit := f.limit()
	// A payload that no host has run yet is tried on one, whatever the budget.
	trial := host.behind(f.status.Target) && !host.Maintenance &&
		!f.anyHost(func(h Host) bool { return h.Applied.Payload == f.status.Target.Payload })
	used, tried := 0, false
	var stuck, down []string
	for otherKey, other := range f.hosts {
		// A host that is down may take the slot that it occupies, so only other holders stand in its way.
		if otherKey == key || !other.unavailable() || host.Down && !other.Slot {
			continue
		}
		used++
		tried = tried || trial && slices.Contains(f.status.Upgrading, otherKey.String())
		if other.Stuck {
			stuck = append(stuck, other.Node)
		} else if !other.Slot {
			down = append(down, other.Node)
		}
	}
	if used < limit && !tried {
		return reason.Cause{}
	}
	blockers := stuck
	// Every change of the message is a write for each waiting host, so a blip is named only if it is in the way.
	if !tried && used-len(down) < limit {
		blockers = append(blockers, down...)
	}
	message := fmt.Sprintf("Waiting its turn to be drained: --max-unavailable allows %d at a time, and a new payload is tried on one node first.", limit)
	if len(blockers) > 0 {
		slices.Sort(blockers)
		message += fmt.Sprintf(" Held up by %s: see the state there. A node that is down stops counting once it is paused.",
			strings.Join(blockers[:min(len(blockers), mostBlockersNamed)], ", "))
	}
	return reason.Cause{Reason: reason.WaitingForSlot, Message: message}
}

// unavailable reports whether a host counts against the budget.
func (h Host) unavailable() bool {
	if h.Down && h.Paused {
		return false
	}
	return h.Slot || h.Down && !h.Leaving
}

// limit is the budget as a count. A percentage is of the joined hosts, rounded down, and at least one.
func (f *Fleet) limit() int {
	joined := 0
	for _, host := range f.hosts {
		if host.Node != "" {
			joined++
		}
	}
	// The flag was checked when it was read.
	limit, _ := intstr.GetScaledValueFromIntOrPercent(&f.options.MaxUnavailable, joined, false)
	return max(limit, 1)
}

func (f *Fleet) anyHost(match func(Host) bool) bool {
	for _, host := range f.hosts {
		if match(host) {
			return true
		}
	}
	return false
}
