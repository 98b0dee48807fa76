package simhost_test

import (
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/simhost"
)

var subnet = netip.MustParsePrefix("10.132.1.0/24")

func TestNameFeatureAndVariablesWaitForAReboot(t *testing.T) {
	host := newHost(t, simhost.Config{Name: "old", Knobs: simhost.Knobs{ShutdownDelay: time.Hour, BootKeys: []string{line(key)}}})
	p := host.Spawn("")
	require.NoError(t, p.SetComputerName("new"))
	require.NoError(t, p.SetMachineVariable("no_proxy", "a,b"))
	require.NoError(t, p.WriteFile(simhost.AuthorizedKeysPath, nil))
	restart, err := p.EnableContainers(t.Context())
	require.NoError(t, err)
	assert.True(t, restart)
	require.NoError(t, p.Reboot())
	require.NoError(t, p.Reboot())
	before := host.Show()
	assert.Equal(t, "old", before.Hostname)
	assert.False(t, before.Containers)
	assert.Empty(t, host.Spawn("").Getenv("NO_PROXY"))

	host.Reboot()
	after := host.Show()
	assert.Equal(t, "new", after.Hostname)
	assert.True(t, after.Containers)
	assert.Equal(t, "a,b", host.Spawn("").Getenv("NO_PROXY"))
	assert.Equal(t, []string{line(key)}, after.AuthorizedKeys)
	assert.NotEqual(t, before.BootID, after.BootID)
	assert.Equal(t, 1, after.Reboots)
}

func TestReimageGivesABlankDiskAndANewHostKey(t *testing.T) {
	host := newHost(t, simhost.Config{})
	before := host.HostKey()
	require.NoError(t, host.InstallForeignContainerd())
	require.NoError(t, host.Reimage())
	assert.NotEqual(t, before, host.HostKey())
	assert.Equal(t, []string{simhost.AuthorizedKeysPath}, host.Show().Files)
	assert.Empty(t, host.Show().Services)
	connect(t, host)
}

func TestFirstNetworkCutsSSHAndOnlyPersistentOnesSurviveAReboot(t *testing.T) {
	host := newHost(t, simhost.Config{})
	p, client := host.Spawn(""), connect(t, host)
	_, err := p.CreateHNSNetwork("base", subnet, true)
	require.NoError(t, err)
	assert.Error(t, client.Wait())

	client = connect(t, host)
	_, err = p.CreateHNSNetwork("pods", subnet, false)
	require.NoError(t, err)
	_, err = run(client, `.\agent.exe echo`)
	assert.NoError(t, err)
	host.Reboot()
	assert.Equal(t, []string{"base"}, host.Show().Networks)
}

func TestEndpointFailsAtFirstAndADeletedNetworkStaysListed(t *testing.T) {
	p := newHost(t, simhost.Config{Knobs: simhost.Knobs{EndpointFailures: 1, NetworkLinger: time.Hour}}).Spawn("")
	network, err := p.CreateHNSNetwork("pods", subnet, false)
	require.NoError(t, err)
	_, err = p.HostEndpoint(network, "vip")
	require.Error(t, err)
	for range 2 {
		vip, err := p.HostEndpoint(network, "vip")
		require.NoError(t, err)
		assert.Equal(t, "10.132.1.2", vip.String())
	}
	require.NoError(t, p.DeleteHNSNetwork("pods"))
	_, err = p.HNSNetwork("pods")
	assert.NoError(t, err)
	_, err = p.HostEndpoint(network, "vip")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

// ask hands a request straight to the in-memory service, and gives status 0 when there is no route.
func ask(t *testing.T, p *simhost.Process, method, path string, header http.Header) (int, string) {
	request, err := http.NewRequestWithContext(t.Context(), method, "http://169.254.169.254"+path, nil)
	require.NoError(t, err)
	request.Header = header
	response, err := p.Metadata().RoundTrip(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}

func TestAWSMetadataNeedsATokenAndItsRoute(t *testing.T) {
	const path = "/latest/meta-data/local-hostname"
	p := newHost(t, simhost.Config{Cloud: simhost.AWS, CloudHostname: "ip-1.internal"}).Spawn("")
	status, _ := ask(t, p, http.MethodGet, path, nil)
	assert.Equal(t, http.StatusUnauthorized, status)
	_, token := ask(t, p, http.MethodPut, "/latest/api/token", http.Header{"X-Aws-Ec2-Metadata-Token-Ttl-Seconds": {"60"}})
	withToken := http.Header{"X-Aws-Ec2-Metadata-Token": {token}}

	_, err := p.CreateHNSNetwork("base", subnet, true)
	require.NoError(t, err)
	status, _ = ask(t, p, http.MethodGet, path, withToken)
	assert.Zero(t, status)
	require.NoError(t, p.RestoreMetadataRoute(t.Context()))
	_, name := ask(t, p, http.MethodGet, path, withToken)
	assert.Equal(t, "ip-1.internal", name)
	p.Host().Reboot()
	assert.False(t, p.Host().HasMetadataRoute())
}

func TestGCPMetadataNeedsItsHeader(t *testing.T) {
	const path = "/computeMetadata/v1/instance/hostname"
	p := newHost(t, simhost.Config{Cloud: simhost.GCP, CloudHostname: "vm.internal"}).Spawn("")
	status, _ := ask(t, p, http.MethodGet, path, nil)
	assert.Equal(t, http.StatusForbidden, status)
	_, name := ask(t, p, http.MethodGet, path, http.Header{"Metadata-Flavor": {"Google"}})
	assert.Equal(t, "vm.internal", name)
}

func TestOnlyTheAPIServerCanBeReached(t *testing.T) {
	p := newHost(t, simhost.Config{APIServer: "api-int.test:6443"}).Spawn("")
	assert.NoError(t, p.Reach(t.Context(), "api-int.test:6443"))
	assert.Error(t, p.Reach(t.Context(), "api-int.test:443"))
	assert.ErrorAs(t, p.Reach(t.Context(), "api.test:6443"), new(*net.DNSError))
}
