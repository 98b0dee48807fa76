package lifecycle

import (
	"sync"
	"sync/atomic"

	"github.com/winch-operator/winch/internal/record"
)

// bootstraps tells the approver of certificate requests which hosts are in need of their first certificate.
type bootstraps struct {
	hosts    sync.Map
	listener atomic.Pointer[func()]
}

// Bootstrapping reports whether a host's agent, over a connection that is still open, last reported a kubelet with
// no valid certificate.
func (b *bootstraps) Bootstrapping(key record.Key) bool {
	_, ok := b.hosts.Load(key)
	return ok
}

// OnBootstrap sets the function to call whenever a host comes to be in that need. It must not block.
func (b *bootstraps) OnBootstrap(listener func()) { b.listener.Store(&listener) }

func (b *bootstraps) setBootstrapping(key record.Key, inNeed bool) {
	if !inNeed {
		b.hosts.Delete(key)
		return
	}
	_, already := b.hosts.Swap(key, struct{}{})
	if listener := b.listener.Load(); listener != nil && !already {
		(*listener)()
	}
}
