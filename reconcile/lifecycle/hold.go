package lifecycle

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

// findHold says why no work may be done on the host, if none may.
func (h *host) findHold() reason.Cause {
	if h.target.Hold.Reason == reason.UpstreamInstalled {
		return h.target.Hold
	}
	var paused, noPayload reason.Cause
	if record.SwitchedOn(h.object, names.Paused) {
		paused = reason.Paused.Because("The host is paused. To go on, run `%s`.", h.annotate(names.Paused+"-"))
	}
	if h.record.Applied.Spec == "" && h.fate == statemachine.Stays {
		noPayload = h.target.Note
	}
	hold := cmp.Or(paused, h.fault, h.target.Hold, noPayload, h.addressFault())
	if hold != (reason.Cause{}) || record.SwitchedOn(h.object, names.Maintenance) {
		// Nobody may wait for a host that is not going to be spoken to.
		h.fleet.PassCanary(h.key)
		return hold
	}
	// A node that is down has nothing to lose by a new agent, and may need one to be repaired.
	agent := h.record.Applied.Agent
	if agent != "" && agent != h.target.Applied.Agent && h.fate == statemachine.Stays && record.NodeReady(h.node) &&
		!h.record.Slot && h.due(h.session.failure.retryAt) {
		return h.fleet.TryAgent(h.key)
	}
	return reason.Cause{}
}

// addressFault says why the host's address cannot be dialled, if it cannot.
func (h *host) addressFault() reason.Cause {
	address := h.address.Addr()
	switch {
	case !address.IsValid():
		return reason.WaitingForAddress.Because("Waiting for the host to exist and to have an IPv4 address.")
	case !h.options.allow(address):
		return reason.AddressNotAllowed.Because("Winch does not dial %s: it dials only "+
			"addresses in --host-cidrs, by default unicast ones that are not link-local. Correct the address or that flag.", address)
	default:
		return reason.Cause{}
	}
}

func (o Options) allow(address netip.Addr) bool {
	if len(o.HostCIDRs) == 0 {
		return address.IsGlobalUnicast() || address.IsLoopback()
	}
	return slices.ContainsFunc(o.HostCIDRs, func(cidr netip.Prefix) bool { return cidr.Contains(address) })
}
