package agent_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

func requireClean(t *testing.T, r *rig, kept ...string) {
	t.Helper()
	shown := r.Show()
	require.ElementsMatch(t, append(kept, simhost.AuthorizedKeysPath), shown.Files)
	require.Equal(t, []string{keyLine(r.signer)}, shown.AuthorizedKeys)
	for _, left := range []any{shown.Services, shown.Networks, shown.Roots, shown.Firewall, shown.DefenderExclusions} {
		require.Empty(t, left)
	}
}

func TestRemovalTakesExactlyWhatWasAdded(t *testing.T) {
	r := newRig(t, func(c *simhost.Config) { c.Knobs.NetworkLinger = 20 * time.Millisecond })
	r.spec.Live.TrustedRoots = [][]byte{newRoot()}
	r.join()
	kept := []string{`C:\k\notes.txt`, `C:\var\log\kubelet\kubelet.log`}
	for _, path := range append(kept, leaseFile, `C:\k\cni\config\ovnkube-client-current.pem`, `C:\var\lib\kubelet\pki\kubelet-server-current.pem`) {
		r.write(path, "content")
	}
	shim := r.Spawn(shimExe)

	r.remove()
	requireClean(t, r, kept...)
	assert.Error(t, shim.Context().Err())
	assert.NotContains(t, r.Show().Directories, `C:\k\cni`)

	r.join()
	assert.True(t, r.serving())
}

func TestRemovalBehindAProxyLeavesNothingAndNeedsNoRestart(t *testing.T) {
	const proxy = "http://user:password@proxy.test"
	var seen atomic.Value
	r := newRig(t, func(c *simhost.Config) {
		kubelet := c.Programs["kubelet.exe"]
		c.Programs["kubelet.exe"] = func(p *simhost.Process) error {
			seen.Store(p.Getenv("HTTPS_PROXY"))
			return kubelet(p)
		}
	})
	for i := range r.spec.Core.Services {
		r.spec.Core.Services[i].Environment = []string{"HTTPS_PROXY=" + proxy}
	}
	r.spec.Live.TrustedRoots = [][]byte{newRoot()}
	r.join()
	require.Equal(t, proxy, seen.Load())
	deleted := r.watch(simhost.ServiceDeleted, simhost.NetworkDeleted)

	r.remove()
	requireClean(t, r)
	assert.Empty(t, r.Show().Variables)
	assert.Empty(t, r.Exposed(proxy))
	assert.Empty(t, r.Journal(simhost.RebootOrdered))
	assert.Equal(t, []string{"pods", "base", "winch-agent"}, deleted()[len(nodeServices):], "the networks go after all that uses them")
}

func TestRemovalOfACleanHostChangesNothing(t *testing.T) {
	r := newRig(t)
	changes := r.watchChanges()
	r.remove()
	assert.Equal(t, []string{r.Home() + `\winch`}, changes())
}

func TestFailedDeletionIsNotAFinishedRemoval(t *testing.T) {
	r := joined(t)
	held, err := r.administrator().Open(kubeletConf)
	require.NoError(t, err)
	status := r.run(hostspec.Request{Verb: hostspec.Remove})
	requireProblem(t, status, hostspec.ApplyFailed, kubeletConf)
	assert.False(t, status.Removed)
	require.NoError(t, held.Close())
	r.remove()
	requireClean(t, r)
}

func TestRemovalResumesFromAnyStep(t *testing.T) {
	for calls, killed := 0, true; killed; calls += killStride {
		r := joined(t)
		killed = r.killedAfter(calls, hostspec.Request{Verb: hostspec.Remove})
		r.powerCycle()
		r.remove()
		requireClean(t, r)
		require.NotContains(t, r.Show().Directories, `C:\k`, "after %d calls", calls)
		r.Close()
	}
}
