package certs

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"slices"

	"github.com/cert-manager/cert-manager/pkg/util/pki"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
)

// bundle is a set of CAs.
type bundle []*x509.Certificate

// published gives the CAs that any of the webhooks trusts.
func published(configuration *admissionregistrationv1.ValidatingWebhookConfiguration) bundle {
	var all bundle
	for _, webhook := range configuration.Webhooks {
		// A bundle that cannot be read adds nothing, and is overwritten.
		certificates, _ := pki.DecodeX509CertificateSetBytes(webhook.ClientConfig.CABundle)
		all = append(all, certificates...)
	}
	return all
}

// encode gives the same text for the same set, so that replicas agree.
func (b bundle) encode() []byte {
	sorted := slices.SortedFunc(slices.Values(b), func(x, y *x509.Certificate) int { return bytes.Compare(x.Raw, y.Raw) })
	var text []byte
	for _, certificate := range slices.CompactFunc(sorted, (*x509.Certificate).Equal) {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	return text
}

// inject gives every webhook the bundle, in memory, and reports whether that changed any.
func (b bundle) inject(configuration *admissionregistrationv1.ValidatingWebhookConfiguration) (changed bool) {
	text := b.encode()
	for i := range configuration.Webhooks {
		clientConfig := &configuration.Webhooks[i].ClientConfig
		changed = changed || !bytes.Equal(clientConfig.CABundle, text)
		clientConfig.CABundle = text
	}
	return changed
}
