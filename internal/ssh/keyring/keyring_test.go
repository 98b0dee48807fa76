package keyring_test

import (
	"maps"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/ssh/keyring"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
)

// The keys of the sample, which never changes: a new format adds a folder.
const (
	current  = "5969a1669dac7ba9e9413c1c454a5386be0b1f9757f8d07510ab4c2a0458c5d8"
	previous = "898f11e88f8891b4066ea778438cebc9b3d0ab3219b7f05f1d7f19fe4763916a"
	retired  = "ded61b5a9fcc95f7de7e352456966b74d3c754ce0201633d30b4ee32eb7d7496"
)

func sample(t *testing.T) keyring.Ring {
	text, err := os.ReadFile("testdata/format-1/keyring.yaml")
	require.NoError(t, err)
	var secret corev1.Secret
	require.NoError(t, yaml.UnmarshalStrict(text, &secret))
	return secret.Data
}

func TestAKeyringOfFormatOneOpens(t *testing.T) {
	ring := sample(t)
	require.Equal(t, []string{current, previous}, ring.Hashes())
	for _, hash := range ring.Hashes() {
		key, ok := ring.Key(hash)
		require.True(t, ok)
		require.Equal(t, hash, sshkey.Hash(key.Signer.PublicKey()))
	}
	_, ok := ring.Key(retired)
	require.False(t, ok)
	require.Equal(t, []string{
		"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBU/OlIYN8h2q8MiH8/lJXW01NWlPBpO4XufmmpWTVCx",
		"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB7IDbrfqW056P7kccmvnJTjZcm87pQosa/U7Zas1t+q",
	}, ring.Former(current), "a retired key is still revoked")
}

func TestAddingAKeyAgainChangesNothingButMendsDamage(t *testing.T) {
	ring := sample(t)
	key, _ := ring.Key(current)
	pem := ring[current+".pem"]
	ring.Add(key, append([]byte("\r\n"), pem...))
	require.Equal(t, sample(t), ring)

	ring[current+".pem"] = []byte("damaged")
	ring.Add(key, pem)
	require.Equal(t, sample(t), ring)
}

func TestLostKeysAreRecoveredAndRetiredOnesAreNot(t *testing.T) {
	deleted := keyring.Ring{}
	deleted.Recover(sample(t))
	require.Equal(t, sample(t), deleted)

	ring := sample(t)
	ring.Retire(previous)
	after := maps.Clone(ring)
	ring.Recover(sample(t))
	require.Equal(t, after, ring)
	require.Equal(t, []string{current}, ring.Hashes())
}

func TestTheCurrentKeyIsMissingInvalidOrThere(t *testing.T) {
	api := fake.NewClientBuilder().Build()
	_, _, err := keyring.Current(t.Context(), api, "ops")
	require.ErrorIs(t, err, keyring.ErrMissing)
	require.ErrorContains(t, err, "oc create secret generic cloud-private-key -n ops")

	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: names.PrivateKeySecret},
		Data:       map[string][]byte{names.PrivateKeyField: []byte("a pasted password")},
	}
	require.NoError(t, api.Create(t.Context(), secret))
	_, _, err = keyring.Current(t.Context(), api, "ops")
	require.ErrorIs(t, err, keyring.ErrInvalid)
	require.NotContains(t, err.Error(), "pasted password")

	secret.Data[names.PrivateKeyField] = sample(t)[current+".pem"]
	require.NoError(t, api.Update(t.Context(), secret))
	key, pem, err := keyring.Current(t.Context(), api, "ops")
	require.NoError(t, err)
	require.Equal(t, current, sshkey.Hash(key.Signer.PublicKey()))
	require.Equal(t, secret.Data[names.PrivateKeyField], pem)
}
