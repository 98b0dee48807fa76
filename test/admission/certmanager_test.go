package admission

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/cert-manager/cert-manager/pkg/controller/cainjector"
	"github.com/cert-manager/cert-manager/pkg/util/pki"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/test/sandbox/controlplane"
)

// certManager runs cert-manager's own CRDs and injector. The test stands in for its issuing controller and the kubelet.
func (w *world) certManager(t *testing.T) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/cert-manager/cert-manager").Output()
	require.NoError(t, err)
	for _, kind := range []string{"certificates", "issuers"} {
		path := filepath.Join(strings.TrimSpace(string(module)), "deploy", "crds", "cert-manager.io_"+kind+".yaml")
		require.NoError(t, w.plane.InstallCRDs(ctx, w, readObjects(t, path)))
	}
	ownCA := secret(namespace, names.WebhookCASecret, "", nil)
	require.NoError(t, w.Delete(ctx, ownCA))
	require.NoError(t, controlplane.Apply(ctx, w, manifests(t, "examples/cert-manager")))

	scheme := scheme.New()
	require.NoError(t, cmapi.AddToScheme(scheme))
	config := w.config("")
	config.UserAgent = "cert-manager-cainjector"
	injector, err := ctrl.NewManager(config, ctrl.Options{Scheme: scheme, Metrics: metricsserver.Options{BindAddress: "0"}})
	require.NoError(t, err)
	require.NoError(t, cainjector.RegisterAllInjectors(ctx, injector, cainjector.SetupOptions{
		EnableCertificatesDataSource: true, EnabledReconcilersFor: map[string]bool{cainjector.ValidatingWebhookConfigurationName: true},
	}))
	background(t, injector)

	issued := w.issue(t, injector.GetAPIReader(), "winch-webhook")
	w.requireMounted(t, issued.Name)
	dir := t.TempDir()
	for name, text := range issued.Data {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	replica := w.startReplica(t, dir)
	eventually(t, func(c *assert.CollectT) { w.handshake(c, replica); w.probe(c) })
	assert.True(t, apierrors.IsNotFound(w.Get(ctx, client.ObjectKeyFromObject(ownCA), ownCA)))
}

// issue stores the Secret of a Certificate, after that of its issuer's.
func (w *world) issue(t *testing.T, reader client.Reader, name string) *corev1.Secret {
	var certificate cmapi.Certificate
	var issuer cmapi.Issuer
	require.NoError(t, reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &certificate))
	require.NoError(t, reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: certificate.Spec.IssuerRef.Name}, &issuer))
	key, err := pki.GeneratePrivateKeyForCertificate(&certificate)
	require.NoError(t, err)
	template, err := pki.CertificateTemplateFromCertificate(&certificate)
	require.NoError(t, err)
	template.PublicKey = key.Public()

	parent, parentKey := template, key
	if issuer.Spec.CA != nil {
		// The overlay names this Certificate as it names its Secret.
		ca := w.issue(t, reader, issuer.Spec.CA.SecretName)
		require.Equal(t, issuer.Spec.CA.SecretName, ca.Name)
		parent, err = pki.DecodeX509CertificateBytes(ca.Data[corev1.TLSCertKey])
		require.NoError(t, err)
		parentKey, err = pki.DecodePrivateKeyBytes(ca.Data[corev1.TLSPrivateKeyKey])
		require.NoError(t, err)
	}
	signed, _, err := pki.SignCertificate(template, parent, key.Public(), parentKey)
	require.NoError(t, err)
	keyPEM, err := pki.EncodePKCS8PrivateKey(key)
	require.NoError(t, err)
	caPEM := signed
	if issuer.Spec.CA != nil {
		caPEM, err = pki.EncodeX509(parent)
		require.NoError(t, err)
	}
	stored := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: certificate.Spec.SecretName, Annotations: map[string]string{cmapi.CertificateNameKey: name}},
		Data:       map[string][]byte{corev1.TLSCertKey: signed, corev1.TLSPrivateKeyKey: keyPEM, "ca.crt": caPEM},
	}
	require.NoError(t, w.Create(ctx, stored))
	return stored
}

// requireMounted checks that the operator's pod would find a Secret where its flag points.
func (w *world) requireMounted(t *testing.T, secretName string) {
	var deployment appsv1.Deployment
	require.NoError(t, w.Get(ctx, client.ObjectKey{Namespace: namespace, Name: names.Operator}, &deployment))
	pod := deployment.Spec.Template.Spec
	var mountPath string
	for _, volume := range pod.Volumes {
		for _, mount := range pod.Containers[0].VolumeMounts {
			if mount.Name == volume.Name && volume.Secret != nil && volume.Secret.SecretName == secretName {
				mountPath = mount.MountPath
			}
		}
	}
	require.Contains(t, pod.Containers[0].Args, "--webhook-cert-dir="+mountPath)
}
