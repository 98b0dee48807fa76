package lifecycle

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/reconcile/fleet"
	"github.com/winch-operator/winch/statemachine"
)

const (
	connectTimeout = 5 * time.Second
	// While a host restarts it is redialled this often, with a timeout that keeps dials at most a second apart.
	redialInterval = 150 * time.Millisecond
	redialTimeout  = time.Second - redialInterval
	// redialSpell is how long one operation goes on redialling before the host gets another pass.
	redialSpell = 30 * time.Second
)

// route is the way to a host.
type route struct {
	address netip.AddrPort
	user    string
}

func (h *host) route() route { return route{h.address, h.user} }

// dialler opens a link.
type dialler struct {
	route
	hostKey    string
	logins     []fleet.Login
	restarting bool
}

func (h *host) dialler(action statemachine.Action) dialler {
	logins := slices.Clone(h.target.Logins)
	if action == statemachine.ProveKey {
		logins = logins[:1]
	} else if i := slices.IndexFunc(logins, func(l fleet.Login) bool { return l.Hash == h.record.Applied.Key }); i > 1 {
		// sshd penalises failed logins, so the likeliest old key comes straight after the current one.
		logins[1], logins[i] = logins[i], logins[1]
	}
	return dialler{route: h.route(), hostKey: h.record.HostKey, logins: logins, restarting: h.record.State == statemachine.Rebooting}
}

func (d dialler) connect(ctx context.Context) outcome {
	target := remote.Target{Address: d.address, User: d.user, ConnectTimeout: connectTimeout}
	if d.restarting {
		target.ConnectTimeout = redialTimeout
	}
	if d.hostKey != "" {
		var err error
		if target.HostKey, err = unpin(d.hostKey); err != nil {
			// A damaged pin must match no host, and our own public key is no host's key.
			target.HostKey = d.logins[0].Signer.PublicKey()
		}
	}
	for giveUp := time.Now().Add(redialSpell); ; {
		result := d.login(ctx, target)
		_, mismatch := errors.AsType[*remote.HostKeyError](result.err)
		if result.err == nil || !d.restarting || mismatch || errors.Is(result.err, remote.ErrLoginRefused) || time.Now().After(giveUp) {
			return result
		}
		select {
		case <-time.After(redialInterval):
		case <-ctx.Done():
			return result
		}
	}
}

// login tries each key on a connection of its own, which tells which one was accepted.
func (d dialler) login(ctx context.Context, target remote.Target) (result outcome) {
	for _, login := range d.logins {
		var connection *remote.Host
		connection, result.err = remote.Dial(ctx, target, login.Signer)
		if result.err == nil {
			result.link = &link{Host: connection, login: login.Hash, route: d.route}
		}
		if !errors.Is(result.err, remote.ErrLoginRefused) {
			break
		}
	}
	return result
}
