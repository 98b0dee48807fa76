package sshkey

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"fmt"

	"golang.org/x/crypto/ssh"
)

// Cause is the kind of mistake that makes a key unusable.
type Cause int

// The mistakes that are told apart.
const (
	Malformed Cause = iota
	Missing
	Public
	PuTTY
	Passphrase
	EncodedTwice
	Weak
)

// Error says what is wrong and how to fix it. It never quotes the key, nor a parser's error, which might.
type Error struct {
	Cause   Cause
	Message string
}

func (e *Error) Error() string { return e.Message }

const makeAnother = "make a new key with: ssh-keygen -t ecdsa -N ''"

var (
	errTooLarge    = &Error{Malformed, fmt.Sprintf("the key is larger than the limit of %d bytes; store the private key file alone", MaxSize)}
	errEmpty       = &Error{Missing, "the key is empty; store the content of the private key file"}
	errMalformed   = &Error{Malformed, "the key is not a valid private key; store the whole file, with its line breaks, from -----BEGIN to the -----END line"}
	errUTF16       = &Error{Malformed, "the key is UTF-16 text, as PowerShell's > writes it; save it as ASCII or UTF-8"}
	errUnsupported = &Error{Malformed, "the key is damaged, or is not RSA, ECDSA or Ed25519; store the whole file unchanged, or " + makeAnother}
	errPublic      = &Error{Public, "the key is a public key; store the private key, usually the same file name without .pub"}
	errPuTTY       = &Error{PuTTY, "the key is a PuTTY key (.ppk); convert it with: puttygen key.ppk -O private-openssh -o key.pem"}
	errPassphrase  = &Error{Passphrase, "the key has a passphrase; remove it from a copy with: ssh-keygen -p -N '' -f <copy>"}
	errTwice       = &Error{EncodedTwice, "the key was base64-encoded twice; encode it once under data, or not at all under stringData or with --from-file"}
	errDSA         = &Error{Weak, "the key is DSA, which OpenSSH has refused by default since 7.0; " + makeAnother}
)

// whyNoBlock names what a text that holds no private key is instead.
func whyNoBlock(text []byte) *Error {
	if len(text) == 0 {
		return errEmpty
	}
	if bytes.HasPrefix(text, []byte("PuTTY-User-Key-File")) {
		return errPuTTY
	}
	if _, _, _, _, err := ssh.ParseAuthorizedKey(text); err == nil || bytes.Contains(text, []byte("PUBLIC KEY")) {
		return errPublic
	}
	if bytes.Contains(text, []byte("-\x00-\x00")) {
		return errUTF16
	}
	if decoded, err := base64.StdEncoding.DecodeString(string(text)); err == nil {
		if inner := tidy(decoded); privateBlock(inner) != nil {
			return errTwice
		} else if why := whyNoBlock(inner); why != errEmpty {
			return why
		}
	}
	return errMalformed
}

// whyUnreadable names what is wrong with a private key that the SSH library refuses.
func whyUnreadable(block *pem.Block) *Error {
	// These mark DSA in the OpenSSH and PKCS#8 forms.
	const dsaName, dsaOID = "\x00\x00\x00\x07ssh-dss", "\x06\x07\x2a\x86\x48\xce\x38\x04\x01"
	switch {
	case block.Type == "ENCRYPTED PRIVATE KEY":
		return errPassphrase
	case block.Type == "DSA PRIVATE KEY", bytes.Contains(block.Bytes, []byte(dsaName)), bytes.Contains(block.Bytes, []byte(dsaOID)):
		return errDSA
	default:
		return errUnsupported
	}
}
