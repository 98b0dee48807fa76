package agent_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
)

const forwardedFile = `C:\k\containerd\registries\source.test\hosts.toml`

func forwarding(t *testing.T) *rig {
	r := newRig(t)
	r.spec.Live.Files = append(r.spec.Live.Files,
		hostspec.File{Path: hostspec.RegistryRulesPath, Content: []byte(`{"blocked": ["source.test/blocked"]}`)},
		hostspec.File{Path: forwardedFile, Content: []byte(hostspec.ForwarderAddress + " " + hostspec.ForwarderSecret), Template: true})
	r.join()
	return r
}

// askForwarder does as containerd, with the address and secret that its file holds.
func (r *rig) askForwarder(access, repository string) int {
	address, secret, _ := strings.Cut(access, " ")
	request, err := http.NewRequestWithContext(r.ctx, http.MethodHead, "http://"+address+"/source/v2/"+repository+"/manifests/1?ns=source.test", nil)
	require.NoError(r.t, err)
	request.Header.Set("Authorization", "Bearer "+secret)
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(r.t, err)
	require.NoError(r.t, response.Body.Close())
	return response.StatusCode
}

func TestNewRegistryRulesHoldOnceTheyAreApplied(t *testing.T) {
	t.Parallel()
	r := forwarding(t)
	access := r.read(forwardedFile)
	assert.Equal(t, 307, r.askForwarder(access, "app"))
	assert.Equal(t, 403, r.askForwarder(access, "blocked"))
	assert.Empty(t, r.Exposed(strings.Fields(access)[1]))

	r.setFile(hostspec.File{Path: hostspec.RegistryRulesPath, Content: []byte(`{"blocked": ["source.test/app"]}`)})
	requireConverged(t, r.apply())
	assert.Equal(t, 403, r.askForwarder(access, "app"))

	r.spec.Live = hostspec.Live{Files: r.spec.Live.Files[:2], KeepFiles: []string{hostspec.RegistryRulesPath, `C:\k\containerd\registries`}}
	requireConverged(t, r.apply())
	assert.Equal(t, access, r.read(forwardedFile), "a directory is kept with all in it")

	r.hold(hostspec.HoldPaused)
	r.write(hostspec.RegistryRulesPath, "damaged")
	assert.Equal(t, 403, r.askForwarder(access, "app"), "a damaged file lifts no rule")
}

func TestTheForwardersAccessOutlivesItsFile(t *testing.T) {
	const accessFile = `C:\k\winch\forwarder.json`
	t.Parallel()
	r := forwarding(t)
	access := r.read(forwardedFile)
	r.betweenPasses(func() { r.write(accessFile, "damaged") })
	r.await(func() bool { return r.read(accessFile) != "damaged" })
	r.betweenPasses(func() {})
	requireConverged(t, r.plan())
	assert.Equal(t, access, r.read(forwardedFile))
}

func TestPullsWorkAfterABootUnderAnyHoldAndTheOldSecretOpensNothing(t *testing.T) {
	t.Parallel()
	r := forwarding(t)
	for _, hold := range []hostspec.HoldKind{hostspec.NoHold, hostspec.HoldPaused} {
		r.hold(hold)
		before := strings.Fields(r.read(forwardedFile))
		r.betweenPasses(r.Reboot)
		r.await(r.serving)
		access := r.read(forwardedFile)
		assert.Equal(t, 307, r.askForwarder(access, "app"))
		assert.Equal(t, 403, r.askForwarder(strings.Fields(access)[0]+" "+before[1], "app"))
		assert.Empty(t, r.repairs())
	}
}

// registryWatcher notes the changes to containerd's registries, and can fail the file for all of them.
type registryWatcher struct {
	agent.System
	armed, failing *atomic.Bool
	steps          func(string)
}

const allRegistriesFile = `C:\k\containerd\registries\_default\hosts.toml`

func (w registryWatcher) Rename(from, to string) error {
	if w.armed.Load() && to == allRegistriesFile {
		if w.failing.Load() {
			return assert.AnError
		}
		w.steps("write " + to)
	}
	return w.System.Rename(from, to)
}

func (w registryWatcher) Remove(path string) error {
	err := w.System.Remove(path)
	if w.armed.Load() && err == nil && strings.Contains(path, `\registries\`) {
		w.steps("remove " + path)
	}
	return err
}

func TestTighterRegistryRulesNeverLiftTheOldOnes(t *testing.T) {
	t.Parallel()
	var armed, failing atomic.Bool
	steps := make(chan string, 1000)
	r := newRig(t, seeing(func(system agent.System) agent.System {
		return registryWatcher{system, &armed, &failing, func(step string) { steps <- step }}
	}))
	const otherFile = `C:\k\containerd\registries\other.test\hosts.toml`
	dir := func(file string) string { return strings.TrimSuffix(file, `\hosts.toml`) }
	base := slices.Clip(r.spec.Live.Files)
	r.spec.Live.Files = append(base, hostspec.File{Path: forwardedFile, Content: []byte("old")}, hostspec.File{Path: otherFile, Content: []byte("old")})
	r.join()

	armed.Store(true)
	failing.Store(true)
	r.spec.Live.Files = append(base, hostspec.File{Path: allRegistriesFile, Content: []byte("new")})
	r.apply()
	r.betweenPasses(func() {
		assert.True(t, r.has(forwardedFile), "it holds until its successor is written")
		_, err := r.administrator().Stat(dir(allRegistriesFile))
		assert.Error(t, err, "a failed write leaves no empty directory")
		for len(steps) > 0 {
			<-steps
		}
		failing.Store(false)
	})
	requireConverged(t, r.apply())
	var took []string
	for len(steps) > 0 {
		took = append(took, <-steps)
	}
	assert.Equal(t, []string{
		"write " + allRegistriesFile, "remove " + forwardedFile, "remove " + dir(forwardedFile), "remove " + otherFile, "remove " + dir(otherFile),
	}, took)
}
