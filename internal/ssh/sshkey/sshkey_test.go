package sshkey

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	rsaKey     = must(rsa.GenerateKey(rand.Reader, 2048))
	ecdsaKey   = must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	ed25519Key = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
)

func armor(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
func pkcs1(key *rsa.PrivateKey) string {
	return armor("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key))
}
func pkcs8(key any) string { return armor("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))) }
func openSSH(key any) string {
	return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, "a comment"))))
}
func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestEveryFormGivesTheSameKeyHoweverItWasSaved(t *testing.T) {
	sec1 := armor("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(ecdsaKey)))
	for _, c := range []struct {
		private any
		forms   []string
	}{
		{rsaKey, []string{pkcs1(rsaKey), pkcs8(rsaKey), openSSH(rsaKey)}},
		{ecdsaKey, []string{sec1, armor("EC PARAMETERS", []byte{6, 0}) + sec1, pkcs8(ecdsaKey), openSSH(ecdsaKey)}},
		{ed25519Key, []string{pkcs8(ed25519Key), openSSH(ed25519Key)}},
	} {
		want := Line(must(ssh.NewSignerFromKey(c.private)).PublicKey())
		for _, form := range c.forms {
			for name, text := range map[string]string{
				"clean":            form,
				"CRLF":             strings.ReplaceAll(form, "\n", "\r\n"),
				"CR":               strings.ReplaceAll(form, "\n", "\r"),
				"no final newline": strings.TrimSpace(form),
				"byte order mark":  "\ufeff" + form,
				"indented":         "\n  " + strings.ReplaceAll(form, "\n", " \n  "),
			} {
				key, err := Parse([]byte(text))
				require.NoError(t, err, name)
				assert.Equal(t, want, Line(key.Signer.PublicKey()), name)
				assert.Empty(t, key.Weakness, name)
			}
		}
	}
}

func TestEachMistakeIsNamedWithoutQuotingTheKey(t *testing.T) {
	good := openSSH(ecdsaKey)
	public := Line(must(ssh.NewPublicKey(&ecdsaKey.PublicKey)))
	oldLock := &pem.Block{Type: "RSA PRIVATE KEY", Headers: map[string]string{"Proc-Type": "4,ENCRYPTED"}, Bytes: []byte("locked")}
	for name, c := range map[string]struct {
		text string
		want *Error
	}{
		"empty":               {" \n", errEmpty},
		"words":               {"not a key", errMalformed},
		"cut short":           {good[:len(good)/2], errMalformed},
		"on one line":         {strings.ReplaceAll(good, "\n", " "), errMalformed},
		"damaged":             {armor("OPENSSH PRIVATE KEY", []byte("openssh-key-v1\x00")), errUnsupported},
		"UTF-16":              {"\xff\xfe" + strings.Join(strings.Split(good, ""), "\x00"), errUTF16},
		"too large":           {good + strings.Repeat(" ", MaxSize), errTooLarge},
		"authorized key":      {public + " me@example.com\n", errPublic},
		"PEM public key":      {armor("PUBLIC KEY", must(x509.MarshalPKIXPublicKey(&ecdsaKey.PublicKey))), errPublic},
		"encoded public key":  {encoded(public), errPublic},
		"PuTTY":               {"PuTTY-User-Key-File-3: ssh-ed25519\r\nEncryption: none\r\n", errPuTTY},
		"OpenSSH passphrase":  {string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(ecdsaKey, "", []byte("x"))))), errPassphrase},
		"PEM passphrase":      {string(pem.EncodeToMemory(oldLock)), errPassphrase},
		"PKCS#8 passphrase":   {armor("ENCRYPTED PRIVATE KEY", []byte("locked")), errPassphrase},
		"encoded twice":       {encoded(good) + "\n", errTwice},
		"encoded three times": {encoded(encoded(good)), errTwice},
		"PEM DSA":             {armor("DSA PRIVATE KEY", []byte("numbers")), errDSA},
		"OpenSSH DSA":         {armor("OPENSSH PRIVATE KEY", ssh.Marshal(struct{ Type string }{"ssh-dss"})), errDSA},
		"PKCS#8 DSA":          {armor("PRIVATE KEY", must(asn1.Marshal(asn1.ObjectIdentifier{1, 2, 840, 10040, 4, 1}))), errDSA},
	} {
		_, err := Parse([]byte(c.text))
		assert.Equal(t, c.want, err, name)
	}
}

func TestAWeakKeyThatCanLogInIsReturnedWithItsWeakness(t *testing.T) {
	key, err := Parse([]byte(pkcs1(must(rsa.GenerateKey(rand.Reader, 1024)))))
	require.NoError(t, err)
	assert.Contains(t, key.Weakness, "RSA with 1024 bits")
}

func TestAKeyTooShortToSignWithIsRefused(t *testing.T) {
	t.Setenv("GODEBUG", "rsa1024min=0")
	text := pkcs1(must(rsa.GenerateKey(rand.Reader, 512)))
	t.Setenv("GODEBUG", "")
	_, err := Parse([]byte(text))
	assert.ErrorContains(t, err, "RSA with 512 bits")
}

func TestAMisnamedFieldIsNamed(t *testing.T) {
	_, err := FromSecret(&corev1.Secret{Data: map[string][]byte{"id_rsa": []byte(pkcs1(rsaKey))}})
	assert.EqualError(t, err, `the Secret has no private-key.pem, but has "id_rsa"; create the Secret with --from-file=private-key.pem=<key file>`)
}

func TestHashMatchesTheAnnotationOfNodesThatUpstreamJoined(t *testing.T) {
	key := must(ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize)))
	assert.Equal(t, "ea71707470cd6ffa736a71fa1702397763dc6e0a8a0230c4dfa36591e1b282bb", Hash(key))
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{openSSH(ed25519Key), pkcs8(ecdsaKey), encoded(pkcs8(ed25519Key)), "PuTTY-User-Key-File-2", ""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		key, err := Parse(text)
		if err != nil {
			require.IsType(t, &Error{}, err)
			return
		}
		again, err := Parse(bytes.TrimRight(text, "\n"))
		require.NoError(t, err)
		require.Equal(t, Hash(key.Signer.PublicKey()), Hash(again.Signer.PublicKey()))
	})
}
