package agent_test

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

func (r *rig) changeState(change func(path string)) {
	r.betweenPasses(func() {
		change(stateFile)
		change(stateCopy)
	})
}

// The samples were written by released versions. Add one for each new format, and never edit one.
func TestStateOfEveryFormatOpensWithNothingToDo(t *testing.T) {
	for format := 1; format <= hostspec.Format; format++ {
		sample, err := os.ReadFile(fmt.Sprintf("testdata/format-%d/state.json", format))
		require.NoError(t, err)
		r := newRig(t)
		r.spec.Core.NodeIP = "127.0.0.8"
		r.Tune(func(k *simhost.Knobs) { k.OtherAddress = netip.MustParseAddr("127.0.0.8") })
		r.join()
		stopped := r.watch(simhost.ServiceStopped)
		r.changeState(func(path string) { r.write(path, string(sample)) })
		r.spec.Core = nil

		status := r.apply()
		requireConverged(t, status)
		assert.Equal(t, "worker-1", status.Identity.NodeName)
		assert.Equal(t, []string{"kube-proxy"}, stopped(), "only the pod network differs from the sample's")
	}
}

func TestLostStateIsRebuiltWithNoDisturbance(t *testing.T) {
	r := joined(t)
	r.write(leaseFile, "pod")
	stopped := r.watch(simhost.ServiceStopped)
	r.changeState(func(path string) { r.write(path, strings.Replace(r.read(path), "worker-1", "worker-9", 1)) })

	plan := r.plan()
	assert.True(t, plan.Installed)
	assert.Empty(t, slices.Concat(hostspec.Describe(plan.Disruptive), plan.MissingBlobs))
	requireConverged(t, r.apply())
	assert.Equal(t, []string{"winch-agent"}, stopped())
	assert.True(t, r.has(leaseFile) && r.has(clientCert))
}

func TestLostStateDoesNotMakeAnUpgradeHarmless(t *testing.T) {
	r := joined(t)
	r.changeState(func(path string) { r.write(path, "") })
	r.upgrade(kubeletExe)
	r.upload(r.plan())
	assert.Equal(t, []string{"restart kubelet"}, hostspec.Describe(r.apply().Disruptive))
	assert.True(t, r.serving())
	r.converge()
}

func TestStateOfANewerFormatIsLeftAlone(t *testing.T) {
	r := joined(t)
	r.changeState(func(path string) { r.write(path, strings.Replace(r.read(path), `"format":1`, `"format":99`, 1)) })
	changes := r.watchChanges()
	requireProblem(t, r.applyDrained(), hostspec.ApplyFailed, "a newer Winch")
	assert.Empty(t, changes())
}
