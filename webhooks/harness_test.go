package webhooks

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"encoding/pem"
	"os"
	"slices"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/yaml"

	kinds "github.com/winch-operator/winch/internal/kube/scheme"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
	"github.com/winch-operator/winch/internal/ssh/userdata"
)

const namespace = "win-ops"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func keyFile(key any) string { return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, "")))) }

func publicOf(file string) ssh.PublicKey { return must(sshkey.Parse([]byte(file))).Signer.PublicKey() }

func scriptFor(file string) string {
	return string(userdata.Script(configv1.GCPPlatformType, publicOf(file)))
}

var (
	currentKey = keyFile(ed25519.NewKeyFromSeed(slices.Repeat([]byte{1}, ed25519.SeedSize)))
	otherKey   = keyFile(ed25519.NewKeyFromSeed(slices.Repeat([]byte{2}, ed25519.SeedSize)))
	weakKey    = keyFile(must(rsa.GenerateKey(rand.Reader, 1024)))
	scheme     = kinds.New()
)

func secret(namespace, name, field, text string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: map[string][]byte{field: []byte(text)}}
}

func keySecret(text string) *corev1.Secret {
	return secret(namespace, names.PrivateKeySecret, names.PrivateKeyField, text)
}

func userDataSecret(text string) *corev1.Secret {
	return secret(names.MachineAPINamespace, names.UserDataSecret, names.UserDataField, text)
}

func list(data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: names.InstanceList}, Data: data}
}

func node(os string, annotations map[string]string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker-1", Labels: map[string]string{corev1.LabelOSStable: os}, Annotations: annotations}}
}

func machineSet(sample string) *machinev1beta1.MachineSet {
	set := &machinev1beta1.MachineSet{}
	return must(set, yaml.Unmarshal(must(os.ReadFile("../internal/rules/machineset/testdata/"+sample+".yaml")), set))
}

func readerOf(objects ...client.Object) client.Reader {
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).Build()
}

// onGCP gives the webhooks of a cluster that holds these objects.
func onGCP(objects ...client.Object) validator {
	reader := readerOf(append(objects, &configv1.Infrastructure{
		ObjectMeta: metav1.ObjectMeta{Name: "cluster"},
		Status: configv1.InfrastructureStatus{InfrastructureName: "demo-x7k2p", PlatformStatus: &configv1.PlatformStatus{
			Type: configv1.GCPPlatformType, GCP: &configv1.GCPPlatformStatus{Region: "us-central1"},
		}},
	})...)
	return validator{namespace: namespace, cache: reader, live: reader}
}

func creation(object client.Object) admission.Request {
	request := admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{Operation: admissionv1.Create}}
	request.Object.Raw = must(json.Marshal(object))
	return request
}

func update(stored, object client.Object) admission.Request {
	request := creation(object)
	request.Operation, request.OldObject.Raw = admissionv1.Update, must(json.Marshal(stored))
	return request
}

func (j validator) ask(path string, request admission.Request) admission.Response {
	return j.handlers()[path].Handle(context.Background(), request)
}

func requireSilent(t *testing.T, response admission.Response) {
	t.Helper()
	require.True(t, response.Allowed, response.Result.Message)
	require.Empty(t, response.Warnings)
}

func requireWarned(t *testing.T, response admission.Response, text string) {
	t.Helper()
	require.True(t, response.Allowed, response.Result.Message)
	require.Len(t, response.Warnings, 1)
	require.Contains(t, response.Warnings[0], text)
}

func requireDenied(t *testing.T, response admission.Response, text string) {
	t.Helper()
	require.False(t, response.Allowed)
	require.Contains(t, response.Result.Message, text)
}
