//go:build linux

package previous

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

func TestHostsAreUpgradedFromEveryState(t *testing.T) {
	w := newWorld(t, 9, "--max-unavailable=5")
	ctx := t.Context()
	off, paused, maintained, draining, restarting, leaving, queued := w.BYOH[0], w.BYOH[1], w.BYOH[2], w.BYOH[3], w.BYOH[4], w.BYOH[5], w.BYOH[6]
	unreached, halfJoined := w.BYOH[7], w.BYOH[8]
	// This one is what 0.1.0 makes of a real host: its containerd never sees the CNI file.
	neverReady, err := w.AddHost(func(config *simhost.Config) { runBothAgents(config, w.agent, false) })
	w.must(err)
	listed := append(slices.Clone(w.BYOH), neverReady)
	stayOff := func(k *simhost.Knobs) { k.RebootTime = time.Hour }
	unreached.Off()
	halfJoined.Tune(stayOff)
	w.must(w.Apply(ctx, w.WindowsMachineSet("win", 1)))
	w.must(w.List(ctx, listed...))
	w.until("the Machine's host", func() bool { return len(w.Hosts()) > len(listed) })
	machine := w.Hosts()[0]
	joined := []*sandbox.Host{machine, off, paused, maintained, draining, restarting, queued}
	w.awaitServing(append(joined, leaving)...)
	w.await("Configuring", "NodeNotReady", neverReady)

	// The host that is off keeps the first key, which only the keyring holds from now on.
	off.Off()
	w.until("its Node to be seen down", func() bool { return w.record(off).State == "Configuring" })
	key := sandbox.NewKey()
	w.must(w.SetKey(ctx, key))
	w.until("the rotation", func() bool {
		return !slices.ContainsFunc(without(joined, off), func(host *sandbox.Host) bool { return !slices.Equal(host.Show().AuthorizedKeys, []string{key.Line}) })
	})
	w.awaitServing(without(joined, off)...)
	pinned := map[*sandbox.Host]string{draining: w.runPod(draining, "pinned"), leaving: w.runPod(leaving, "pinned"), paused: w.runPod(paused, "web")}
	w.kubectl("create", "pdb", "pinned", "--selector=app=pinned", "--min-available=2")
	w.runPod(machine, "web")
	w.runPod(queued, "web")
	restarting.Tune(stayOff)
	w.annotate(paused, "paused=")
	w.annotate(maintained, "maintenance=")
	w.annotate(draining, "reboot-required=")
	w.annotate(restarting, "reboot-required=")
	w.must(w.List(ctx, without(listed, leaving)...))
	w.await("Ready", "Paused", paused)
	w.await("Configuring", "InMaintenance", maintained)
	w.await("Configuring", "DrainBlocked", draining)
	w.await("Deleting", "DrainBlocked", leaving)
	w.until("the others to be caught", func() bool {
		return w.record(restarting).State == "Rebooting" && !restarting.Show().On && w.record(halfJoined).State == "Rebooting" &&
			w.record(unreached).State == "Provisioning"
	})
	w.annotate(queued, "reboot-required=")
	w.await("Configuring", "WaitingForSlot", queued)
	before, keyring := w.identities(joined), w.secretData(sandbox.Namespace, "winch-keyring")
	require.Subset(t, slices.Collect(maps.Values(keyring)), [][]byte{w.Key.PEM, key.PEM})
	stopsWhilePaused := paused.Journal(simhost.ServiceStopped)

	w.must(w.Upgrade(ctx, sandbox.Upgrade{}))

	// The hosts that had never served need no slot. The rest stay as they were held.
	w.awaitServing(neverReady)
	w.await("Configuring", "InMaintenance", maintained)
	w.await("Ready", "WaitingForSlot", machine, queued)
	for host, pod := range pinned {
		assert.True(t, w.runs(host, pod), pod)
	}
	for _, host := range []*sandbox.Host{maintained, draining, restarting, leaving} {
		assert.True(t, w.node(host).Spec.Unschedulable, "%s has kept its turn", host.IP())
	}
	assert.Zero(t, w.drains(machine)+w.drains(queued), "the budget is used up")
	assert.Equal(t, stopsWhilePaused, paused.Journal(simhost.ServiceStopped), "not even its agent is replaced")

	for _, host := range []*sandbox.Host{off, unreached, halfJoined, restarting} {
		host.Tune(func(k *simhost.Knobs) { k.RebootTime = 0 })
		w.must(host.On())
	}
	w.kubectl("delete", "pdb", "pinned")
	w.annotate(paused, "paused-")
	w.annotate(maintained, "maintenance-")
	staying := without(w.Hosts(), leaving)
	w.awaitServing(staying...)
	w.until("the unlisted host to be released", func() bool { return w.record(leaving).Object == nil })

	assert.Empty(t, leaving.Show().Services)
	assert.Equal(t, before, w.identities(joined))
	assert.Subset(t, w.secretData(sandbox.Namespace, "winch-keyring"), keyring)
	asked := map[*sandbox.Host]int{draining: 1, restarting: 1, queued: 1}
	for _, host := range staying {
		shown := host.Show()
		assert.Equal(t, []string{key.Line}, shown.AuthorizedKeys, host.IP())
		assert.Equal(t, 1+asked[host], shown.Reboots, "%s restarts once to join, and once for each request", host.IP())
		w.runPod(host, "after")
	}
	asked[maintained] = 1
	for _, host := range joined {
		assert.LessOrEqual(t, w.drains(host), 1+asked[host], "%s is drained once for the upgrade, and once for each request", host.IP())
	}
}

func TestTheWayBackLeadsToThePreviousRelease(t *testing.T) {
	w := newWorld(t, 2)
	ctx, hosts := t.Context(), w.BYOH
	w.must(w.List(ctx, hosts...))
	w.awaitServing(hosts...)
	before := w.identities(hosts)
	drains := func() int { return w.drains(hosts[0]) + w.drains(hosts[1]) }

	t.Log("a node that fails on its first revision goes back to what the previous release gave it")
	w.must(w.Upgrade(ctx, sandbox.Upgrade{BrokenKubelet: true}))
	w.await("Ready", "RolloutHalted", hosts...)
	require.Equal(t, 1, drains())
	for _, host := range hosts {
		require.True(t, serves(w.node(host)))
		w.runPod(host, "halted")
	}

	t.Log("the previous release takes over from a halt, with no drain")
	w.must(w.Rollback(ctx))
	w.awaitPrevious(hosts)
	require.Equal(t, 1, drains())

	t.Log("a fleet's pause outlasts the upgrade")
	w.kubectl("annotate", "-n", sandbox.Namespace, "configmap/winch-fleet", sandbox.Prefix+"paused=")
	w.await("Ready", "Paused", hosts...)
	w.must(w.Upgrade(ctx, sandbox.Upgrade{}))
	w.until("the new operator to store the fleet", func() bool {
		return w.kubectl("get", "-n", sandbox.Namespace, "configmap/winch-fleet", "-o", "jsonpath={.data.version}") == w.Release().Version
	})
	w.await("Ready", "Paused", hosts...)
	w.kubectl("annotate", "-n", sandbox.Namespace, "configmap/winch-fleet", sandbox.Prefix+"paused-")
	w.awaitServing(hosts...)
	require.Equal(t, 3, drains())

	t.Log("going back from a settled fleet drains each node once")
	w.must(w.Rollback(ctx))
	w.awaitPrevious(hosts)
	require.Equal(t, 5, drains())
	require.Equal(t, before, w.identities(hosts))

	t.Log("a node that is closed as the previous release comes back must be uncordoned by hand")
	w.must(w.Upgrade(ctx, sandbox.Upgrade{}))
	w.awaitServing(hosts...)
	w.annotate(hosts[0], "maintenance=")
	w.await("Configuring", "InMaintenance", hosts[0])
	w.must(w.Rollback(ctx))
	w.annotate(hosts[0], "maintenance-")
	w.await("Ready", "UpToDate", hosts[0])
	require.True(t, w.node(hosts[0]).Spec.Unschedulable)
	w.kubectl("uncordon", hosts[0].Instance.NodeName)
	w.awaitPrevious(hosts)

	t.Log("the previous release can still clean what both have added")
	w.must(w.List(ctx, hosts[0]))
	w.until("the host to be released", func() bool { return w.record(hosts[1]).Object == nil })
	require.Empty(t, hosts[1].Show().Services)
}

// awaitPrevious waits for the previous release to have taken the hosts over.
func (w *world) awaitPrevious(hosts []*sandbox.Host) {
	w.t.Helper()
	for _, host := range hosts {
		w.until(host.IP()+" to have a record of format 1", func() bool {
			return strings.HasPrefix(w.record(host).GetAnnotations()[sandbox.Prefix+"memory"], `{"format":1,`)
		})
	}
	w.awaitServing(hosts...)
}
