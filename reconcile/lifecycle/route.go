package lifecycle

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/internal/host/source"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
	"github.com/winch-operator/winch/reconcile/lifecycle/session"
	"github.com/winch-operator/winch/statemachine"
)

// route is the way to a host. Its digest counts as part of the spec, so that a new address or user is tried at once.
type route struct {
	addresses []netip.Addr
	settings  source.Settings
	digest    string
}

func (p *pass) followRoute() {
	addresses, settings := p.source.Addresses(), p.source.Settings(p.target.Platform)
	if p.route.digest == "" || !slices.Equal(addresses, p.route.addresses) || settings != p.route.settings {
		p.route = route{addresses, settings, fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendln(nil, addresses, settings, p.options.SSHPort)))}
	}
}

// barred says why the host cannot be dialled, if it cannot.
func (p *pass) barred() reason.Cause {
	var doubtful, noJoin, address reason.Cause
	all := p.route.addresses
	if len(all) == 0 || p.record.Node == "" {
		// A node is served at its last good entry. A doubtful entry makes no new one.
		doubtful = p.trouble
	}
	if !p.joined() && p.fate() == statemachine.Stays {
		noJoin = p.target.NoJoin
	}
	if len(all) == 0 {
		address = reason.WaitingForAddress.Because("Waiting for the host to exist and to have an IPv4 address. If this lasts, see what its "+
			"provider says in `oc describe machines.machine.openshift.io -n %s %s`.", names.MachineAPINamespace, p.key.Name)
	} else if !slices.ContainsFunc(all, p.options.allows) {
		address = reason.AddressNotAllowed.Because("Winch does not dial %s: it dials only addresses in --host-cidrs, by default "+
			"unicast ones that are not link-local. Correct the address or that flag.", all[0])
	}
	if cause := cmp.Or(doubtful, p.target.NoLogin, noJoin, address); cause != (reason.Cause{}) {
		p.Ledger.PassCanary(p.key)
		return cause
	}
	return p.electCanary()
}

func (o Options) allows(address netip.Addr) bool {
	if len(o.HostCIDRs) == 0 {
		return address.IsGlobalUnicast() || address.IsLoopback()
	}
	return slices.ContainsFunc(o.HostCIDRs, func(cidr netip.Prefix) bool { return cidr.Contains(address) })
}

// dialRoute puts first the address that worked last.
func (p *pass) dialRoute(action statemachine.Action) session.Route {
	settings := p.route.settings
	route := session.Route{User: settings.User, Keys: p.keysToTry(action), Restarting: p.record.State == statemachine.Rebooting}
	if !p.record.Disruption.Closed() && !p.session.Connected() {
		// A node that Winch has closed waits for nobody. Nor does a second login: if every place were held by a host
		// that waits for another place, none would move.
		route.Queue = p.logins
	}
	for _, address := range p.route.addresses {
		if !p.options.allows(address) {
			continue
		}
		at := len(route.Addresses)
		if address.String() == p.record.Address {
			at = 0
		}
		route.Addresses = slices.Insert(route.Addresses, at, netip.AddrPortFrom(address, cmp.Or(settings.Port, p.options.SSHPort)))
	}
	if p.record.HostKey != "" {
		var err error
		if route.HostKey, err = unpin(p.record.HostKey); err != nil {
			// A damaged pin must match no host, and our own public key is no host's key.
			route.HostKey = route.Keys[0].Signer.PublicKey()
		}
	}
	return route
}

// keysToTry gives the current key, then the one that the host had, then the rest. Refused logins count against an
// account, so once all have been refused, the first few tries take only the likeliest, and
// later ones the current key and one other, in turn.
func (p *pass) keysToTry(action statemachine.Action) []sshkey.Named {
	var keys []sshkey.Named
	for i, key := range p.target.Keys {
		at := i
		if i > 0 && key.Hash == p.record.Applied.Key {
			at = 1
		}
		keys = slices.Insert(keys, at, key)
	}
	switch failure := p.session.Failure(); {
	case action == statemachine.ProveKey:
		return keys[:1]
	case failure.Refused && failure.Refusals > 0 && failure.Refusals <= 3:
		likely := slices.IndexFunc(keys, func(key sshkey.Named) bool { return key.Hash == p.record.Applied.Key })
		return []sshkey.Named{keys[max(likely, 0)]}
	case failure.Refused && len(keys) > 2:
		return []sshkey.Named{keys[0], keys[1+(failure.Count-1)%(len(keys)-1)]}
	default:
		return keys
	}
}

func pin(key ssh.PublicKey) string { return base64.StdEncoding.EncodeToString(key.Marshal()) }

func unpin(text string) (ssh.PublicKey, error) {
	wire, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, err
	}
	return ssh.ParsePublicKey(wire)
}
