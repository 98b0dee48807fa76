package agent_test

import (
	"errors"
	"io/fs"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

// oddHNS counts the queries for the pod network, and lets a test change their answer.
type oddHNS struct {
	queries atomic.Int32
	answer  atomic.Pointer[func(agent.HNSNetwork, error) (agent.HNSNetwork, error)]
}

func (o *oddHNS) option() options {
	return seeing(func(sys agent.System) agent.System { return oddHNSHost{sys, o} })
}

func (o *oddHNS) alter(answer func(agent.HNSNetwork, error) (agent.HNSNetwork, error)) {
	o.answer.Store(&answer)
}

type oddHNSHost struct {
	agent.System
	*oddHNS
}

func (h oddHNSHost) HNSNetwork(name string) (agent.HNSNetwork, error) {
	h.queries.Add(1)
	if answer := h.answer.Load(); answer != nil {
		return (*answer)(h.System.HNSNetwork(name))
	}
	return h.System.HNSNetwork(name)
}

func (r *rig) glance() hostspec.Status { return r.run(hostspec.Request{Verb: hostspec.Apply}) }

func TestSlowOverlayHasFiveMinutesEvenIfHNSFailedAtBoot(t *testing.T) {
	t.Parallel()
	var (
		hns  oddHNS
		slow atomic.Bool
	)
	r := joined(t, hns.option(), failing("overlay.exe", func(*simhost.Process) bool { return slow.Load() }, func(p *simhost.Process) error {
		p.Started()
		<-p.Context().Done()
		return nil
	}))
	slow.Store(true)
	hns.alter(func(agent.HNSNetwork, error) (agent.HNSNetwork, error) {
		return agent.HNSNetwork{}, errors.New("HNS is busy")
	})
	r.Reboot()
	r.await(func() bool { return r.Show().Services["overlay"] == simhost.Running })
	hns.answer.Store(nil)
	stopped := r.watch(simhost.ServiceStopped)
	r.glance()
	r.passTime(290 * time.Second)
	r.glance()
	assert.Empty(t, stopped())

	slow.Store(false)
	r.passTime(time.Minute)
	r.converge()
	assert.Equal(t, []string{"overlay"}, stopped())
}

func TestNetworkOfAnInterruptedOverlayIsMadeAgainAndAFinishedOneIsKept(t *testing.T) {
	t.Parallel()
	var starts atomic.Int32
	var r *rig
	// It is ended between making the network and adding its host route.
	r = newRig(t, failing("overlay.exe", func(*simhost.Process) bool { return starts.Add(1) == 1 }, func(p *simhost.Process) error {
		p.Started()
		unlock, err := r.administrator().Lock(r.ctx)
		if err != nil {
			return err
		}
		defer unlock()
		defer p.Kill()
		return r.makePodNetwork(p)
	}))
	r.join()
	assert.Contains(t, r.read(cniFile), "10.132.2.0/24")

	deleted := r.watch(simhost.NetworkDeleted)
	require.NoError(t, r.CrashService("overlay"))
	r.converge()
	assert.Empty(t, deleted())
}

func TestLeasesGoOnlyWithTheNetworkOrItsSubnet(t *testing.T) {
	type view = agent.HNSNetwork
	var hns oddHNS
	r := joined(t, hns.option())
	r.write(leaseFile, "pod")
	stopped := r.watch(simhost.ServiceStopped)

	hns.alter(func(n view, err error) (view, error) { return view{ID: n.ID}, err })
	r.converge()
	hns.alter(func(n view, err error) (view, error) {
		return view{ID: n.ID, Subnet: n.Subnet, ManagementIP: netip.MustParseAddr("127.0.0.9")}, err
	})
	r.converge()
	assert.Contains(t, r.read(cniFile), "via 127.0.0.9")
	assert.Empty(t, stopped())

	hns.alter(func(view, error) (view, error) { return view{}, fs.ErrNotExist })
	r.glance()
	hns.answer.Store(nil)
	r.converge()
	assert.True(t, r.has(leaseFile))

	hns.alter(func(n view, err error) (view, error) {
		n.Subnet = netip.MustParsePrefix("10.133.0.0/24")
		return n, err
	})
	r.converge()
	assert.False(t, r.has(leaseFile))
}

func TestSettledAgentLeavesHNSAloneAndStillNoticesItsFaults(t *testing.T) {
	t.Parallel()
	var hns oddHNS
	r := joined(t, hns.option())
	repairFile := func() {
		r.write(mirrorFile, "edited")
		r.await(func() bool { return r.read(mirrorFile) != "edited" })
		r.betweenPasses(func() {})
	}
	// How many passes follow up on the join depends on how much of it the service did itself.
	for pass := 1; ; pass++ {
		before := hns.queries.Load()
		if repairFile(); hns.queries.Load() == before {
			break
		}
		require.Less(t, pass, 10, "every pass asks HNS")
	}

	stopped := r.watch(simhost.ServiceStopped)
	r.CrashHNS()
	r.await(func() bool { return len(stopped()) > 0 && r.serving() })
	assert.Equal(t, []string{"kube-proxy"}, stopped())

	repairFile()
	began := time.Now()
	require.NoError(t, r.administrator().DeleteHNSNetwork("pods"))
	r.await(func() bool { return !r.has(cniFile) })
	assert.Less(t, time.Since(began), 20*time.Second, "it did not take a thorough pass")
}
