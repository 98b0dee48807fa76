package controllers

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"testing"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/assert"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
)

type forgery func(*nodeRequest, *machinev1beta1.Machine)

func request(signer, user string, groups []string, purpose certificatesv1.KeyUsage) nodeRequest {
	return nodeRequest{
		signingRequest: &signingRequest{Spec: certificatesv1.CertificateSigningRequestSpec{
			SignerName: signer, Username: user, Groups: groups, Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, purpose},
		}},
		x509: &x509.CertificateRequest{Subject: pkix.Name{CommonName: "system:node:win"}},
		node: "win",
	}
}

func TestApproverAdmitsOnlyTheBootstrapOfAYoungUnlinkedMachine(t *testing.T) {
	admits := func(forge forgery) bool {
		r := request(certificatesv1.KubeAPIServerClientKubeletSignerName, bootstrapper, bootstrapperGroups.UnsortedList(), certificatesv1.UsageClientAuth)
		var machine machinev1beta1.Machine
		forge(&r, &machine)
		return r.bootstraps(&machine)
	}
	assert.True(t, admits(func(*nodeRequest, *machinev1beta1.Machine) {}))
	for name, forge := range map[string]forgery{
		"linked": func(_ *nodeRequest, m *machinev1beta1.Machine) { m.Status.NodeRef = &corev1.ObjectReference{} },
		"too late": func(r *nodeRequest, _ *machinev1beta1.Machine) {
			r.CreationTimestamp.Time = time.Time{}.Add(121 * time.Minute)
		},
		"too early": func(_ *nodeRequest, m *machinev1beta1.Machine) {
			m.CreationTimestamp.Time = time.Time{}.Add(11 * time.Second)
		},
		"other user": func(r *nodeRequest, _ *machinev1beta1.Machine) { r.Spec.Username = "alice" },
		"with a SAN": func(r *nodeRequest, _ *machinev1beta1.Machine) { r.x509.DNSNames = []string{"win"} },
	} {
		assert.False(t, admits(forge), name)
	}
}

func TestApproverServesOnlyALinkedMachinesOwnAddresses(t *testing.T) {
	admits := func(forge forgery) bool {
		r := request(certificatesv1.KubeletServingSignerName, "system:node:win", []string{nodesGroup}, certificatesv1.UsageServerAuth)
		r.x509.DNSNames, r.x509.IPAddresses = []string{"win"}, []net.IP{{127, 1, 0, 1}}
		machine := machinev1beta1.Machine{Status: machinev1beta1.MachineStatus{
			NodeRef:   &corev1.ObjectReference{Name: "win"},
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalDNS, Address: "win"}, {Type: corev1.NodeInternalIP, Address: "127.1.0.1"}},
		}}
		forge(&r, &machine)
		return r.serves(&machine)
	}
	assert.True(t, admits(func(*nodeRequest, *machinev1beta1.Machine) {}))
	for name, forge := range map[string]forgery{
		"not linked":    func(_ *nodeRequest, m *machinev1beta1.Machine) { m.Status.NodeRef = nil },
		"other node":    func(r *nodeRequest, _ *machinev1beta1.Machine) { r.Spec.Username = "system:node:other" },
		"other name":    func(r *nodeRequest, _ *machinev1beta1.Machine) { r.x509.DNSNames[0] = "other" },
		"other address": func(r *nodeRequest, _ *machinev1beta1.Machine) { r.x509.IPAddresses[0][3]++ },
	} {
		assert.False(t, admits(forge), name)
	}
}
