package lifecycle

import (
	"context"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/host/source"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/statemachine"
)

func (c *Controller) machineSets(ctx context.Context) source.Sets {
	return func(name string) *machinev1beta1.MachineSet {
		var set machinev1beta1.MachineSet
		if c.Client.Get(ctx, client.ObjectKey{Namespace: names.MachineAPINamespace, Name: name}, &set, client.UnsafeDisableDeepCopy) != nil {
			return nil
		}
		return &set
	}
}

// machineKeys gives the hosts that may have their pool from a MachineSet.
func (c *Controller) machineKeys(ctx context.Context, set client.Object) (keys []record.Key) {
	var machines machinev1beta1.MachineList
	// A cache that has started always answers.
	_ = c.Client.List(ctx, &machines, client.InNamespace(names.MachineAPINamespace), client.UnsafeDisableDeepCopy)
	for i := range machines.Items {
		if machine := &machines.Items[i]; source.SetOf(machine) == set.GetName() {
			keys = append(keys, ownKey(ctx, machine)...)
		}
	}
	return keys
}

func (p *pass) pool() string { return names.Pool(p.target.Pool.Name) }

// followPool puts on the record which pool the host is in, and how far its node has come with that pool's images.
func (p *pass) followPool(ctx context.Context) error {
	p.claimMarks()
	if err := p.storeClaim(ctx); err != nil {
		return err
	}
	return p.followPull(ctx)
}

func (p *pass) claimMarks() {
	p.record.Membership = p.target.Pool.Claim(p.record.Membership, p.node, p.source.NodeLabels())
}

// storeClaim stores the keys of new labels and taints, and nothing else, before they go on the Node: one that no record
// accounts for would never be removed.
func (p *pass) storeClaim(ctx context.Context) error {
	if p.node == nil || p.stored.State == "" || p.stored.Membership.Covers(p.record.Membership) {
		return nil
	}
	claimed := p.stored
	claimed.Membership = p.record.Membership
	if err := p.Records.Encode(claimed, p.edited); err != nil {
		return err
	}
	switch err := p.patchRecord(ctx); {
	case err == nil:
		p.stored = claimed
	case apierrors.IsConflict(err):
		return err
	}
	// Storing the step meets any other error again, and reports it.
	return nil
}

// markPool gives a Node, in memory, the labels and taints of its pool. While the new ones are not claimed the old ones
// stay, so that a node which changes pools is never without the taints of both.
func (p *pass) markPool(node *corev1.Node) {
	if p.target.Pool.Spec == nil && record.Tainted(node) {
		restoreMarks(node, p.record.Membership.Given)
	}
	if p.stored.Membership.Covers(p.record.Membership) && !p.paused() && p.record.State != statemachine.Deleting {
		p.target.Pool.Mark(node, p.record.Membership)
	}
}

func (p *pass) hasOwnDeadline() bool {
	report := p.session.Report()
	return p.record.Pull.UnderWay() || report != nil && report.WaitingAt == hostspec.SetupGate
}
