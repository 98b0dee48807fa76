package agent_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

func TestLiveFilesChangeUnderRunningPods(t *testing.T) {
	r := joined(t)
	stopped := r.watch(simhost.ServiceStopped)
	r.spec.Live.Files = []hostspec.File{{Path: bootstrapFile, Content: []byte("second")}, {Path: exporterCert, Content: []byte("second")}}
	plan := r.plan()
	assert.Empty(t, plan.Disruptive)
	assert.Contains(t, hostspec.Describe(plan.Live), "delete "+mirrorFile)

	requireConverged(t, r.apply())
	assert.Equal(t, "second", r.read(bootstrapFile))
	assert.Equal(t, []string{"exporter"}, stopped())
	assert.NotContains(t, r.Show().Directories, `C:\k\containerd\registries\quay.io`)
	assert.Contains(t, r.Show().Directories, `C:\k\containerd\registries`)
}

func TestInputThatIsMissingForAMomentTakesNothingAway(t *testing.T) {
	r := newRig(t)
	r.spec.Live.TrustedRoots = [][]byte{newRoot()}
	r.join()
	changes := r.watch(simhost.ServiceStopped, simhost.SettingChanged)
	r.spec.Live = hostspec.Live{KeepFiles: []string{bootstrapFile, exporterCert, mirrorFile}, KeepRoots: true}
	requireConverged(t, r.apply())
	assert.Empty(t, changes())
	assert.Equal(t, "first certificate", r.read(exporterCert))
}

func TestServiceIsLeftOutUntilItsFileArrives(t *testing.T) {
	r := newRig(t)
	whole := r.spec.Live.Files
	r.spec.Live.Files = whole[:1]
	r.join()
	assert.NotContains(t, r.Show().Services, "exporter")
	r.spec.Live.Files = whole
	requireConverged(t, r.apply())
	assert.True(t, r.serving())
}

func TestOnlyRootsThatTheAgentAddedAreRemoved(t *testing.T) {
	own, first, second := newRoot(), newRoot(), newRoot()
	r := newRig(t)
	require.NoError(t, r.administrator().AddRoot(own))
	r.spec.Live.TrustedRoots = [][]byte{own, first, second}
	r.join()
	assert.ElementsMatch(t, [][]byte{own, first, second}, r.Show().Roots)
	r.spec.Live.TrustedRoots = [][]byte{second}
	requireConverged(t, r.apply())
	assert.ElementsMatch(t, [][]byte{own, second}, r.Show().Roots)
}

func TestRotatedKeySurvivesABootScriptThatRestoresTheOldOne(t *testing.T) {
	r := joined(t)
	old, next, owner := keyLine(r.signer), newSigner(), keyLine(newSigner())+" owner"
	r.spec.Live.Keys = hostspec.Keys{Authorize: keyLine(next), Revoke: []string{old}}
	requireConverged(t, r.apply())
	assert.Equal(t, []string{keyLine(next)}, r.Show().AuthorizedKeys)

	r.Tune(func(k *simhost.Knobs) { k.BootKeys = []string{old + " from user data", owner} })
	r.Reboot()
	r.await(func() bool { return slices.Equal(r.Show().AuthorizedKeys, []string{owner, keyLine(next)}) })
	r.signer = next
	requireConverged(t, r.apply())
}

func TestAHoldDoesNotLetABootScriptLockWinchOut(t *testing.T) {
	t.Parallel()
	r := joined(t)
	old, next := keyLine(r.signer), newSigner()
	r.spec.Live.Keys = hostspec.Keys{Authorize: keyLine(next), Revoke: []string{old}}
	requireConverged(t, r.apply())
	r.signer = next
	r.hold(hostspec.HoldMaintenance)

	r.Tune(func(k *simhost.Knobs) { k.BootKeys = []string{old} })
	r.Reboot()
	r.await(func() bool { return slices.Equal(r.Show().AuthorizedKeys, []string{keyLine(next)}) })
}

func TestSettingsThatTheHostAlreadyMeetsAreStillRecorded(t *testing.T) {
	r := joined(t)
	byHand := keyLine(newSigner())
	r.write(simhost.AuthorizedKeysPath, keyLine(r.signer)+"\n"+byHand+"\n")
	r.spec.Live.Keys = hostspec.Keys{Authorize: byHand}
	assert.Equal(t, []string{"record the new settings"}, hostspec.Describe(r.plan().Live))
	requireConverged(t, r.apply())
	requireConverged(t, r.plan())
}

func TestKeyFileIsProtectedAgain(t *testing.T) {
	r := joined(t)
	r.write(`C:\open`, keyLine(r.signer))
	r.betweenPasses(func() {
		require.NoError(t, r.administrator().Rename(`C:\open`, simhost.AuthorizedKeysPath))
		require.False(t, r.Private(simhost.AuthorizedKeysPath))
	})
	r.powerCycle()
	r.await(r.serving)
	assert.True(t, r.Private(simhost.AuthorizedKeysPath))
}

func TestNoKeyIsRevokedWithoutOneToTakeItsPlace(t *testing.T) {
	r := joined(t)
	r.spec.Live.Keys = hostspec.Keys{Revoke: []string{keyLine(r.signer)}}
	requireConverged(t, r.apply())
	assert.Equal(t, []string{keyLine(r.signer)}, r.Show().AuthorizedKeys)
}

func TestRotatedKeyIsNeverAuthorizedWithoutTheOldOnesOptions(t *testing.T) {
	const limit = `from="127.0.0.0/8" `
	r := newRig(t)
	old, next := keyLine(r.signer), keyLine(newSigner())
	r.write(simhost.AuthorizedKeysPath, limit+old+"\n")
	r.join()
	r.spec.Live.Keys = hostspec.Keys{Authorize: next}
	requireConverged(t, r.apply())
	assert.Equal(t, []string{limit + old, limit + next}, r.Show().AuthorizedKeys)
}
