package guard

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
	"github.com/winch-operator/winch/internal/ssh/userdata"
)

var (
	userDataField   = finding.Declare("script-field", "The data has another key than `userData` (`value` in `openshift-cluster-api`), or lacks it")
	userDataNoShell = finding.Declare("script-not-powershell", "`userData` is not a PowerShell script")
	userDataKey     = finding.Declare("script-other-key", "The script holds another public key than that of `cloud-private-key`")
	userDataEdited  = finding.Declare("script-edited", "The script differs in any other way")

	powerShell = regexp.MustCompile(`<powershell>|\b(Add|Get|New|Set|Start|Write|Invoke)-[A-Z]`)
	publicKey  = regexp.MustCompile(`(ssh-[a-z0-9]+|ecdsa-sha2-[a-z0-9]+) AAAA[A-Za-z0-9+/]+=*`)
)

const (
	leaveIt   = "Winch writes this Secret from " + names.PrivateKeySecret + ", so leave it out of your manifests"
	ownScript = leaveIt + "; put a script of your own in another Secret, and name that in the MachineSet"
)

// UserData judges windows-user-data against what the current key yields. With a nil key, as when a restore brings
// this Secret back first, the script is judged against the key that it holds.
func UserData(secret *corev1.Secret, platform configv1.PlatformType, current ssh.PublicKey) finding.List {
	var findings finding.List
	key := names.UserDataKey(secret.Namespace)
	for _, name := range slices.Sorted(maps.Keys(secret.Data)) {
		if name != key {
			findings = append(findings, userDataField.Deny(dataPath(name), "",
				"is the wrong key name: the only one is %s. %s", key, leaveIt).WithHiddenValue(string(secret.Data[name])))
		}
	}
	field := dataPath(key)
	script, found := secret.Data[key]
	held := heldKey(script)
	if current == nil {
		current = held
	}
	var fault finding.Finding
	switch {
	case !found:
		fault = userDataField.Deny(field, "", "is missing. %s", leaveIt)
	case current != nil && bytes.Equal(script, userdata.Script(platform, current)):
		return findings
	case json.Valid(script) || !powerShell.Match(script):
		fault = userDataNoShell.Deny(field, "", "is not a PowerShell script. %s", ownScript)
	case held != nil && !Authorizes(secret, current):
		fault = userDataKey.Deny(field, "", "holds another public key than the current one. To change the key, replace the Secret %s",
			names.PrivateKeySecret)
	default:
		fault = userDataEdited.Deny(field, "", "is edited, or comes from another release or platform. %s", ownScript)
	}
	return append(findings, fault.WithHiddenValue(string(script)))
}

// BlamesKey reports whether UserData found a script for another key than the current one.
func BlamesKey(findings finding.List) bool {
	return slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Rule == userDataKey.Name })
}

// Authorizes reports whether user data holds a public key.
func Authorizes(userData *corev1.Secret, key ssh.PublicKey) bool {
	return bytes.Contains(userData.Data[names.UserDataKey(userData.Namespace)], []byte(sshkey.Line(key)))
}

// heldKey gives the first public key in a script, or nil.
func heldKey(script []byte) ssh.PublicKey {
	key, _, _, _, err := ssh.ParseAuthorizedKey(publicKey.Find(script))
	if err != nil {
		return nil
	}
	return key
}
