package agent_test

import (
	"archive/tar"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

func TestNewKubeletIsStagedLiveAndSwappedOnlyWhenDrained(t *testing.T) {
	r := joined(t, func(c *simhost.Config) { c.Knobs.ProcessLinger = 10 * time.Millisecond })
	stopped := r.watch(simhost.ServiceStopped)
	r.upgrade(kubeletExe)

	plan := r.plan()
	assert.Equal(t, []string{hashOf(program(kubeletExe, "next"))}, plan.MissingBlobs)
	r.upload(plan)
	assert.Equal(t, []string{"stage the uploaded files"}, hostspec.Describe(r.plan().Live))

	staged := r.apply()
	assert.Equal(t, []string{"restart kubelet", "restart overlay", "restart kube-proxy"}, hostspec.Describe(staged.Disruptive))
	assert.Empty(t, slices.Concat(hostspec.Describe(staged.Live), staged.MissingBlobs, stopped()))
	assert.Equal(t, string(program(kubeletExe, "")), r.read(kubeletExe))

	r.converge()
	assert.Equal(t, []string{"kube-proxy", "overlay", "kubelet"}, stopped())
	assert.Equal(t, string(program(kubeletExe, "next")), r.read(kubeletExe))
	assert.False(t, r.has(`C:\k\winch\blobs\`+hashOf(program(kubeletExe, ""))))
}

func TestDeadKubeletDoesNotMakeAnUpgradeHarmless(t *testing.T) {
	r := joined(t)
	r.upgrade(kubeletExe)
	r.upload(r.plan())
	r.Tune(func(k *simhost.Knobs) { k.FailingServices = []string{"kubelet"} })
	r.powerCycle()

	status := r.apply()
	requireProblem(t, status, hostspec.ServiceFailed, "kubelet")
	assert.Contains(t, hostspec.Describe(status.Disruptive), "restart kubelet")
	assert.Equal(t, string(program(kubeletExe, "")), r.read(kubeletExe))
}

func TestOldPayloadRepairsABadOne(t *testing.T) {
	r := joined(t)
	r.setFile(r.payloadFile(kubeletExe, simhost.Executable{Name: "kubelet.exe", Broken: true}.Bytes()))
	r.upload(r.plan())
	requireProblem(t, r.applyDrained(), hostspec.ServiceFailed, "could not start kubelet")
	r.spec = r.nodeSpec()
	r.join()
	assert.True(t, r.serving())
}

func TestNewExporterNeedsNoDrain(t *testing.T) {
	r := joined(t)
	stopped := r.watch(simhost.ServiceStopped)
	r.upgrade(exporterExe)
	plan := r.plan()
	assert.Empty(t, plan.Disruptive)
	r.upload(plan)
	requireConverged(t, r.apply())
	assert.Equal(t, []string{"exporter"}, stopped())
}

func TestProxyChangeRestartsOnlyItsServices(t *testing.T) {
	r := joined(t)
	stopped := r.watch(simhost.ServiceStopped)
	r.spec.Core.Services[3].Environment = []string{"HTTP_PROXY=http://proxy.test/${NODE_NAME}"}
	assert.Equal(t, []string{"restart overlay", "restart kube-proxy"}, hostspec.Describe(r.apply().Disruptive))
	r.converge()
	assert.Equal(t, []string{"kube-proxy", "overlay"}, stopped())
	overlay, err := r.administrator().Service("overlay")
	require.NoError(t, err)
	assert.Equal(t, r.spec.Core.Services[3].Environment, overlay.Environment)
}

func TestLeftoverShimsEndBeforeTheirFileIsReplaced(t *testing.T) {
	r := joined(t)
	shim := r.Spawn(shimExe)
	r.upgrade(shimExe)
	r.upload(r.plan())
	assert.Contains(t, hostspec.Describe(r.apply().Disruptive), "restart containerd")
	require.NoError(t, shim.Context().Err())
	r.converge()
	assert.Error(t, shim.Context().Err())
}

func TestBadUploadIsAskedForAgain(t *testing.T) {
	next := program(kubeletExe, "next")
	sound := archiveOf(tar.Header{Name: "kubelet.exe", Size: int64(len(next))}, next)
	r := joined(t)
	r.upgrade(kubeletExe)
	for name, upload := range map[string][]byte{
		"other bytes": archiveOf(tar.Header{Name: "kubelet.exe", Size: 5}, []byte("other")),
		"no archive":  []byte("text"),
		"cut short":   sound[:540],
		"a link":      archiveOf(tar.Header{Name: "kubelet.exe", Typeflag: tar.TypeSymlink, Linkname: "x"}, nil),
		"too large":   archiveOf(tar.Header{Name: "kubelet.exe", Size: hostspec.MaxBlobBytes + 1}, next),
	} {
		r.write(r.inbox(hashOf(next)+".blob"), string(upload))
		status := r.applyDrained()
		assert.Nil(t, status.Problem, name)
		assert.Equal(t, []string{hashOf(next)}, status.MissingBlobs, name)
	}
	assert.Equal(t, string(program(kubeletExe, "")), r.read(kubeletExe))

	r.write(r.inbox(hashOf(next)+".blob"), string(archiveOf(tar.Header{Name: `..\..\escaped.exe`, Size: int64(len(next))}, next)))
	r.converge()
	assert.NotContains(t, strings.Join(r.Show().Files, " "), "escaped")
}

func TestLackOfSpaceHoldsBackTheCoreAlone(t *testing.T) {
	r := joined(t)
	r.SetFreeBytes(1 << 20)
	r.upgrade(kubeletExe)
	r.setFile(hostspec.File{Path: mirrorFile, Content: []byte("second mirror")})
	r.upload(r.plan())
	requireProblem(t, r.applyDrained(), hostspec.DiskFull, "free some")
	assert.Equal(t, "second mirror", r.read(mirrorFile))
	assert.Equal(t, string(program(kubeletExe, "")), r.read(kubeletExe))
}

func TestMarkedServicesThatTheSpecLacksAreRemoved(t *testing.T) {
	r := joined(t)
	for name, description := range map[string]string{"old": "OpenShift managed old", "backup": "The owner's"} {
		require.NoError(t, r.administrator().PutService(agent.ServiceConfig{Name: name, Description: description, Command: []string{exporterExe}}))
	}
	requireConverged(t, r.apply())
	assert.NotContains(t, r.Show().Services, "old")
	assert.Contains(t, r.Show().Services, "backup")
}

func TestPowerLossInMidSwapLosesNothing(t *testing.T) {
	next := string(program(kubeletExe, "next"))
	outcomes := map[string]int{}
	for calls, killed := 0, true; killed; calls += killStride {
		r := joined(t)
		r.upgrade(kubeletExe)
		r.setFile(hostspec.File{Path: kubeletConf, Content: []byte("next")})
		r.upload(r.plan())
		killed = r.killedAfter(calls, hostspec.Request{Verb: hostspec.Apply, Drained: true})
		r.powerCycle()

		r.await(r.serving)
		kubelet := r.read(kubeletExe)
		outcomes[kubelet]++
		require.Equal(t, kubelet == next, r.read(kubeletConf) == "next", "half a core after %d calls", calls)
		r.converge()
		require.Equal(t, next, r.read(kubeletExe))
		r.Close()
	}
	assert.Len(t, outcomes, 2, "the node comes back by itself on the old kubelet or the new one")
}
