package contract

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/hostspec"
)

var securityPromises = []promise{
	{name: "a root is added once and removed by its bytes, not its name", check: func(t *testing.T, h host) {
		before := h.roots(t)
		one, namesake := newRoot(t), newRoot(t)
		for _, root := range [][]byte{one, namesake, one} {
			require.NoError(t, h.AddRoot(root))
		}
		assert.ElementsMatch(t, append([][]byte{one, namesake}, before...), h.roots(t))
		for range 2 {
			require.NoError(t, h.RemoveRoot(one))
		}
		assert.ElementsMatch(t, append([][]byte{namesake}, before...), h.roots(t))
		require.NoError(t, h.RemoveRoot(namesake))
		assert.ElementsMatch(t, before, h.roots(t))
	}},
	{name: "what is no certificate is no root", check: func(t *testing.T, h host) {
		assert.Error(t, h.AddRoot([]byte("not a certificate")))
		assert.Error(t, h.AddRoot(nil))
	}},
	// System cannot read these settings back, so the suite shows only that no call fails.
	{name: "firewall and Defender changes can be repeated", check: func(t *testing.T, h host) {
		port := hostspec.Port{Rule: "Contract rule", Number: 10250}
		for range 2 {
			assert.NoError(t, h.OpenPort(t.Context(), port))
			assert.NoError(t, h.SetDefenderExclusion(t.Context(), h.dir+"excluded.exe", true))
		}
		for range 2 {
			assert.NoError(t, h.ClosePort(t.Context(), port))
			assert.NoError(t, h.SetDefenderExclusion(t.Context(), h.dir+"excluded.exe", false))
		}
	}},
}

func (h host) roots(t *testing.T) [][]byte {
	roots, err := h.peer.Roots()
	require.NoError(t, err)
	return roots
}

func newRoot(t *testing.T) []byte {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	root := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Contract root"}, NotBefore: time.Now(), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, root, root, key.Public(), key)
	require.NoError(t, err)
	return der
}
