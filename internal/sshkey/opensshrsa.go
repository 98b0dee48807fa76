package sshkey

import (
	"bytes"
	"crypto/rsa"
	"encoding/pem"
	"math/big"

	"golang.org/x/crypto/ssh"
)

// parsePrivate reads a key. An RSA key as ssh-keygen writes it holds a coefficient that the SSH library ignores and
// works out twice, which takes longer than admission may. Whatever is not a sound key of that kind is left to the library.
func parsePrivate(block *pem.Block) (any, error) {
	if key := openSSHRSA(block.Bytes); key != nil && key.Validate() == nil {
		return key, nil
	}
	return ssh.ParseRawPrivateKey(pem.EncodeToMemory(block))
}

// openSSHRSA follows PROTOCOL.key in OpenSSH's source.
func openSSHRSA(data []byte) *rsa.PrivateKey {
	var file struct {
		Cipher, KDF, KDFOptions string
		Keys                    uint32
		Public, Private         []byte
	}
	var stored struct {
		Check, CheckAgain   uint32
		Type                string
		N, E, D, QInv, P, Q *big.Int
		Rest                []byte `ssh:"rest"`
	}
	data, isOpenSSH := bytes.CutPrefix(data, []byte("openssh-key-v1\x00"))
	if !isOpenSSH || ssh.Unmarshal(data, &file) != nil || file.Cipher != "none" || file.Keys != 1 ||
		ssh.Unmarshal(file.Private, &stored) != nil || stored.Type != ssh.KeyAlgoRSA || stored.Check != stored.CheckAgain {
		return nil
	}
	one := big.NewInt(1)
	if stored.N.BitLen() > largestRSABits || !stored.E.IsInt64() || stored.P.Cmp(one) <= 0 || stored.Q.Cmp(one) <= 0 {
		return nil
	}
	exponentFor := func(prime *big.Int) *big.Int { return new(big.Int).Mod(stored.D, new(big.Int).Sub(prime, one)) }
	key := &rsa.PrivateKey{
		PublicKey: rsa.PublicKey{N: stored.N, E: int(stored.E.Int64())}, D: stored.D, Primes: []*big.Int{stored.P, stored.Q},
		Precomputed: rsa.PrecomputedValues{Dp: exponentFor(stored.P), Dq: exponentFor(stored.Q), Qinv: stored.QInv},
	}
	key.Precompute()
	return key
}
