package lifecycle

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/host/source"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/reconcile/lifecycle/session"
	"github.com/winch-operator/winch/statemachine"
)

// claiming is the action to which a refused node name is put down.
const claiming statemachine.Action = "claim"

// claim takes the node name that the agent reports. A host is only believed about a name that is no other's.
func (p *pass) claim(ctx context.Context, identity hostspec.Identity) (conflict reason.Cause, err error) {
	name := identity.NodeName
	if name == "" {
		return conflict, nil
	}
	var node corev1.Node
	err = p.Client.Get(ctx, client.ObjectKey{Name: name}, &node)
	exists := err == nil
	if !exists && !apierrors.IsNotFound(err) {
		return conflict, err
	}
	atOurAddress := slices.Contains(record.InternalIPs(node.Status.Addresses), p.session.Login().Address.Addr())
	switch {
	case exists && !record.WindowsNode(&node):
		return reason.NodeNameTaken.Because("The host would register as %s, which is a Node that does not run Windows. Rename the host.", name), nil
	case name == p.record.Node:
	case p.node != nil, p.fate() != statemachine.Stays:
		return p.wrongHost(name), nil
	case exists && !p.source.Owns(&node) && !atOurAddress:
		return reason.NodeNameTaken.Because("The host would register as %s, which is a Node at another address. Rename the host, or delete "+
			"that Node if it is left over.", name), nil
	default:
		if owner := p.Ledger.ClaimNode(p.key, name); owner != p.key {
			return reason.NodeNameTaken.Because("The host would register as %s, which is the node name of %s. If they are one host, list it "+
				"once; otherwise rename it.", name, owner), nil
		}
		if exists {
			p.node = &node
		}
		if p.record.Node != "" {
			// The request named the old node, so the agent has measured nothing.
			p.session.ForgetReport()
		}
	}
	p.record.Node, p.record.Names, p.record.Addresses = name, identity.Names, identity.Addresses
	return conflict, nil
}

// blankBesideItsNode holds back a host that has lost what Winch installed while its Node is still Ready. Only the Node's
// going down tells a rebuilt host from a clone of one that serves, and the first change would hide that it was blank.
func (p *pass) blankBesideItsNode(report *session.Report) reason.Cause {
	if report.Installed || p.record.Applied.Agent == "" || !record.NodeReady(p.node) || p.fate() != statemachine.Stays {
		return reason.Cause{}
	}
	return reason.NodeNameTaken.Because("The host at %s is blank, but its Node %s is still Ready. If it was rebuilt just now, it joins "+
		"once that Node is NotReady. Otherwise another host has its address and its name.", p.record.Address, p.record.Node)
}

func (p *pass) wrongHost(name string) reason.Cause {
	if p.fate() != statemachine.Stays {
		return reason.NodeNameTaken.Because("The host that answers at %s is the node %s, not %s, so it is not cleaned.%s",
			p.record.Address, name, p.record.Node, p.howToForget())
	}
	return reason.NodeNameTaken.Because("The host at %s should be the Node %s, but would register as %s. If another host has its address, "+
		"correct that. Otherwise give it its old name back, or drain and delete the old Node.", p.record.Address, p.record.Node, name)
}

// recoverFromNode gives a host with no pin, after a reinstall or a takeover, its Node and what goes with that.
func (p *pass) recoverFromNode(ctx context.Context) error {
	addresses := p.route.addresses
	if len(addresses) == 0 {
		return nil
	}
	nodes, err := record.NodesKnownAs(ctx, p.Client, p.source.Aliases()...)
	if err != nil {
		return err
	}
	for i := range nodes {
		node := &nodes[i]
		if !p.source.Owns(node) || p.Ledger.ClaimNode(p.key, node.Name) != p.key {
			continue
		}
		upstreams, err := p.upstreamPin(ctx, addresses[0].String())
		p.record.Node, p.record.HostKey = node.Name, cmp.Or(node.Annotations[names.HostKey], upstreams)
		if p.stored.State == "" {
			p.source.Restore(node, p.edited)
			p.source = source.Of(p.edited)
			p.record.Progress = p.Ledger.Recall(p.key)
			recoverDisruption(&p.record.Disruption, node)
		}
		return err
	}
	return nil
}

// recoverDisruption adds what the Node says of a turn. Its kubelet gains nothing by forging these marks: it can uncordon
// its own Node, and hold up the budget by going down.
func recoverDisruption(d *statemachine.Disruption, node *corev1.Node) {
	if d.Slot = record.SwitchedOn(node, names.OwnNoScaleDown); d.Slot {
		d.Phase = cmp.Or(d.Phase, statemachine.Granted)
	}
	d.Stranded = d.Phase == "" && record.SwitchedOn(node, names.OwnCordon)
}

// upstreamPin gives the key that upstream pinned before the host had a Node, under the name or address that it dialled.
// It counts only for a host with a Node: otherwise it may be that of an earlier host at the same address.
func (p *pass) upstreamPin(ctx context.Context, address string) (string, error) {
	var pins corev1.ConfigMap
	err := p.Client.Get(ctx, client.ObjectKey{Namespace: p.options.Namespace, Name: names.UpstreamHostKeys}, &pins)
	return cmp.Or(pins.Data[p.source.Name()], pins.Data[address]), client.IgnoreNotFound(err)
}
