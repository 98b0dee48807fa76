package certs

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"time"

	"github.com/cert-manager/cert-manager/pkg/util/pki"
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/names"
)

const (
	authorityLife = 2 * 365 * 24 * time.Hour
	servingLife   = 90 * 24 * time.Hour
	// clockSkew is how far behind ours the API server's clock may be.
	clockSkew = time.Hour
)

// authority is a CA with its key.
type authority struct {
	certificate *x509.Certificate
	key         crypto.Signer
}

// newAuthority gives the data of a Secret that holds a fresh CA.
func newAuthority(now time.Time) (map[string][]byte, error) {
	key, err := pki.GenerateECPrivateKey(pki.ECCurve256)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: names.WebhookCASecret},
		NotBefore: now.Add(-clockSkew), NotAfter: now.Add(authorityLife),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
		KeyUsage: x509.KeyUsageCertSign,
	}
	certificatePEM, _, err := pki.SignCertificate(template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	keyPEM, err := pki.EncodeECPrivateKey(key)
	return map[string][]byte{corev1.TLSCertKey: certificatePEM, corev1.TLSPrivateKeyKey: keyPEM}, err
}

// readAuthority gives the CA in a Secret's data, or the reason to replace it.
func readAuthority(data map[string][]byte, now time.Time) (authority, error) {
	pair, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return authority{}, errors.New("the Secret is missing, or holds no certificate with its key")
	}
	key, canSign := pair.PrivateKey.(crypto.Signer)
	switch certificate := pair.Leaf; {
	case !canSign || !certificate.IsCA || certificate.KeyUsage&x509.KeyUsageCertSign == 0:
		return authority{}, errors.New("the certificate is not a CA's")
	case now.Before(certificate.NotBefore) || !now.Before(renewal(certificate)):
		return authority{}, errors.New("the certificate is due for renewal")
	default:
		return authority{certificate, key}, nil
	}
}

// issue signs a serving certificate for the webhook's Service.
func (a authority) issue(namespace string, now time.Time) (tls.Certificate, error) {
	key, err := pki.GenerateECPrivateKey(pki.ECCurve256)
	if err != nil {
		return tls.Certificate{}, err
	}
	_, leaf, err := pki.SignCertificate(&x509.Certificate{
		Subject:   pkix.Name{CommonName: names.WebhookService},
		DNSNames:  []string{names.WebhookService + "." + namespace + ".svc"},
		NotBefore: now.Add(-clockSkew), NotAfter: now.Add(servingLife),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, a.certificate, key.Public(), a.key)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.Certificate{Certificate: [][]byte{leaf.Raw}, PrivateKey: key, Leaf: leaf}, nil
}

// renewal is two thirds through a certificate's life.
func renewal(certificate *x509.Certificate) time.Time {
	return certificate.NotAfter.Add(-certificate.NotAfter.Sub(certificate.NotBefore) / 3)
}
