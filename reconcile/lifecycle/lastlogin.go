package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"

	configv1 "github.com/openshift/api/config/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/host/source"
	"github.com/winch-operator/winch/internal/ssh/remote"
)

// LastLogin says how to reach a host beside its session, from its record alone. The target always has the pinned key:
// only a pass may make first contact.
func (o Options) LastLogin(object client.Object, platform configv1.PlatformType) (remote.Target, error) {
	stored, settings := record.Read(object), source.Of(object).Settings(platform)
	address, err := netip.ParseAddr(stored.Address)
	if err != nil || stored.HostKey == "" {
		return remote.Target{}, errors.New("the operator has yet to log in to this host and pin its host key")
	}
	if !o.allows(address) {
		return remote.Target{}, fmt.Errorf("%s is not in --host-cidrs", address)
	}
	key, err := unpin(stored.HostKey)
	if err != nil {
		return remote.Target{}, errors.New("the pin of its host key is damaged")
	}
	return remote.Target{Address: netip.AddrPortFrom(address, cmp.Or(settings.Port, o.SSHPort)), User: settings.User, HostKey: key}, nil
}
