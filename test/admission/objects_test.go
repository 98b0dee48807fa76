package admission

import (
	"crypto/ed25519"
	"encoding/pem"
	"path/filepath"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/ssh/userdata"
	"github.com/winch-operator/winch/test/tools"
)

var (
	addHash    = merge(`{"metadata":{"annotations":{"` + names.PubKeyHash + `":"new"}}}`)
	removeHash = merge(`{"metadata":{"annotations":{"` + names.PubKeyHash + `":null}}}`)
	addLabel   = merge(`{"metadata":{"labels":{"team":"a"},"annotations":{"example.com/note":"b"}}}`)
)

func editScript(namespace string) client.Patch {
	return merge(`{"stringData":{"` + names.UserDataKey(namespace) + `":"<powershell>exit</powershell>"}}`)
}

func merge(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

func secret(namespace, name, field string, value []byte) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: map[string][]byte{field: value}}
}

func keySecret(text []byte) *corev1.Secret {
	return secret(namespace, names.PrivateKeySecret, names.PrivateKeyField, text)
}

func userDataSecret(namespace string, script []byte) *corev1.Secret {
	return secret(namespace, names.UserDataSecret, names.UserDataKey(namespace), script)
}

// keyAndScript gives a private key's file, and the user data that it yields.
func keyAndScript(t testing.TB) (key, script []byte) {
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	block, err := ssh.MarshalPrivateKey(private, "")
	require.NoError(t, err)
	public, err := ssh.NewPublicKey(private.Public())
	require.NoError(t, err)
	return pem.EncodeToMemory(block), userdata.Script(configv1.GCPPlatformType, public)
}

func list(value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: names.InstanceList}, Data: map[string]string{"127.0.0.5": value},
	}
}

func node(name, os string, annotations map[string]string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: annotations}}
	if os != "" {
		node.Labels = map[string]string{corev1.LabelOSStable: os}
	}
	return node
}

func machineSet(t testing.TB, sample, name string) *unstructured.Unstructured {
	set := readObjects(t, filepath.Join(tools.Root(), "internal", "rules", "machineset", "testdata", sample+".yaml"))[0]
	set.SetName(name)
	return set
}
