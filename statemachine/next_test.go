package statemachine

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/reason"
)

// serving is a joined host that is connected and has nothing to do.
func serving(change func(*Observation)) Observation {
	o := Observation{Claimed: true, Joined: true, Link: Link{Connected: true}, Report: &Report{}, Node: Node{Exists: true, Ready: true}}
	change(&o)
	return o
}

func drained(o *Observation) { o.Slot, o.Node.Cordoned, o.Node.Drained = true, true, true }

func TestNextStep(t *testing.T) {
	for name, test := range map[string]struct {
		state  State
		change func(*Observation)
		want   Step
	}{
		"blobs are staged before a slot is taken": {Configuring,
			func(o *Observation) { o.Report.BlobsMissing, o.Report.Disruptive = true, true }, Step{Action: Apply, Reason: reason.Applying}},
		"live changes do not wait for a slot": {Configuring,
			func(o *Observation) {
				o.Report.Live, o.Report.Disruptive, o.SlotWait = true, true, reason.WaitingForSlot
			}, Step{Action: Apply, Reason: reason.Applying}},
		"nor does a new key": {Configuring,
			func(o *Observation) {
				o.Link.OldKey, o.Report.Disruptive, o.SlotWait = true, true, reason.WaitingForWindow
			}, Step{Action: ProveKey, Reason: reason.Applying}},
		"nor does a deleted Node": {Configuring,
			func(o *Observation) {
				o.Node, o.Report.Disruptive, o.SlotWait = Node{RejoinDue: true}, true, reason.WaitingForSlot
			}, Step{Action: Rejoin, Reason: reason.NodeMissing}},
		"a disruptive change says what it waits for": {Configuring,
			func(o *Observation) { o.Report.Disruptive, o.SlotWait = true, reason.WaitingForWindow }, Step{Reason: reason.WaitingForWindow}},
		"a Node that came back takes pods while its host waits": {Configuring,
			func(o *Observation) {
				o.Node.Fenced, o.Report.Disruptive, o.SlotWait = true, true, reason.WaitingForWindow
			}, Step{Action: Unfence, Reason: reason.WaitingForWindow}},
		"a second look keeps the reason": {Configuring,
			func(o *Observation) { o.Node.Ready, o.Report.Aged = false, true }, Step{Action: Plan}},
		"a host with a broken service can be restarted": {Configuring,
			func(o *Observation) { drained(o); o.RebootRequested, o.Report.Live = true, true }, Step{Event: RestartNeeded, Reason: reason.Restarting}},
		"a lifted cordon is put back before the change": {Configuring,
			func(o *Observation) { drained(o); o.Report.Disruptive, o.Node.Cordoned = true, false }, Step{Action: Cordon, Reason: reason.Draining}},
		"a broken service does not keep its repair away": {Configuring,
			func(o *Observation) {
				o.Report.Stalled, o.Report.Live, o.Report.Disruptive, o.Link.BackingOff = true, true, true, true
			}, Step{Action: TakeSlot, Reason: reason.Draining}},
		"a failure stays in view while it is retried": {Provisioning,
			func(o *Observation) { o.Link = Link{Failure: reason.LoginRefused} }, Step{Action: Connect, Reason: reason.LoginRefused}},
		"a host that still answers has not restarted": {Rebooting,
			func(*Observation) {}, Step{Action: Reboot, Reason: reason.Restarting}},
		"maintenance holds a host that is off": {Configuring,
			func(o *Observation) {
				drained(o)
				o.Maintenance, o.Link, o.Report, o.Node.Ready = true, Link{}, nil, false
			}, Step{Action: Rest, Reason: reason.InMaintenance}},
		"a paused host stays Ready though it is outdated": {Ready,
			func(o *Observation) { o.Hold, o.Outdated = reason.Paused, true }, Step{Action: Rest, Reason: reason.Paused}},
		"a paused host is not called Ready when its Node is not": {Ready,
			func(o *Observation) { o.Hold, o.Node.Ready = reason.Paused, false }, Step{Event: WorkToDo, Reason: reason.NodeNotReady}},
		"a paused host is not removed": {Ready,
			func(o *Observation) { o.Hold, o.Fate = reason.Paused, Unlisted }, Step{Action: Rest, Reason: reason.Paused}},
		"a dead host that is unlisted takes no slot": {Deleting,
			func(o *Observation) { o.Fate, o.Link = Unlisted, Link{Failure: reason.Unreachable, BackingOff: true} }, Step{Reason: reason.Unreachable}},
		"a host that never claimed a node is not cleaned": {Deleting,
			func(o *Observation) { o.Fate, o.Claimed = Unlisted, false }, Step{Action: Release}},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, test.want, Next(test.state, serving(test.change)))
		})
	}
}
