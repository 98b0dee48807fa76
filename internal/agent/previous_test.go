package agent_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

func joinedOn(t *testing.T, revision string, configure ...options) *rig {
	r := newRig(t, configure...)
	r.spec.Core.Revision = revision
	r.join()
	return r
}

// release makes the spec that of a revision with a kubelet of its own, and uploads that.
func (r *rig) release(revision string, broken bool) {
	r.spec.Core.Revision = revision
	r.setFile(r.payloadFile(kubeletExe, simhost.Executable{Name: "kubelet.exe", Variant: revision, Broken: broken}.Bytes()))
	r.upload(r.plan())
}

func TestHostGoesBackToItsLastGoodCoreWithNoUpload(t *testing.T) {
	t.Parallel()
	for _, good := range []string{"good", ""} {
		r := joinedOn(t, good)
		assert.False(t, r.plan().HasPrevious)
		for _, bad := range []string{"bad", "worse"} {
			r.release(bad, true)
			status := r.applyDrained()
			requireProblem(t, status, hostspec.ServiceFailed, "kubelet")
			assert.Equal(t, bad, status.Revision)
			assert.True(t, status.HasPrevious)
		}
		r.powerCycle()

		plan := r.run(hostspec.Request{Verb: hostspec.Plan, GoBack: true})
		require.Nil(t, plan.Problem)
		assert.True(t, plan.RestartsKubelet())
		assert.Empty(t, plan.MissingBlobs)
		assert.Equal(t, "worse", r.run(hostspec.Request{Verb: hostspec.Apply, GoBack: true}).Revision, "it is not drained")
		for range 2 {
			status := r.run(hostspec.Request{Verb: hostspec.Apply, GoBack: true, Drained: true, Patience: patience})
			requireConverged(t, status)
			assert.Equal(t, good, status.Revision)
			assert.False(t, status.HasPrevious)
			assert.Equal(t, string(program(kubeletExe, "")), r.read(kubeletExe))
		}
	}
}

func TestGoingBackRestoresTheNodesName(t *testing.T) {
	t.Parallel()
	r := joinedOn(t, "good", func(c *simhost.Config) { c.DNSSuffix = "corp.test" })
	r.spec.Core.Revision, r.spec.Core.NodeName = "bad", hostspec.FromFQDN
	require.Equal(t, "worker-1.corp.test", r.applyDrained().Identity.NodeName)
	assert.Equal(t, "worker-1", r.run(hostspec.Request{Verb: hostspec.Apply, GoBack: true, Drained: true}).Identity.NodeName)
}

func TestProofDropsThePreviousCoreBeforeAnythingNewIsAccepted(t *testing.T) {
	t.Parallel()
	r := joinedOn(t, "first")
	firstKubelet := `C:\k\winch\blobs\` + hashOf(program(kubeletExe, ""))
	r.release("second", false)
	r.converge()
	plan := r.run(hostspec.Request{Verb: hostspec.Plan, Proved: "second"})
	requireConverged(t, plan)
	assert.True(t, plan.HasPrevious, "a plan changes nothing")
	assert.True(t, r.run(hostspec.Request{Verb: hostspec.Apply, Proved: "first"}).HasPrevious)
	assert.True(t, r.has(firstKubelet))

	r.release("third", true)
	r.run(hostspec.Request{Verb: hostspec.Apply, Proved: "second", Drained: true})
	assert.False(t, r.has(firstKubelet))
	assert.Equal(t, "second", r.run(hostspec.Request{Verb: hostspec.Apply, GoBack: true, Drained: true}).Revision)
}

func TestStagedCoreIsNeverAccepted(t *testing.T) {
	r := joinedOn(t, "first")
	stage := hostspec.Request{Verb: hostspec.Apply, StageOnly: true, Drained: true, Patience: patience}
	r.spec.Core.Revision = "second"
	r.upgrade(exporterExe)
	r.setFile(hostspec.File{Path: mirrorFile, Content: []byte("second mirror")})
	require.NoError(t, r.CrashService("exporter"))
	status := r.run(stage)
	assert.Len(t, status.MissingBlobs, 1)
	r.upload(status)

	status = r.run(stage)
	requireConverged(t, status)
	assert.Equal(t, "first", status.Revision)
	assert.Equal(t, "second mirror", r.read(mirrorFile))
	assert.Equal(t, string(program(exporterExe, "")), r.read(exporterExe))
	assert.True(t, r.serving() && r.has(`C:\k\winch\blobs\`+hashOf(program(exporterExe, "next"))))

	r.spec.Core.ComputerName = "worker-2"
	status = r.run(stage)
	assert.Contains(t, status.Disruptive, hostspec.RenameHost.Of("worker-2"))
	assert.False(t, status.RebootNeeded)
}
