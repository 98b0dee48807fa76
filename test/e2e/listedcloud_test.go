package e2e

import (
	"crypto/ed25519"
	"crypto/x509/pkix"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
)

func TestAListedHostInACloud(t *testing.T) {
	w := newWorld(t, sandbox.Options{Platform: "Nutanix", BYOH: 1})
	w.kubectl("create", "deployment", "windows-machine-config-operator", "--image=tenants-own", "--replicas=0")
	host := w.joinFleet(0)[0]

	w.step("its serving request may name what the cloud's controller wrote, and nothing that the kubelet wrote", func(w world) {
		w.addAddress(host, "kubelet.exe", corev1.NodeAddress{Type: corev1.NodeExternalDNS, Address: "own-word"})
		w.addAddress(host, "nutanix-cloud-controller-manager", corev1.NodeAddress{Type: corev1.NodeHostName, Address: "Payroll-VM"})
		w.addAddress(host, "nutanix-cloud-controller-manager", corev1.NodeAddress{Type: corev1.NodeExternalIP, Address: "203.0.113.9"})
		forged := w.requestServing(host, "own-word")
		honest := w.requestServing(host, "Payroll-VM", net.IP{203, 0, 113, 9})
		w.until("the approval", func() bool { return w.answered(honest) })
		require.False(w.t, w.answered(forged))
	})

	w.step("its record is mended when it loses its label and its data", func(w world) {
		before, node := w.record(host), w.node(host)
		w.kubectl("patch", "configmap", before.GetName(), "-n", sandbox.Namespace, "--type=merge", "-p", `{"metadata":{"labels":null},"data":null}`)
		key := sandbox.NewKey()
		w.must(w.SetKey(w.t.Context(), key))
		w.awaitAuthorized(key, host)
		w.awaitSettled(1)
		require.Equal(w.t, before.GetUID(), w.record(host).GetUID())
		require.Equal(w.t, node.UID, w.node(host).UID)
	})
	w.requireNoErrorLogged()
}

// addAddress sets a Node's address of one type, under the name of a writer.
func (w world) addAddress(host *sandbox.Host, writer client.FieldOwner, address corev1.NodeAddress) {
	w.t.Helper()
	before := w.node(host)
	node := before.DeepCopy()
	node.Status.Addresses = []corev1.NodeAddress{address}
	for _, other := range before.Status.Addresses {
		if other.Type != address.Type {
			node.Status.Addresses = append(node.Status.Addresses, other)
		}
	}
	w.must(w.Client.Status().Patch(w.t.Context(), node, client.MergeFrom(before), writer))
}

// requestServing files a request as the host's kubelet.
func (w world) requestServing(host *sandbox.Host, name string, addresses ...net.IP) *certificatesv1.CertificateSigningRequest {
	w.t.Helper()
	config, user := rest.CopyConfig(w.Config), "system:node:"+host.Instance.NodeName
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: []string{"system:nodes"}}
	kubelet, err := client.New(config, client.Options{})
	w.must(err)
	text, err := cert.MakeCSR(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)),
		&pkix.Name{CommonName: user, Organization: []string{"system:nodes"}}, []string{name}, append(addresses, host.Instance.Address.AsSlice()))
	w.must(err)
	request := &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "csr-"},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request: text, SignerName: "kubernetes.io/kubelet-serving", Usages: []certificatesv1.KeyUsage{"digital signature", "server auth"},
		},
	}
	w.must(kubelet.Create(w.t.Context(), request))
	return request
}

func (w world) answered(request *certificatesv1.CertificateSigningRequest) bool {
	w.t.Helper()
	w.must(w.Client.Get(w.t.Context(), client.ObjectKeyFromObject(request), request))
	return len(request.Status.Conditions) > 0
}
