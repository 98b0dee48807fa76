// Package guard holds the rules for the Secrets, the list and the Nodes that Winch looks after. They are pure, so the
// webhooks, the reconcilers and the plugin all judge alike.
package guard

import (
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
)

var keyRules = map[sshkey.Cause]finding.Rule{
	sshkey.Missing:      finding.Declare("key-missing", "`private-key.pem` is missing, misnamed or empty"),
	sshkey.Public:       finding.Declare("key-public", "It is the public half of a key"),
	sshkey.PuTTY:        finding.Declare("key-putty", "It is in PuTTY's format"),
	sshkey.Passphrase:   finding.Declare("key-passphrase", "It has a passphrase"),
	sshkey.EncodedTwice: finding.Declare("key-base64", "It was base64-encoded once too often"),
	sshkey.Weak:         finding.Declare("key-weak", "It is DSA, or RSA under 2048 bits; only a warning for an RSA key in use"),
	sshkey.Malformed:    finding.Declare("key-malformed", "It is anything else that is no RSA, ECDSA or Ed25519 private key"),
}

// Key judges cloud-private-key.
func Key(secret *corev1.Secret) finding.List {
	field := dataPath(names.PrivateKeyField)
	key, err := sshkey.FromSecret(secret)
	if fault, found := errors.AsType[*sshkey.Error](err); found {
		return finding.List{keyRules[fault.Cause].Deny(field, "", "%v", fault).WithHiddenValue(string(secret.Data[names.PrivateKeyField]))}
	}
	if key.Weakness != "" {
		// Saved with other line ends, it is still the same key.
		return finding.List{keyRules[sshkey.Weak].Deny(field, "", "%s", key.Weakness).WithHiddenValue(sshkey.Hash(key.Signer.PublicKey()))}
	}
	return nil
}

func dataPath(key string) string { return "data[" + key + "]" }
