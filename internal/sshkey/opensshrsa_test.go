package sshkey

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

func openSSHBlock(t testing.TB) (*rsa.PrivateKey, *pem.Block) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(key, "a comment")
	require.NoError(t, err)
	return key, block
}

func TestAnOpenSSHRSAKeyIsReadWithItsOwnCoefficient(t *testing.T) {
	key, block := openSSHBlock(t)
	read := openSSHRSA(block.Bytes)
	require.NoError(t, read.Validate())
	require.True(t, key.Equal(read))
}

func TestDamageToAnRSAKeyNeverYieldsAnotherKey(t *testing.T) {
	key, block := openSSHBlock(t)
	refused := 0
	for i := 0; i < len(block.Bytes); i += 13 {
		block.Bytes[i] ^= 0x10
		if read, err := parsePrivate(block); err != nil {
			refused++
		} else {
			require.True(t, key.Equal(read), "byte %d", i)
		}
		block.Bytes[i] ^= 0x10
	}
	require.Greater(t, refused, 50)
}

func FuzzOpenSSHRSA(f *testing.F) {
	_, block := openSSHBlock(f)
	f.Add(block.Bytes)
	f.Fuzz(func(t *testing.T, data []byte) {
		if key := openSSHRSA(data); key != nil && key.Validate() == nil {
			_, err := ssh.NewSignerFromKey(key)
			require.NoError(t, err)
		}
	})
}
