package e2e

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

func TestTheKeyIsRotatedInPlace(t *testing.T) {
	// A trap hears each event of the host named byoh-1 before that host goes on.
	var trap atomic.Pointer[func(simhost.Event)]
	w := newWorld(t, sandbox.Options{BYOH: 2, Host: func(config *simhost.Config) {
		if config.Name == "byoh-1" {
			config.Observe = func(event simhost.Event) {
				if spring := trap.Load(); spring != nil {
					(*spring)(event)
				}
			}
		}
	}})
	hosts := w.joinFleet(1)
	trapped, sleeper := w.BYOH[0], w.BYOH[1]
	w.startPod(hosts[0], "web")

	w.step("deleting the Secret and creating another moves every host and spares other keys", func(w world) {
		seen, next, personal := w.witness(), sandbox.NewKey(), sandbox.NewKey().Line+" someone@desk"
		w.must(trapped.WriteFile(simhost.AuthorizedKeysPath, []byte(personal+"\r\n"+w.Key.Line+"\r\n")))
		w.must(w.Client.Delete(w.t.Context(), w.Key.Secret()))
		w.awaitShowing(3, "KeyMissing")
		w.must(w.SetKey(w.t.Context(), next))
		w.awaitNodeAnnotation("pub-key-hash", keyHash(next), hosts...)
		require.Equal(w.t, []string{personal, next.Line}, trapped.Show().AuthorizedKeys)
		w.must(trapped.WriteFile(simhost.AuthorizedKeysPath, []byte(next.Line+"\n")))
		w.awaitKey(next, hosts...)
		w.awaitUserDataFor(next)
		seen.requireUndisturbed()
	})

	for _, point := range []struct {
		name string
		kind simhost.EventKind
		nth  int32
	}{
		{"the login with the old key", simhost.LoggedIn, 1},
		{"authorizing the new key", simhost.FileRenamed, 1},
		{"proving the new key", simhost.LoggedIn, 2},
		{"revoking the old key", simhost.FileRenamed, 2},
	} {
		w.step("a kill at "+point.name+", and another key before the restart, lock nobody out", func(w world) {
			seen, first, second := w.witness(), sandbox.NewKey(), sandbox.NewKey()
			var count atomic.Int32
			trap.Store(new(func(event simhost.Event) {
				counts := event.Kind == point.kind && (event.Kind == simhost.LoggedIn || strings.EqualFold(event.Subject, simhost.AuthorizedKeysPath))
				if counts && count.Add(1) == point.nth {
					w.Operator.Kill()
				}
			}))
			w.must(w.SetKey(w.t.Context(), first))
			w.until("the kill", func() bool { return !w.Operator.Running() })
			w.must(w.SetKey(w.t.Context(), second))
			w.reviveOperator()
			w.awaitKey(second, hosts...)
			seen.requireUndisturbed()
		})
	}

	w.step("a Machine that booted with the old user data joins and is moved", func(w world) {
		next := sandbox.NewKey()
		w.Operator.Stop()
		w.kubectl("scale", "machineset", "-n", sandbox.MachineNamespace, "--replicas=2", "win")
		late := without(w.machineHosts(2), hosts...)[0]
		seen := w.witness()
		w.must(w.SetKey(w.t.Context(), next))
		w.must(w.Operator.Start(w.t.Context()))
		w.awaitKey(next, w.Hosts()...)
		w.awaitEvent(w.record(late).Object, "Warning OldKeyInImage")
		seen.requireInPlace()
		seen.requireSpared(hosts...)
		hosts = w.Hosts()
	})

	w.step("a host that is off through two changes is shown, keeps its key from retirement, and is moved when it returns", func(w world) {
		seen, held := w.witness(), w.node(sleeper).Annotations[sandbox.Prefix+"pub-key-hash"]
		sleeper.Off()
		second, third := sandbox.NewKey(), sandbox.NewKey()
		for _, key := range []sandbox.Key{second, third} {
			w.must(w.SetKey(w.t.Context(), key))
			w.awaitKey(key, without(hosts, sleeper)...)
		}
		require.Regexp(w.t, `On an old key: `+sleeper.IP()+`\W*\n`, w.winch("status"))

		w.kubectl("annotate", "-n", sandbox.Namespace, "secret/winch-keyring", sandbox.Prefix+"retire-key= "+strings.ToUpper(held)+" ,")
		w.awaitEvent(w.keyring(), "Warning RetirementWaits: configmap/"+w.record(sleeper).GetName())
		require.Contains(w.t, w.keyring().Data, held+".pem")

		w.must(sleeper.On())
		w.awaitKey(third, hosts...)
		w.until("the key to be retired", func() bool { return w.keyring().Data[held+".pem"] == nil })
		require.NotContains(w.t, w.keyring().Annotations, sandbox.Prefix+"retire-key")
		seen.requireUndisturbed()
	})

	w.step("a key that was current before can be current again, and a deleted keyring is put back", func(w world) {
		seen, saved := w.witness(), w.keyring()
		w.must(w.Client.Delete(w.t.Context(), saved))
		w.must(w.SetKey(w.t.Context(), w.Key))
		w.awaitKey(w.Key, hosts...)
		// The keys' dates change with the current key.
		keysOf := func(ring *corev1.Secret) map[string][]byte {
			maps.DeleteFunc(ring.Data, func(name string, _ []byte) bool {
				return !strings.HasSuffix(name, ".pem") && !strings.HasSuffix(name, ".pub")
			})
			return ring.Data
		}
		require.Equal(w.t, keysOf(saved), keysOf(w.keyring()))
		seen.requireUndisturbed()
	})

	w.step("after every key is lost the nodes serve on, until a new key is authorized by hand", func(w world) {
		seen, next := w.witness(), sandbox.NewKey()
		w.Operator.Stop()
		w.must(w.Client.Delete(w.t.Context(), w.keyring()))
		w.must(w.SetKey(w.t.Context(), next))
		w.must(w.Operator.Start(w.t.Context()))
		for _, host := range w.awaitShowing(len(hosts), "LoginRefused") {
			require.True(w.t, serves(w.node(host)))
			w.must(host.WriteFile(simhost.AuthorizedKeysPath, []byte(w.Key.Line+"\n"+next.Line+"\n")))
		}
		w.awaitNodeAnnotation("pub-key-hash", keyHash(next), hosts...)
		// Only now has the agent stopped putting the lost key back.
		w.must(trapped.WriteFile(simhost.AuthorizedKeysPath, nil))
		w.awaitKey(next, trapped)
		seen.requireUndisturbed()
	})
	w.requireNoErrorLogged()
}

func TestATemplateMayHoldTheOldKeyForEver(t *testing.T) {
	w := newWorld(t, sandbox.Options{Platform: configv1.VSpherePlatformType})
	var key sandbox.Key
	for range 3 {
		key = sandbox.NewKey()
		w.must(w.SetKey(t.Context(), key))
		w.awaitUserDataFor(key)
	}
	w.Operator.Stop()
	w.must(w.Operator.Start(t.Context()))

	seen, clone := w.witness(), w.joinFleet(1)[0]
	w.awaitKey(key, clone)
	w.awaitEvent(w.record(clone).Object, "Warning OldKeyInImage")
	seen.requireInPlace()
	w.requireNoErrorLogged()
}

func keyHash(key sandbox.Key) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(key.Line))) }

// awaitKey waits for the hosts to be Ready on a key, and to authorize no other.
func (w world) awaitKey(key sandbox.Key, hosts ...*sandbox.Host) {
	w.t.Helper()
	w.awaitNodeAnnotation("pub-key-hash", keyHash(key), hosts...)
	w.awaitAuthorized(key, hosts...)
}

func (w world) awaitAuthorized(key sandbox.Key, hosts ...*sandbox.Host) {
	w.t.Helper()
	for _, host := range hosts {
		w.await(host.IP()+" to authorize one key", func() error {
			if keys := host.Show().AuthorizedKeys; !slices.Equal(keys, []string{key.Line}) {
				return fmt.Errorf("it has %q", keys)
			}
			return nil
		})
	}
}

func (w world) keyring() *corev1.Secret { return w.secretNamed(sandbox.Namespace, "winch-keyring") }

// secretNamed gives a Secret, which is empty if it does not exist.
func (w world) secretNamed(namespace, name string) *corev1.Secret {
	w.t.Helper()
	var secret corev1.Secret
	w.must(client.IgnoreNotFound(w.Client.Get(w.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &secret)))
	return &secret
}

func (w world) awaitUserDataFor(key sandbox.Key) {
	w.t.Helper()
	w.until("the user data to hold the key", func() bool {
		return strings.Contains(string(w.userData(sandbox.MachineNamespace).Data["userData"]), key.Line)
	})
}
