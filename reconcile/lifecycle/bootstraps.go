package lifecycle

import (
	"sync"
	"time"

	"github.com/winch-operator/winch/internal/host/record"
)

// bootstraps tells the approver of certificate requests which hosts are in need of their first certificate.
type bootstraps struct {
	mu       sync.Mutex
	inNeed   map[record.Key]time.Time
	listener func()
}

// Bootstrapping reports whether a host's agent, over a connection that is still open, last reported a kubelet with
// no valid certificate. That kubelet started no earlier than notBefore.
func (b *bootstraps) Bootstrapping(key record.Key) (notBefore time.Time, inNeed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	notBefore, inNeed = b.inNeed[key]
	return notBefore, inNeed
}

// OnBootstrap sets the function to call whenever a host comes to be in that need. It must not block.
func (b *bootstraps) OnBootstrap(listener func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.listener = listener
}

func (b *bootstraps) setBootstrapping(key record.Key, t *tracked) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !t.needsCertificate() {
		delete(b.inNeed, key)
		return
	}
	if _, already := b.inNeed[key]; !already && b.listener != nil {
		b.listener()
	}
	if b.inNeed == nil {
		b.inNeed = map[record.Key]time.Time{}
	}
	b.inNeed[key] = t.noKubeletAt
}

func (t *tracked) needsCertificate() bool {
	report := t.session.Report()
	return t.session.Connected() && report != nil && report.NeedsCertificate
}
