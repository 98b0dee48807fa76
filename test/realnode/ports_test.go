package realnode

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	machineconfigv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/stretchr/testify/assert"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/pki"
	"github.com/winch-operator/winch/test/tlsprobe"
	"github.com/winch-operator/winch/test/wine"
)

const agentLogURL, agentStarted = "/logs/winch-agent/winch-agent.log", "the service started"

func checkCompanions(w world) {
	exporter := &tls.Config{RootCAs: pool(w.ServiceCA), ServerName: "windows-exporter." + sandbox.Namespace + ".svc"}
	w.await("the exporter to answer over its certificate", func(ctx context.Context) error {
		_, err := get(ctx, exporter, 9182, "/health")
		return err
	})
	// kube-proxy has then read its file, signed in and found its Node. It goes no further without version 2 of HNS's API.
	const proxyLog = `C:\var\log\kube-proxy\kube-proxy.log`
	w.awaitLogged(proxyLog, fmt.Sprintf("hnsNetworkName=%q", podNetwork), 1)
	assert.Contains(w.t, w.read(proxyLog), wine.Address.String())
	assert.NotContains(w.t, w.read(proxyLog), "lenient decoding")
	assert.NotContains(w.t, w.read(kubeletLog), "lenient decoding")
}

func checkTLSProfile(w world) {
	accepted := func(want ...string) {
		for _, port := range []int{10250, 9182} {
			w.await(fmt.Sprint("port ", port, " to accept just ", want), func(context.Context) error {
				return tlsprobe.Expect(fmt.Sprint(wine.Address, ":", port), want...)
			})
		}
		w.awaitServing()
	}
	set := func(profile string) {
		_, err := w.Kubectl(w.t.Context(), nil, "patch", "apiserver", "cluster", "--type=json", "-p", `[{"op":"add","path":"/spec/tlsSecurityProfile","value":`+profile+`}]`)
		w.must(err)
	}
	accepted("1.2 CBC", "1.2 AES128", "1.2 AES256", "1.3")
	set(`{"type":"Custom","custom":{"minTLSVersion":"VersionTLS12","ciphers":["ECDHE-ECDSA-AES128-GCM-SHA256","ECDHE-RSA-AES128-GCM-SHA256","DES-CBC3-SHA"]}}`)
	accepted("1.2 AES128", "1.3")
	set(`{"type":"Modern","modern":{}}`)
	accepted("1.3")
}

func checkNodeLogs(w world) {
	assert.Contains(w.t, w.askKubelet(agentLogURL), agentStarted)

	kubelets, first, next := w.logged(kubeletLog, kubeletStarted), w.ControlPlane.CA, pki.NewAuthority("next-kubelet-client-ca")
	w.setKubeletCA(next)
	assert.Contains(w.t, w.awaitLogsFor(next), agentStarted)
	_, err := w.logsFor(w.t.Context(), first)
	assert.ErrorContains(w.t, err, "401")

	w.setKubeletCA(first)
	w.awaitLogsFor(first)
	assert.Equal(w.t, kubelets, w.logged(kubeletLog, kubeletStarted), "the kubelet follows the file as it runs")
}

func (w world) setKubeletCA(authority *pki.Authority) {
	w.editControllerConfig(func(spec *machineconfigv1.ControllerConfigSpec) { spec.KubeAPIServerServingCAData = authority.PEM() })
}

func (w world) editControllerConfig(edit func(*machineconfigv1.ControllerConfigSpec)) {
	var configs machineconfigv1.ControllerConfigList
	w.must(w.Client.List(w.t.Context(), &configs))
	edit(&configs.Items[0].Spec)
	w.must(w.Client.Update(w.t.Context(), &configs.Items[0]))
}

// logsFor asks as an API server would whose certificate is from that authority.
func (w world) logsFor(ctx context.Context, authority *pki.Authority) (string, error) {
	pair := authority.Client("system:kube-apiserver", "system:masters")
	certificate, err := tls.X509KeyPair(pair.Certificate, pair.Key)
	w.must(err)
	// Like the API server, it shows its certificate whichever authorities the kubelet names: those are the ones of its start.
	show := func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil }
	return get(ctx, &tls.Config{RootCAs: pool(w.ControlPlane.CA), GetClientCertificate: show}, 10250, agentLogURL)
}

func (w world) awaitLogsFor(authority *pki.Authority) (log string) {
	w.await("the kubelet to trust the authority", func(ctx context.Context) (err error) {
		log, err = w.logsFor(ctx, authority)
		return err
	})
	return log
}

func checkPull(w world) {
	var asked atomic.Bool
	registry := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/v2/shop/absent/manifests/1" && strings.HasPrefix(request.UserAgent(), "containerd/") {
			asked.Store(true)
		}
		http.NotFound(response, request)
	}))
	defer registry.Close()
	assert.ErrorContains(w.t, w.Wine.Pull(w.t.Context(), registry.Listener.Addr().String()+"/shop/absent:1"), "not found")
	assert.True(w.t, asked.Load())
}

func pool(authority *pki.Authority) *x509.CertPool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority.PEM())
	return roots
}

func get(ctx context.Context, config *tls.Config, port int, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("https://%s:%d%s", wine.Address, port, path), nil)
	if err != nil {
		return "", err
	}
	response, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), errors.Join(err, unless(response.StatusCode == http.StatusOK, "%s: %s", response.Status, body))
}
