package webhooks

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/pem"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/assert"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/finding/findingtest"
	"github.com/winch-operator/winch/internal/rules/guard"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
)

type secretCase struct {
	rule   string
	secret *corev1.Secret
}

func TestABadKeyIsRefusedByNameAndNeverQuoted(t *testing.T) {
	locked := must(ssh.MarshalPrivateKeyWithPassphrase(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), "", []byte("x")))
	var examples finding.List
	for _, c := range []secretCase{
		{"key-missing", secret(namespace, names.PrivateKeySecret, "id_rsa", currentKey)},
		{"key-public", keySecret(sshkey.Line(publicOf(currentKey)))},
		{"key-putty", keySecret("PuTTY-User-Key-File-3: ssh-ed25519")},
		{"key-passphrase", keySecret(string(pem.EncodeToMemory(locked)))},
		{"key-base64", keySecret(base64.StdEncoding.EncodeToString([]byte(currentKey)))},
		{"key-weak", keySecret(weakKey)},
		{"key-malformed", keySecret("not a key")},
	} {
		response := onGCP().ask("/private-key", update(keySecret(currentKey), c.secret))
		requireDenied(t, response, "["+c.rule+"]")
		assert.NotRegexp(t, `[A-Za-z0-9+/]{20}`, response.Result.Message)
		examples = append(examples, guard.Key(c.secret)...)
	}
	findingtest.Documented(t, "private-key", examples)
}

func TestAWeakKeyInUseIsKeptButNotReplacedByAnother(t *testing.T) {
	j := onGCP(userDataSecret(scriptFor(weakKey)))
	requireWarned(t, j.ask("/private-key", creation(keySecret(weakKey))), "[key-weak]")
	requireWarned(t, onGCP().ask("/private-key", update(keySecret(weakKey), keySecret(strings.TrimSpace(weakKey)))), "[key-weak]")
	another := keyFile(must(rsa.GenerateKey(rand.Reader, 1024)))
	requireDenied(t, j.ask("/private-key", update(keySecret(weakKey), keySecret(another))), "[key-weak]")
}

func TestObjectsOfTheSameNameElsewhereAreLeftAlone(t *testing.T) {
	key, userData, hosts := keySecret("junk"), userDataSecret("junk"), list(map[string]string{"a": "junk"})
	key.Namespace, userData.Namespace, hosts.Namespace = "other", "other", "other"
	requireSilent(t, onGCP().ask("/private-key", creation(key)))
	requireSilent(t, onGCP().ask("/user-data", creation(userData)))
	requireSilent(t, onGCP().ask("/instances", creation(hosts)))
}

func TestWrongUserDataIsRefusedWithItsCauseInBothNamespaces(t *testing.T) {
	right := scriptFor(currentKey)
	extra := userDataSecret(right)
	extra.Data["disableTemplating"] = []byte("true")
	j := onGCP(keySecret(currentKey))
	var examples finding.List
	for _, c := range []secretCase{
		{"script-field", secret(names.MachineAPINamespace, names.UserDataSecret, "userdata", right)},
		{"script-field", extra},
		{"script-not-powershell", userDataSecret(`{"ignition":{"version":"3.4.0"},"note":"Get-Help"}`)},
		{"script-not-powershell", userDataSecret(sshkey.Line(publicOf(currentKey)))},
		{"script-not-powershell", userDataSecret("")},
		{"script-other-key", userDataSecret(scriptFor(otherKey))},
		{"script-edited", userDataSecret(right + "Restart-Computer\n")},
		{"script-edited", userDataSecret("<powershell>exit</powershell>")},
	} {
		for _, c := range []secretCase{c, {c.rule, inClusterAPI(c.secret)}} {
			stored := userDataSecret(right)
			if c.secret.Namespace == names.ClusterAPINamespace {
				stored = inClusterAPI(stored)
			}
			requireDenied(t, j.ask("/user-data", creation(c.secret)), "["+c.rule+"]")
			requireDenied(t, j.ask("/user-data", update(stored, c.secret)), "["+c.rule+"]")
		}
		examples = append(examples, guard.UserData(c.secret, configv1.GCPPlatformType, publicOf(currentKey))...)
	}
	findingtest.Documented(t, "user-data", examples)
}

// inClusterAPI gives user data as it is in Cluster API's namespace.
func inClusterAPI(userData *corev1.Secret) *corev1.Secret {
	moved := userData.DeepCopy()
	moved.Namespace = "openshift-cluster-api"
	if script, found := moved.Data["userData"]; found {
		moved.Data["value"] = script
		delete(moved.Data, "userData")
	}
	return moved
}

func TestClusterAPIsUserDataHasTheKeyValue(t *testing.T) {
	j, userData := onGCP(keySecret(currentKey)), userDataSecret(scriptFor(currentKey))
	requireSilent(t, j.ask("/user-data", creation(inClusterAPI(userData))))
	userData.Namespace = "openshift-cluster-api"
	requireDenied(t, j.ask("/user-data", creation(userData)), "the only one is value")
}

func TestARestoreOfTheRightUserDataIsAdmittedInAnyOrder(t *testing.T) {
	restore := creation(userDataSecret(scriptFor(currentKey)))
	requireSilent(t, onGCP(keySecret(currentKey)).ask("/user-data", restore))
	requireSilent(t, onGCP().ask("/user-data", restore))
	requireDenied(t, onGCP().ask("/user-data", creation(userDataSecret(scriptFor(currentKey)+"#"))), "[script-edited]")

	lagging := onGCP(keySecret(currentKey))
	lagging.cache = onGCP(keySecret(otherKey)).cache
	requireSilent(t, lagging.ask("/user-data", restore))
}

func TestOnlyTheTwoOperatorsMayWriteOtherUserData(t *testing.T) {
	for user, exempt := range map[string]bool{
		"system:serviceaccount:win-ops:winch":                            true,
		"system:serviceaccount:anywhere:windows-machine-config-operator": true,
		"system:serviceaccount:other:winch":                              false,
		"windows-machine-config-operator":                                false,
		"system:admin":                                                   false,
	} {
		request := creation(userDataSecret("junk"))
		request.UserInfo.Username = user
		assert.Equal(t, exempt, onGCP(keySecret(currentKey)).ask("/user-data", request).Allowed, user)
	}
}
