package agent_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
