//go:build linux

package chaos

import (
	"sync/atomic"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
)

// member is a host, with what the campaign has done to it.
type member struct {
	*sandbox.Host
	// leaving says that its Machine was deleted, or that it is not in the list.
	leaving atomic.Bool
	// pinned says that it was Ready when the round began.
	pinned atomic.Bool
	// stranger is set, to the time of the change, while it has a host key that nobody has trusted.
	stranger atomic.Pointer[time.Time]
	// takenOut says that its node was Ready and ran pods when Winch last cordoned it.
	takenOut atomic.Bool
	// rebootsOwed counts the restarts that there is a cause for.
	rebootsOwed atomic.Int32
	// These are about the current round, in which a host loses its record or its disk, and not both.
	identityStruck, recordLost, rebootAsked atomic.Bool
}

func (c *campaign) member(host *sandbox.Host) *member {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.members[host] == nil {
		c.members[host] = &member{Host: host}
		// A new host lacks the Containers feature.
		c.members[host].rebootsOwed.Store(1)
	}
	return c.members[host]
}

// fleet gives the hosts that exist and match, in the order of their addresses.
func (c *campaign) fleet(match func(*member) bool) (members []*member) {
	for _, host := range c.Hosts() {
		if m := c.member(host); match(m) {
			members = append(members, m)
		}
	}
	return members
}

func anyMember(*member) bool { return true }

func (m *member) wanted() bool { return !m.leaving.Load() }

// terminating says that the host is Machine API's to drain and destroy.
func (m *member) terminating() bool { return m.Machine != "" && m.leaving.Load() }

func (m *member) String() string { return m.record().GetName() + " (" + m.Instance.NodeName + ")" }

// record and node give objects that hold only their names.
func (m *member) record() client.Object {
	if m.Machine != "" {
		return &machinev1beta1.Machine{ObjectMeta: named(sandbox.MachineNamespace, m.Machine)}
	}
	return &corev1.ConfigMap{ObjectMeta: named(sandbox.Namespace, "winch-host-"+m.IP())}
}

func (m *member) node() *corev1.Node { return &corev1.Node{ObjectMeta: named("", m.Instance.NodeName)} }
