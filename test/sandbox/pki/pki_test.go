package pki

import (
	"crypto/x509"
	"encoding/asn1"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"
)

func TestNoHalfOfASignatureStartsWithAZeroByte(t *testing.T) {
	for range 1000 {
		authority := NewAuthority("test")
		issued, err := cert.ParseCertsPEM(authority.Server([]string{"localhost"}).Certificate)
		require.NoError(t, err)
		for _, certificate := range []*x509.Certificate{authority.certificate, issued[0]} {
			var halves []*big.Int
			_, err := asn1.Unmarshal(certificate.Signature, &halves)
			require.NoError(t, err)
			require.Greater(t, min(halves[0].BitLen(), halves[1].BitLen()), 248)
		}
	}
}
