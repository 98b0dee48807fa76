package admission

import (
	"crypto/tls"
	"crypto/x509"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/test/sandbox/controlplane"
)

func (w *world) rotation(t *testing.T) {
	replicas := []netip.AddrPort{w.startReplica(t, ""), w.startReplica(t, "")}
	eventually(t, func(c *assert.CollectT) { w.probe(c) })
	ca := secret(namespace, names.WebhookCASecret, corev1.TLSCertKey, []byte("junk"))
	for name, upset := range map[string]func() error{
		"deleted":   func() error { return w.Delete(ctx, ca.DeepCopy()) },
		"corrupted": func() error { return w.Update(ctx, ca.DeepCopy()) },
	} {
		unmoved := map[netip.AddrPort]*x509.Certificate{}
		for _, replica := range replicas {
			unmoved[replica] = w.handshake(t, replica)
		}
		require.NoError(t, upset(), name)
		require.NoError(t, controlplane.Apply(ctx, w, manifests(t, ".")))
		for deadline := time.Now().Add(patience); len(unmoved) > 0; {
			require.True(t, time.Now().Before(deadline), "a replica kept its certificate after the Secret was %s", name)
			for _, replica := range replicas {
				if served := w.handshake(t, replica); !served.Equal(unmoved[replica]) {
					delete(unmoved, replica)
				}
			}
			w.probe(t)
		}
	}

	// Replacing the configuration, unlike applying it, drops the bundle.
	configuration := w.configuration(t)
	for i := range configuration.Webhooks {
		configuration.Webhooks[i].ClientConfig.CABundle = nil
	}
	require.NoError(t, w.Update(ctx, configuration))
	eventually(t, func(c *assert.CollectT) { w.handshake(c, replicas[0]); w.probe(c) })
}

func (w *world) configuration(t require.TestingT) *admissionregistrationv1.ValidatingWebhookConfiguration {
	configuration := &admissionregistrationv1.ValidatingWebhookConfiguration{}
	require.NoError(t, w.Get(ctx, client.ObjectKey{Name: names.WebhookConfiguration}, configuration))
	return configuration
}

// trust is the API server's view of the webhooks.
func (w *world) trust(t require.TestingT) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(w.configuration(t).Webhooks[0].ClientConfig.CABundle)
	return &tls.Config{RootCAs: roots, ServerName: "winch-webhook." + namespace + ".svc", NextProtos: []string{"h2", "http/1.1"}}
}

// handshake makes a new connection, which the API server seldom does, and requires that it is trusted and not HTTP/2.
func (w *world) handshake(t require.TestingT, replica netip.AddrPort) *x509.Certificate {
	conn, err := tls.Dial("tcp", replica.String(), w.trust(t))
	require.NoError(t, err)
	defer conn.Close()
	require.Equal(t, "http/1.1", conn.ConnectionState().NegotiatedProtocol)
	return conn.ConnectionState().PeerCertificates[0]
}
