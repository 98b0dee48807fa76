// Package pki is the sandbox's certificate authorities.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"math/big"
	"net"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Lifetime is how long a certificate lasts unless its request says otherwise.
const Lifetime = 365 * 24 * time.Hour

// Authority signs certificates.
type Authority struct {
	certificate *x509.Certificate
	key         crypto.Signer
}

// Pair is a certificate and its key, in PEM.
type Pair struct{ Certificate, Key []byte }

// NewAuthority makes a self-signed authority.
func NewAuthority(name string) *Authority {
	key := newKey()
	for {
		if certificate := must(cert.NewSelfSignedCACert(cert.Config{CommonName: name}, key)); wineVerifies(certificate) {
			return &Authority{certificate, key}
		}
	}
}

// PEM is the authority's own certificate.
func (a *Authority) PEM() []byte { return encode(a.certificate.Raw) }

// KeyPEM is the authority's own key, for a signer in another process.
func (a *Authority) KeyPEM() []byte { return must(keyutil.MarshalPrivateKeyToPEM(a.key)) }

// Client issues the credentials of a user.
func (a *Authority) Client(user string, groups ...string) Pair {
	return a.issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
}

// Server issues the credentials of a server with the given names and addresses.
func (a *Authority) Server(names []string, addresses ...net.IP) Pair {
	return a.issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: names[0]},
		DNSNames:    names,
		IPAddresses: addresses,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
}

// Sign completes a template and returns the certificate in PEM.
func (a *Authority) Sign(template *x509.Certificate, key crypto.PublicKey, lifetime time.Duration) ([]byte, error) {
	template.NotBefore = time.Now().Add(-time.Minute)
	template.NotAfter = time.Now().Add(lifetime)
	template.KeyUsage = x509.KeyUsageDigitalSignature
	for {
		der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key, a.key)
		if err != nil {
			return nil, err
		}
		if certificate, err := x509.ParseCertificate(der); err != nil || wineVerifies(certificate) {
			return encode(der), err
		}
	}
}

// wineVerifies is false for one signature in 128: Wine 8 rejects a good one if either half starts with a zero byte.
func wineVerifies(certificate *x509.Certificate) bool {
	var signature struct{ R, S *big.Int }
	must(asn1.Unmarshal(certificate.Signature, &signature))
	return len(signature.R.Bytes()) == 32 && len(signature.S.Bytes()) == 32
}

// NewKeyPEM makes a private key.
func NewKeyPEM() []byte { return must(keyutil.MarshalPrivateKeyToPEM(newKey())) }

func (a *Authority) issue(template *x509.Certificate) Pair {
	key := newKey()
	return Pair{must(a.Sign(template, key.Public(), Lifetime)), must(keyutil.MarshalPrivateKeyToPEM(key))}
}

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func encode(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der})
}

// must is for calls that only a mistake in this package can make fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
