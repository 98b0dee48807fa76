package lifecycle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/netip"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/utils/ptr"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/rules/machineset"
	"github.com/winch-operator/winch/statemachine"
)

// order is what a Machine or a list entry asks for. Past this file, the two kinds of host are nearly one.
type order struct {
	fate statemachine.Fate
	// address is invalid while the host has none.
	address netip.AddrPort
	user    string
	// entry is the list's key for the host, and empty for a Machine.
	entry string
	// computerName and nodeIP are the host's own part of its spec.
	computerName, nodeIP string
	// fault forbids work on the host. note is trouble that forbids none.
	fault, note reason.Cause
}

func (h *host) machineOrder(ctx context.Context, machine *machinev1beta1.Machine) order {
	o := order{user: "Administrator"}
	switch h.target.Platform {
	case configv1.AzurePlatformType:
		o.user = "capi"
	case configv1.VSpherePlatformType, configv1.NutanixPlatformType:
		// A clone has its template's name, and its certificate request must bear the Machine's.
		o.computerName = machine.Name
	}
	if machine.DeletionTimestamp != nil {
		o.fate = statemachine.Destroyed
	}
	phase := ptr.Deref(machine.Status.Phase, "")
	addresses := record.InternalIPs(machine.Status.Addresses)
	if len(addresses) > 0 && (phase == machinev1beta1.PhaseProvisioned || phase == machinev1beta1.PhaseRunning) {
		o.address = netip.AddrPortFrom(addresses[0], h.options.SSHPort)
	} else if message, denied := machineset.ZoneDenial(ctx, h.client, machine); denied {
		o.fault = reason.Cause{Reason: reason.InvalidZone, Message: message}
	} else if phase == machinev1beta1.PhaseFailed {
		o.fault = reason.MachineFailed.Because("Machine API has given up on this Machine: %s. "+
			"Put the cause right, then delete the Machine.", ptr.Deref(machine.Status.ErrorMessage, "it gives no cause"))
	}
	return o
}

func (h *host) listedOrder(listed record.Listed) order {
	o := order{entry: listed.Entry, user: listed.Username, nodeIP: listed.Address}
	if address, err := netip.ParseAddr(listed.Address); err == nil {
		o.address = netip.AddrPortFrom(address, cmp.Or(listed.Port, h.options.SSHPort))
	}
	o.note = reason.Cause{Reason: reason.Reason(listed.TroubleReason), Message: listed.TroubleMessage}
	if !o.address.IsValid() || h.record.Node == "" {
		// A node is served at its last good entry. A doubtful entry makes no new one.
		o.fault = o.note
	}
	if listed.Standing == record.Unlisted || h.record.State == statemachine.Deleting {
		o.fate = statemachine.Unlisted
		// A record from a backup is no order to clean a host, so it is only dropped.
		if record.SwitchedOn(h.object, names.Forget) || h.stored.State == "" {
			o.fate = statemachine.Forgotten
		}
	}
	return o
}

// spec is the target's, with the host's own part filled in.
func (h *host) spec() hostspec.Spec {
	spec := h.target.Spec
	if spec.Core != nil {
		core := *spec.Core
		core.ComputerName, core.NodeIP = h.computerName, h.nodeIP
		spec.Core = &core
	}
	if h.oldKey() {
		// No key is revoked until a login has proved the new one.
		spec.Live.Keys.Revoke = nil
	}
	return spec
}

// want is what the record says once the host has converged. The way to reach the host counts as part of its spec,
// so that a new address or user is tried at once.
func (h *host) want() record.Applied {
	want := h.target.Applied
	want.Spec = fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendln(nil, want.Spec, h.computerName, h.address, h.user)))
	want.Payload = cmp.Or(want.Payload, h.record.Applied.Payload)
	return want
}

func (h *host) oldKey() bool {
	return h.session.link != nil && h.session.link.login != h.target.Applied.Key
}
