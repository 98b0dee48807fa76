package realnode

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	machineconfigv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/stretchr/testify/assert"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/pki"
)

const pauseMirror = `{"apiVersion": "config.openshift.io/v1", "kind": "ImageTagMirrorSet", "metadata": {"name": "pause"}, "spec": {"imageTagMirrors": [
	{"source": "mcr.microsoft.com/oss/kubernetes/pause", "mirrors": ["localhost:%s/oss/kubernetes/pause"], "mirrorSourcePolicy": "NeverContactSource"}]}}`

// checkProbe deletes the Node, because the next one must be proved. The mirror of the pause image does not have it.
func checkProbe(w world) {
	asked := w.mirrorPauseImage()
	w.restartWith("--probe-pods=true")
	w.must(w.Client.Delete(w.t.Context(), w.node()))

	var record sandbox.Record
	w.await("the probe's outcome", func(ctx context.Context) error {
		records, err := w.Records(ctx)
		w.must(err)
		record = records[0]
		return unless(record.Reason == "ProbeInconclusive" || record.Reason == "ProbeFailed", "%v", record)
	})
	assert.Equal(w.t, "ProbeInconclusive", record.Reason, "a failed pull says nothing of the node")
	assert.Regexp(w.t, `cannot be pulled: unexpected status from HEAD request .*no mirror has .*/pause:`, record.Message)
	assert.True(w.t, asked.Load())
	w.awaitServing() // It has served before, so it opens on its condition.
	w.restartWith("--probe-pods=false")
}

// mirrorPauseImage sends pulls of it to an empty registry on loopback, and gives whether one has come.
func (w world) mirrorPauseImage() *atomic.Bool {
	var asked atomic.Bool
	registry := httptest.NewUnstartedServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/v2/oss/kubernetes/pause/manifests/3.9" {
			asked.Store(true)
		}
		http.NotFound(response, request)
	}))
	authority := pki.NewAuthority("mirror")
	pair := authority.Server([]string{"localhost"}) // Wine matches a certificate to no address.
	certificate, err := tls.X509KeyPair(pair.Certificate, pair.Key)
	w.must(err)
	registry.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	registry.StartTLS()
	w.t.Cleanup(registry.Close)

	w.editControllerConfig(func(spec *machineconfigv1.ControllerConfigSpec) { spec.AdditionalTrustBundle = authority.PEM() })
	w.awaitLogged(`C:\k\ca-bundle.crt`, string(authority.PEM()), 1)
	_, port, _ := net.SplitHostPort(registry.Listener.Addr().String())
	w.must(w.Apply(w.t.Context(), fmt.Appendf(nil, pauseMirror, port)))
	w.awaitLogged(`C:\k\containerd\registries\mcr.microsoft.com\hosts.toml`, "server", 1)

	// Under Wine a process reads the trusted roots only once.
	starts := w.logged(containerdLog, containerdStarted)
	w.must(w.Wine.CrashService("containerd"))
	w.awaitLogged(containerdLog, containerdStarted, starts+1)
	w.awaitServices()
	return &asked
}

// restartWith adds a flag to the operator's Deployment.
func (w world) restartWith(flag string) {
	w.Operator.Stop()
	_, err := w.Kubectl(w.t.Context(), nil, "patch", "deployment/winch", "-n", sandbox.Namespace, "--type=json", "-p",
		fmt.Sprintf(`[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": %q}]`, flag))
	w.must(err)
	w.must(w.Operator.Start(w.t.Context()))
}
