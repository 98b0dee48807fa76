package sshkey

import (
	"bytes"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
)

const (
	// MaxSize is over twice the size of the largest RSA key that OpenSSH makes.
	MaxSize = 32 << 10

	strongRSABits = 2048
	// usableRSABits is the least that Go signs with.
	usableRSABits = 1024
)

// Parse reads an RSA, ECDSA or Ed25519 key in PEM, PKCS#8 or OpenSSH form. A weak key that can still log in is
// returned with its Weakness, since hosts may know no other. The error is an *Error.
func Parse(text []byte) (Key, error) {
	if len(text) > MaxSize {
		return Key{}, errTooLarge
	}
	text = tidy(text)
	block := privateBlock(text)
	if block == nil {
		return Key{}, whyNoBlock(text)
	}
	private, err := ssh.ParseRawPrivateKey(pem.EncodeToMemory(block))
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return Key{}, errPassphrase
	}
	if err != nil {
		return Key{}, whyUnreadable(block)
	}
	signer, err := ssh.NewSignerFromKey(private)
	if err != nil {
		return Key{}, whyUnreadable(block)
	}

	key := Key{Signer: signer}
	if private, isRSA := private.(*rsa.PrivateKey); isRSA && private.N.BitLen() < strongRSABits {
		key.Weakness = fmt.Sprintf("the key is RSA with %d bits, under the minimum of %d; %s", private.N.BitLen(), strongRSABits, makeAnother)
		if private.N.BitLen() < usableRSABits {
			return Key{}, &Error{Weak, key.Weakness}
		}
	}
	return key, nil
}

// tidy undoes what editors and pasting add: a byte order mark, indentation and other line ends.
func tidy(text []byte) []byte {
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	lines := bytes.FieldsFunc(text, func(r rune) bool { return r == '\r' || r == '\n' })
	for i, line := range lines {
		lines[i] = bytes.TrimSpace(line)
	}
	return bytes.Join(lines, []byte("\n"))
}

// privateBlock finds the key among the blocks of a file: openssl puts curve parameters before it.
func privateBlock(text []byte) *pem.Block {
	for {
		block, rest := pem.Decode(text)
		if block == nil || strings.HasSuffix(block.Type, "PRIVATE KEY") {
			return block
		}
		text = rest
	}
}
