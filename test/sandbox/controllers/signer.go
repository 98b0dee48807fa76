package controllers

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/winch-operator/winch/test/sandbox/pki"
)

type signingRequest = certificatesv1.CertificateSigningRequest

var usageOfSigner = map[string]x509.ExtKeyUsage{
	certificatesv1.KubeAPIServerClientSignerName:        x509.ExtKeyUsageClientAuth,
	certificatesv1.KubeAPIServerClientKubeletSignerName: x509.ExtKeyUsageClientAuth,
	certificatesv1.KubeletServingSignerName:             x509.ExtKeyUsageServerAuth,
}

func (c *controllers) setupCertificateRequests() error {
	pendingOfMachine := func(ctx context.Context, machine client.Object) (requests []reconcile.Request) {
		for _, name := range nodeNames(machine) {
			requests = append(requests, c.requestsFor(ctx, &certificatesv1.CertificateSigningRequestList{}, client.MatchingFields{byNodeName: name})...)
		}
		return requests
	}
	return ctrl.NewControllerManagedBy(c.mgr).For(&signingRequest{}).
		Watches(&machinev1beta1.Machine{}, handler.EnqueueRequestsFromMapFunc(pendingOfMachine)).
		Complete(each(c, func(ctx context.Context, csr *signingRequest) (reconcile.Result, error) {
			if len(csr.Status.Conditions) == 0 {
				return c.review(ctx, csr)
			}
			if c.BesideReal {
				return done, nil
			}
			return done, c.sign(ctx, csr)
		}))
}

func (c *controllers) sign(ctx context.Context, csr *signingRequest) error {
	usage, ours := usageOfSigner[csr.Spec.SignerName]
	refused := slices.ContainsFunc(csr.Status.Conditions, func(condition certificatesv1.CertificateSigningRequestCondition) bool {
		return condition.Type != certificatesv1.CertificateApproved
	})
	request, valid := parseRequest(csr)
	if !ours || refused || !valid || len(csr.Status.Certificate) > 0 {
		return nil
	}
	lifetime := pki.Lifetime
	if seconds := csr.Spec.ExpirationSeconds; seconds != nil {
		lifetime = time.Duration(*seconds) * time.Second
	}
	certificate, err := c.CA.Sign(&x509.Certificate{
		Subject: request.Subject, DNSNames: request.DNSNames, IPAddresses: request.IPAddresses, ExtKeyUsage: []x509.ExtKeyUsage{usage},
	}, request.PublicKey, lifetime)
	if err != nil {
		return err
	}
	return c.editStatus(ctx, csr, func() { csr.Status.Certificate = certificate })
}

// Approve approves a request, as an approver or an administrator would.
func Approve(ctx context.Context, c client.Client, csr *certificatesv1.CertificateSigningRequest, reason string) error {
	csr.Status.Conditions = append(csr.Status.Conditions, certificatesv1.CertificateSigningRequestCondition{
		Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue, Reason: reason,
	})
	return c.SubResource("approval").Update(ctx, csr)
}

func parseRequest(csr *signingRequest) (*x509.CertificateRequest, bool) {
	block, _ := pem.Decode(csr.Spec.Request)
	if block == nil {
		return nil, false
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	return request, err == nil
}
