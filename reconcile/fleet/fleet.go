// Package fleet holds what concerns all hosts at once: the target that they are brought to, the names that they
// have claimed, and the pace at which they may be disturbed.
package fleet

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/rules/window"
	"github.com/winch-operator/winch/internal/spec/render"
)

// Options are the administrator's settings.
type Options struct {
	Namespace      string
	Version        string
	PayloadDir     string
	AgentPath      string
	MaxUnavailable intstr.IntOrString
	Window         window.Window
	Render         render.Options
}

// Fleet is the leader's ledger of hosts. Decisions that span hosts are taken here, under one lock, and never from
// the cache, which may lag.
type Fleet struct {
	options Options
	client  client.Client

	mu     sync.Mutex
	target *Target
	hosts  map[record.Key]Host
	// status is the content of the fleet's ConfigMap, of which the leader is the only writer.
	status record.Fleet
	// canary is the one host that is trying a new agent.
	canary record.Key
	// waiting holds the hosts that were refused something, to be woken when the ledger changes.
	waiting sets.Set[record.Key]
	wake    func(record.Key)
}

// Host is the ledger's line for one host.
type Host struct {
	Node    string
	Applied record.Applied
	Slot    bool
	// Down says that the host has joined and that its Node is missing or not Ready.
	Down    bool
	Paused  bool
	Leaving bool
	// Maintenance says that the host is given no change, even in a slot.
	Maintenance bool
	// Stuck says that the host will not move on without an administrator.
	Stuck bool
}

// OnChange sets the function that is told which host to look at again. It must not block.
func (f *Fleet) OnChange(wake func(record.Key)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.wake = wake
	f.wakeAll()
}

// Target gives what hosts are being brought to. It is nil until the cluster has been read.
func (f *Fleet) Target(key record.Key) *Target {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.target == nil {
		f.waiting.Insert(key)
	}
	return f.target
}

// ClaimNode gives a node name to a host, unless another has it. It returns the name's owner.
func (f *Fleet) ClaimNode(key record.Key, node string) record.Key {
	f.mu.Lock()
	defer f.mu.Unlock()
	if owner, ok := f.owner(node); ok {
		return owner
	}
	host := f.hosts[key]
	host.Node = node
	f.hosts[key] = host
	return key
}

// Owner gives the host that has claimed a node name.
func (f *Fleet) Owner(node string) (record.Key, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.owner(node)
}

func (f *Fleet) owner(node string) (record.Key, bool) {
	for key, host := range f.hosts {
		if host.Node == node {
			return key, true
		}
	}
	return record.Key{}, false
}

func (f *Fleet) wakeWaiting() {
	if f.wake == nil {
		return
	}
	for key := range f.waiting {
		f.wake(key)
	}
	clear(f.waiting)
}

func (f *Fleet) wakeAll() {
	for key := range f.hosts {
		f.waiting.Insert(key)
	}
	f.wakeWaiting()
}
