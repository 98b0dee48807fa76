package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	kinds "github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/names"
)

var (
	ctx    = context.Background()
	scheme = kinds.New()
)

func init() { _ = flag.Set("rapid.seed", "1") }

// world is two replicas with one clock.
type world struct {
	require.TestingT
	client   client.Client
	now      time.Time
	replicas [2]*rotation
}

func newWorld(t require.TestingT) *world {
	w := &world{TestingT: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	w.client = fake.NewClientBuilder().WithScheme(scheme).WithObjects(&admissionregistrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: names.WebhookConfiguration},
		Webhooks:   []admissionregistrationv1.ValidatingWebhook{{Name: "a"}, {Name: "b"}},
	}).Build()
	w.restart(0)
	w.restart(1)
	w.settle()
	return w
}

func (w *world) restart(i int) {
	w.replicas[i] = &rotation{client: w.client, namespace: "win-ops", serve: func(tls.Certificate) {}, now: func() time.Time { return w.now }}
}

func (w *world) pass(i int) {
	_, err := w.replicas[i].pass(ctx)
	require.NoError(w, err)
	w.requireTrusted()
}

// settle gives each replica the passes that its watches would.
func (w *world) settle() {
	for i := range 6 {
		w.pass(i % 2)
	}
}

func (w *world) wait(duration time.Duration) {
	w.now = w.now.Add(duration)
	w.settle()
}

func (w *world) configuration() *admissionregistrationv1.ValidatingWebhookConfiguration {
	configuration := &admissionregistrationv1.ValidatingWebhookConfiguration{}
	require.NoError(w, w.client.Get(ctx, client.ObjectKey{Name: names.WebhookConfiguration}, configuration))
	return configuration
}

func (w *world) secret() *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "win-ops", Name: names.WebhookCASecret}}
	require.NoError(w, client.IgnoreNotFound(w.client.Get(ctx, client.ObjectKeyFromObject(secret), secret)))
	return secret
}

func (w *world) putSecret(data map[string][]byte, immutable bool) {
	require.NoError(w, client.IgnoreNotFound(w.client.Delete(ctx, w.secret())))
	if data != nil {
		secret := w.secret()
		secret.Data, secret.Immutable = data, &immutable
		require.NoError(w, w.client.Create(ctx, secret))
	}
}

// requireTrusted checks what is being served as the API server would.
func (w *world) requireTrusted() {
	for _, webhook := range w.configuration().Webhooks {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(webhook.ClientConfig.CABundle)
		for _, r := range w.replicas {
			if r.leaf != nil {
				_, err := r.leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "winch-webhook.win-ops.svc", CurrentTime: w.now})
				require.NoError(w, err)
			}
		}
	}
}

// requireConverged checks that only the Secret's CA is left, and that nothing more is written.
func (w *world) requireConverged() {
	w.settle()
	w.wait(settling)
	w.wait(overlap)
	before := w.configuration()
	require.Equal(w, w.secret().Data[corev1.TLSCertKey], before.Webhooks[0].ClientConfig.CABundle)
	require.True(w, w.replicas[0].leaf != nil && w.replicas[1].leaf != nil)
	w.settle()
	require.Equal(w, before, w.configuration())
}

func TestWhatIsServedIsAlwaysTrusted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		w.wait(rapid.SampledFrom([]time.Duration{0, overlap}).Draw(t, "uptime"))
		backup := w.secret().Data
		replica := rapid.IntRange(0, 1)
		t.Repeat(map[string]func(*rapid.T){
			"pass":    func(t *rapid.T) { w.pass(replica.Draw(t, "replica")) },
			"restart": func(t *rapid.T) { w.restart(replica.Draw(t, "replica")) },
			"tick":    func(*rapid.T) { w.now = w.now.Add(settling) },
			"delete":  func(*rapid.T) { w.putSecret(nil, false) },
			"restore": func(*rapid.T) { w.putSecret(backup, false) },
			"corrupt": func(t *rapid.T) {
				w.putSecret(map[string][]byte{corev1.TLSCertKey: backup[corev1.TLSCertKey]}, rapid.Bool().Draw(t, "immutable"))
			},
		})
		w.requireConverged()
	})
}

func TestAServingReplicaLetsANewCASettleFirst(t *testing.T) {
	w := newWorld(t)
	first := w.replicas[0].leaf
	w.putSecret(nil, false)
	w.settle()
	w.wait(settling - time.Millisecond)
	assert.Same(t, first, w.replicas[0].leaf)
	w.wait(time.Millisecond)
	assert.NotSame(t, first, w.replicas[0].leaf)
}

func TestAReplicaThatMissedARotationKeepsTheOthersCAPublished(t *testing.T) {
	w := newWorld(t)
	w.wait(overlap)
	backup := w.secret().Data
	w.putSecret(nil, false)
	w.restart(1)
	w.settle()
	require.False(t, w.replicas[0].issuer.Equal(w.replicas[1].issuer))
	w.putSecret(backup, false)
	w.requireConverged()
}

func TestBothCertificatesAreRenewedInTime(t *testing.T) {
	w := newWorld(t)
	first := w.replicas[0].issuer
	for w.now.Before(first.NotAfter) {
		w.wait(20 * 24 * time.Hour)
		w.wait(settling)
	}
	assert.False(t, first.Equal(w.replicas[0].issuer))
	w.requireConverged()
}

func TestABadAddressIsNamed(t *testing.T) {
	for _, address := range []string{"9443", ":0", ":https", ":65536"} {
		_, err := New(Options{BindAddress: address})
		assert.ErrorContains(t, err, "is not host:port", address)
	}
}
