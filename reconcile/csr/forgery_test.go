package csr

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"net"
	"net/url"
	"testing"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// filing is a request about to be filed, and the host that it names.
type filing struct {
	certificatesv1.CertificateSigningRequest
	inner x509.CertificateRequest
	host  host
}

func node(name, os, address string) corev1.Node {
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"kubernetes.io/os": os}},
		Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}}},
	}
}

func bootstrap() *filing {
	f := &filing{host: host{created: time.Now().Add(-time.Minute), entry: "App7.Example.com.", bootstrapping: true}}
	f.host.Node, f.host.Address = "win1", "10.0.0.7"
	f.host.Names, f.host.Addresses = []string{"win1", "win1.corp.example"}, []string{"10.0.0.7", "10.9.0.7"}
	f.host.nodes = []corev1.Node{node("linux1", "linux", "10.0.0.2")}
	f.inner.Subject = pkix.Name{CommonName: "system:node:win1", Organization: []string{"system:nodes"}}
	f.CreationTimestamp = metav1.Now()
	f.Spec = certificatesv1.CertificateSigningRequestSpec{
		SignerName: "kubernetes.io/kube-apiserver-client-kubelet",
		Username:   "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper",
		Usages:     []certificatesv1.KeyUsage{"digital signature", "client auth"},
	}
	return f
}

func serving() *filing {
	f := bootstrap()
	f.host.bootstrapping, f.host.nodes = false, append(f.host.nodes, node("win1", "windows", "10.0.0.7"))
	f.inner.DNSNames, f.inner.IPAddresses = []string{"win1"}, []net.IP{{10, 0, 0, 7}}
	f.Spec = certificatesv1.CertificateSigningRequestSpec{
		SignerName: "kubernetes.io/kubelet-serving", Username: "system:node:win1", Groups: []string{"system:nodes"},
		Usages: []certificatesv1.KeyUsage{"digital signature", "server auth"},
	}
	return f
}

func ofMachine() *filing {
	f := bootstrap()
	f.host.machine = &machinev1beta1.Machine{}
	f.host.machine.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalDNS, Address: "Win1."}}
	return f
}

func (f *filing) sign(t testing.TB) {
	der, err := x509.CreateCertificateRequest(nil, &f.inner, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	require.NoError(t, err)
	f.Spec.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
}

type variation struct {
	of     func() *filing
	change func(*filing)
}

func (v variation) approved(t *testing.T) bool {
	f := v.of()
	v.change(f)
	f.sign(t)
	r, ok := parse(&f.CertificateSigningRequest)
	return ok && f.host.vouchesFor(r)
}

func TestHostsOwnRequestIsApproved(t *testing.T) {
	for name, v := range map[string]variation{
		"bootstrap":               {bootstrap, func(*filing) {}},
		"with an RSA key's usage": {bootstrap, func(f *filing) { f.Spec.Usages = append(f.Spec.Usages, "key encipherment") }},
		"after losing its files":  {bootstrap, func(f *filing) { f.host.nodes = append(f.host.nodes, node("win1", "windows", "10.0.0.7")) }},
		"serving":                 {serving, func(*filing) {}},
		"for all of its names": {serving, func(f *filing) {
			f.inner.DNSNames = []string{"WIN1", "win1.corp.example", "app7.example.com"}
			f.inner.IPAddresses = append(f.inner.IPAddresses, net.IP{10, 9, 0, 7})
		}},
		"of an old Machine":   {ofMachine, func(f *filing) { f.host.created = time.Now().Add(-3 * time.Hour) }},
		"of a linked Machine": {ofMachine, func(f *filing) { f.host.machine.Status.NodeRef = &corev1.ObjectReference{Name: "win1"} }},
	} {
		t.Run(name, func(t *testing.T) { require.True(t, v.approved(t)) })
	}
}

func TestForgeryIsLeftAlone(t *testing.T) {
	basicConstraints := pkix.Extension{Id: asn1.ObjectIdentifier{2, 5, 29, 19}, Value: []byte{0x30, 3, 1, 1, 0xff}}
	for name, v := range map[string]variation{
		"a second organisation":               {bootstrap, func(f *filing) { f.inner.Subject.Organization = []string{"system:nodes", "system:masters"} }},
		"another organisation":                {bootstrap, func(f *filing) { f.inner.Subject.Organization = []string{"system:masters"} }},
		"an organisational unit":              {bootstrap, func(f *filing) { f.inner.Subject.OrganizationalUnit = []string{"system:masters"} }},
		"no node's name":                      {bootstrap, func(f *filing) { f.inner.Subject.CommonName = "win1" }},
		"the general signer":                  {bootstrap, func(f *filing) { f.Spec.SignerName = "kubernetes.io/kube-apiserver-client" }},
		"another requester":                   {bootstrap, func(f *filing) { f.Spec.Username = "system:node:linux1" }},
		"an extra usage":                      {bootstrap, func(f *filing) { f.Spec.Usages = append(f.Spec.Usages, "server auth") }},
		"a client with a SAN":                 {bootstrap, func(f *filing) { f.inner.DNSNames = []string{"win1"} }},
		"a CA":                                {bootstrap, func(f *filing) { f.inner.ExtraExtensions = []pkix.Extension{basicConstraints} }},
		"a kubelet in no need":                {bootstrap, func(f *filing) { f.host.bootstrapping = false }},
		"one that lay in wait":                {bootstrap, func(f *filing) { f.CreationTimestamp.Time = time.Now().Add(-time.Hour) }},
		"one from before the kubelet started": {bootstrap, func(f *filing) { f.host.notBefore = time.Now().Add(2 * time.Second) }},
		"a Linux node's name":                 {bootstrap, func(f *filing) { f.host.nodes = append(f.host.nodes, node("win1", "linux", "10.0.0.3")) }},
		"one that was denied": {bootstrap, func(f *filing) {
			f.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{Type: certificatesv1.CertificateDenied}}
		}},
		"a young Machine's, which is the cluster's to approve": {ofMachine, func(*filing) {}},
		"a Machine that is linked to another Node":             {ofMachine, func(f *filing) { f.host.machine.Status.NodeRef = &corev1.ObjectReference{Name: "win10"} }},
		"an old Machine under another name": {ofMachine, func(f *filing) {
			f.host.created, f.host.machine.Status.Addresses[0].Address = time.Now().Add(-3*time.Hour), "win10"
		}},
		"serving, by another node":     {serving, func(f *filing) { f.Spec.Username = "system:node:win10" }},
		"serving, by no node":          {serving, func(f *filing) { f.Spec.Groups = nil }},
		"serving, with no Node":        {serving, func(f *filing) { f.host.nodes = f.host.nodes[:1] }},
		"serving, as a client too":     {serving, func(f *filing) { f.Spec.Usages = append(f.Spec.Usages, "client auth") }},
		"serving, for a longer name":   {serving, func(f *filing) { f.inner.DNSNames = []string{"win10"} }},
		"serving, for a wildcard":      {serving, func(f *filing) { f.inner.DNSNames = []string{"*.corp.example"} }},
		"serving, for another address": {serving, func(f *filing) { f.inner.IPAddresses = []net.IP{{10, 0, 0, 8}} }},
		"serving, with a URI":          {serving, func(f *filing) { f.inner.URIs = []*url.URL{{Scheme: "spiffe", Host: "win1"}} }},
		"serving, for a Linux node's address that the host reports": {serving, func(f *filing) {
			f.host.Addresses, f.inner.IPAddresses = []string{"10.0.0.2"}, []net.IP{{10, 0, 0, 2}}
		}},
		"serving, for a foreign name that the host reports": {serving, func(f *filing) {
			f.host.Names, f.inner.DNSNames = []string{"kubernetes.default"}, []string{"kubernetes.default"}
		}},
	} {
		t.Run(name, func(t *testing.T) { require.False(t, v.approved(t)) })
	}
}

func TestRequestWithAWrongSignatureIsLeft(t *testing.T) {
	f := bootstrap()
	f.sign(t)
	r, ok := parse(&f.CertificateSigningRequest)
	require.True(t, ok && f.host.vouchesFor(r))
	r.Signature[0]++
	require.False(t, f.host.vouchesFor(r))
}

func FuzzParse(f *testing.F) {
	seed := bootstrap()
	seed.sign(f)
	f.Add(seed.Spec.Request)
	f.Fuzz(func(t *testing.T, text []byte) {
		forged := bootstrap()
		forged.Spec.Request = text
		if r, ok := parse(&forged.CertificateSigningRequest); ok {
			require.Equal(t, []string{"system:nodes"}, r.Subject.Organization)
		}
	})
}
