package agent_test

import (
	"encoding/pem"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

const daemon = "windows-instance-config-daemon"

var importedRoot, ownRoot = newRoot(), newRoot()

var daemonFiles = []string{
	`C:\k\` + daemon + ".exe", `C:\k\wicd-kubeconfig`, `C:\k\wicd-certs\wicd-client-current.pem`,
	`C:\k\imported-certs.pem`, `C:\k\containerd\registries\stale.test\hosts.toml`,
}

func upstreamsNode(t *testing.T) *rig {
	r := newRig(t)
	r.approve(true)
	admin := r.administrator()
	for _, path := range append(daemonFiles, containerdExe, shimExe, kubeletExe, overlayExe, proxyExe, exporterExe) {
		r.write(path, string(program(path, "")))
	}
	r.write(`C:\k\imported-certs.pem`, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: importedRoot})))
	r.write(mirrorFile, "upstream's mirror")
	r.write(leaseFile, "pod")
	require.NoError(t, errors.Join(admin.AddRoot(importedRoot), admin.AddRoot(ownRoot), admin.SetMachineVariable("HTTP_PROXY", "proxy")))
	for _, service := range append(r.spec.Core.Services, hostspec.Service{Name: daemon, Command: daemonFiles[:1]}) {
		require.NoError(t, admin.PutService(agent.ServiceConfig{
			Name: service.Name, Description: "OpenShift managed " + service.Name,
			Command: []string{service.Command[0], "--upstream"}, DependsOn: service.DependsOn,
		}))
		require.NoError(t, admin.StartService(r.ctx, service.Name))
	}
	r.await(func() bool { return r.has(kubeconfig) && len(r.Show().Networks) == 2 })
	return r
}

func TestUpstreamsNodeIsAdoptedInPlaceOnceDrained(t *testing.T) {
	r := upstreamsNode(t)
	certificate, stopped := r.read(clientCert), r.watch(simhost.ServiceStopped)
	r.spec.Live.Keys.Authorize = keyLine(newSigner())

	status := r.apply()
	require.Nil(t, status.Problem)
	assert.True(t, status.Installed)
	assert.Equal(t, []string{"take the host over from the Windows Machine Config Operator", "restart kubelet"}, hostspec.Describe(status.Disruptive))
	assert.Empty(t, slices.Concat(status.MissingBlobs, hostspec.Describe(status.Live), stopped()))
	assert.Equal(t, "upstream's mirror", r.read(mirrorFile))
	assert.Len(t, r.Show().AuthorizedKeys, 2)

	r.converge()
	shown := r.Show()
	assert.Equal(t, daemon, stopped()[0], "or it would undo the rest")
	assert.NotContains(t, shown.Services, daemon)
	for _, path := range daemonFiles {
		assert.NotContains(t, shown.Files, path)
	}
	assert.Empty(t, shown.Variables)
	assert.Equal(t, [][]byte{ownRoot}, shown.Roots)
	assert.Equal(t, certificate, r.read(clientCert))
	assert.True(t, r.has(leaseFile) && r.serving() && r.Private(kubeconfig))
	assert.Empty(t, r.Exposed(token))
}

func TestUpstreamsNodeCanBeRemovedWithoutAdoption(t *testing.T) {
	r := upstreamsNode(t)
	r.remove()
	shown := r.Show()
	assert.Equal(t, []string{simhost.AuthorizedKeysPath}, shown.Files)
	assert.Empty(t, shown.Services)
	assert.Empty(t, shown.Networks)
	assert.Empty(t, shown.Variables)
}
