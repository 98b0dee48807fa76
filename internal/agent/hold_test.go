package agent_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

func (r *rig) hold(kind hostspec.HoldKind) {
	status := r.run(hostspec.Request{Verb: hostspec.Hold, Hold: kind})
	require.Nil(r.t, status.Problem)
	require.Equal(r.t, kind, status.Hold)
}

// awaitPass returns once the agent's service has made a whole pass, which it shows by ending one: it prunes there.
func (r *rig) awaitPass() {
	const litter = `C:\k\winch\scratch\litter`
	r.betweenPasses(func() {
		r.write(litter, "")
		r.write(stateCopy, "") // A change of the state calls for a thorough pass.
	})
	r.await(func() bool { return !r.has(litter) })
	r.betweenPasses(func() {})
}

func (r *rig) repairs() (changes []string) {
	for _, repair := range r.plan().Repairs {
		changes = append(changes, repair.Change.String())
	}
	return changes
}

func TestHoldOnAHostWithNoAgentChangesNothing(t *testing.T) {
	r := newRig(t)
	changes := r.watchChanges()
	assert.Nil(t, r.run(hostspec.Request{Verb: hostspec.Hold, Hold: hostspec.HoldPaused}).Problem)
	assert.Empty(t, changes())
}

func TestPausedHostKeepsItsEditsAndStaysANode(t *testing.T) {
	t.Parallel()
	r := joined(t)
	r.hold(hostspec.HoldPaused)
	r.write(kubeletConf, "edited")
	r.write(cniFile, "edited")
	require.NoError(t, r.CrashService("kubelet"))
	r.await(r.serving)
	assert.Equal(t, "edited", r.read(cniFile))

	r.betweenPasses(r.Reboot)
	r.await(r.serving)
	assert.Contains(t, r.read(cniFile), "10.132.2.0/24")
	assert.Equal(t, "edited", r.read(kubeletConf))

	r.hold(hostspec.NoHold)
	r.await(func() bool { return strings.HasPrefix(r.read(kubeletConf), "maxPods") })
	assert.Equal(t, []string{"start kubelet", "write " + kubeletConf}, r.repairs(), "neither the join nor the boot is a repair")
}

func TestMaintenanceLeavesAStoppedServiceStoppedUntilTheNextBoot(t *testing.T) {
	t.Parallel()
	r := joined(t)
	maintain := hostspec.Request{Verb: hostspec.Apply, Hold: hostspec.HoldMaintenance, Patience: patience}
	requireConverged(t, r.run(maintain))
	for range 2 {
		require.NoError(t, r.administrator().StopService(r.ctx, "kube-proxy"))
		r.awaitPass()
		requireConverged(t, r.run(maintain))
		assert.Equal(t, simhost.Stopped, r.Show().Services["kube-proxy"])
		r.Reboot()
		r.await(r.serving)
		r.betweenPasses(func() {})
	}
}

func TestOnlyTheLatestRepairsAreKept(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var want []string
	for _, name := range strings.Split("abcdefghij", "") {
		r.spec.Live.Files = append(r.spec.Live.Files, hostspec.File{Path: `C:\k\` + name})
		want = append(want, `write C:\k\`+name)
	}
	r.join()
	r.betweenPasses(func() {
		for _, change := range want {
			r.write(strings.TrimPrefix(change, "write "), "edited")
		}
	})
	r.awaitPass()
	assert.Equal(t, want[2:], r.repairs())
	repairs := r.plan().Repairs
	assert.True(t, repairs[1].At.After(repairs[0].At))
}
