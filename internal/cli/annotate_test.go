package cli

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/ssh/keyring"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
	"github.com/winch-operator/winch/statemachine"
)

func TestHostCommandsSetAndRemoveTheirAnnotations(t *testing.T) {
	w := newWorld(t)
	machine, listed := w.machine("win-a"), w.listed("rack")
	for _, step := range []struct {
		command, annotation string
		present             bool
	}{
		{"reboot", names.RebootRequired, true},
		{"maintenance", names.Maintenance, true}, {"maintenance --end", names.Maintenance, false},
		{"pause", names.Paused, true}, {"resume", names.Paused, false},
	} {
		w.ok(strings.Fields(step.command + " win-a rack")...)
		for _, annotations := range []map[string]string{w.annotations(machine), w.annotations(listed)} {
			_, present := annotations[step.annotation]
			assert.Equal(t, step.present, present, step.command)
			assert.Equal(t, "Ready", annotations[names.State])
		}
	}
}

func TestOneBadHostChangesNone(t *testing.T) {
	w := newWorld(t)
	machine := w.machine("win-a")
	w.machine("leaving", in(statemachine.Deleting, reason.MachineDeleting, 0))
	assert.Contains(t, w.fails("reboot", "win-a", "win-typo"), `"win-typo"`)
	assert.Contains(t, w.fails("reboot", "win-a", "leaving"), "leaving: it is Deleting")
	assert.NotContains(t, w.annotations(machine), names.RebootRequired)
}

// beforePatches has each patch wait for a function of the object's name, and fail if that does.
func (w *world) beforePatches(before func(name string) error) {
	w.WithWatch = interceptor.NewClient(w.WithWatch, interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			if err := before(object.GetName()); err != nil {
				return err
			}
			return c.Patch(ctx, object, patch, options...)
		},
	})
}

func TestHostsAreWrittenSomeAtOnceAndReportedInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		var want strings.Builder
		for i := range writesAtOnce + 1 {
			fmt.Fprintf(&want, "%s: patch requested\n", w.machine(fmt.Sprintf("win-%02d", i)).Name)
		}
		begun, first, rest := make(chan string, w.hosts), make(chan error), make(chan error)
		w.beforePatches(func(name string) error {
			if begun <- name; name == "win-00" {
				return <-first
			}
			return <-rest
		})
		var out screen
		exit := make(chan int)
		go func() { exit <- w.run(t.Context(), &out, &out, "oc-winch", "patch", "--all") }()
		synctest.Wait()
		assert.Len(t, begun, writesAtOnce)
		close(rest)
		synctest.Wait()
		assert.Len(t, begun, w.hosts, "a slow write holds up no other")
		close(first)
		assert.Zero(t, <-exit)
		assert.Equal(t, want.String(), out.String())
	})
}

func TestAWriteThatFailsStopsNoOther(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a-bad", "b", "c-bad", "d"} {
		w.machine(name)
	}
	w.beforePatches(func(name string) error {
		if strings.HasSuffix(name, "-bad") {
			return errForbidden
		}
		return nil
	})
	failures := fmt.Sprintf("error: a-bad: %v\n  c-bad: %[1]v\n", errForbidden)
	assert.Equal(t, "b: paused\nd: paused\n"+failures, w.fails("pause", "--all"))
	assert.Equal(t, "d: already paused, so there is nothing to do\n"+failures, w.fails("pause", "a-bad", "d", "c-bad"))
}

func TestTheFleetIsPausedAndResumed(t *testing.T) {
	w := newWorld(t)
	w.machine("win-a")
	fleet := &corev1.ConfigMap{ObjectMeta: own(names.FleetConfigMap)}
	w.ok("pause")
	assert.Contains(t, w.annotations(fleet), names.Paused)
	assert.Contains(t, w.ok("reboot", "win-a"), "The fleet is paused")
	w.ok("pause", "win-a")
	assert.Contains(t, w.ok("resume"), "Still paused, until resumed by name: win-a")
	assert.Empty(t, w.annotations(fleet), "with no halt to lift, none is lifted in advance")

	w.setFleet(func(f *record.Fleet) { f.Halts = []record.Halt{{Shared: true, Message: "win-c went away"}} })
	w.ok("resume")
	assert.Contains(t, w.annotations(fleet), names.Resume)
}

func TestOnlyAnUnlistedHostIsForgotten(t *testing.T) {
	w := newWorld(t)
	w.machine("win-a")
	w.listed("kept")
	dropped := w.listed("dropped")
	assert.Contains(t, w.fails("forget", "dropped"), "is missing, which removes no host")
	w.list("KEPT.")
	assert.Contains(t, w.fails("forget", "win-a"), "it is a Machine")
	assert.Contains(t, w.fails("forget", "kept"), "still listed")
	w.ok("forget", "dropped")
	assert.Contains(t, w.annotations(dropped), names.Forget)
}

func TestOnlyTheOfferedHostKeyIsTrusted(t *testing.T) {
	w := newWorld(t)
	_, other := newKey(2)
	offered := ssh.FingerprintSHA256(key)
	host := w.listed("rack", func(r *record.Record) { r.OfferedHostKey = offered })
	assert.Contains(t, w.fails("trust-host-key", "rack"), offered)
	assert.Contains(t, w.fails("trust-host-key", "rack", ssh.FingerprintSHA256(other)), "another machine")
	assert.Contains(t, w.fails("trust-host-key", "rack", "MD5:aa:bb"), "not a SHA256 fingerprint")
	assert.NotContains(t, w.annotations(host), names.TrustHostKey)
	for _, typed := range []string{offered, offered[7:], "sha256:" + offered[7:] + "=", "256 " + offered + " system@rack (ED25519)\r\n"} {
		w.ok("trust-host-key", "rack", typed)
		assert.Equal(t, offered, w.annotations(host)[names.TrustHostKey])
	}
}

func TestOldKeysAreListedAndRetiredByPrefix(t *testing.T) {
	w := newWorld(t)
	first, second := "aaaaaa1"+strings.Repeat("0", 57), "aaaaaa2"+strings.Repeat("0", 57)
	ring := &corev1.Secret{ObjectMeta: own(names.KeyringSecret), Data: map[string][]byte{first + ".pem": nil, second + ".pem": nil, target.Key + ".pem": nil}}
	w.create(ring)
	w.machine("behind", func(r *record.Record) { r.Applied.Key = second })

	assert.Regexp(t, "^aaaaaa100000   held by: <none>\n.*\naaaaaa200000   held by: behind\n", w.ok("retire-key"))
	for typed, want := range map[string]string{"": "too short", "aaaaaa": "too short", "bbbbbb": "no old key", target.Key: "the current key"} {
		assert.Contains(t, w.fails("retire-key", typed), want)
	}
	assert.Contains(t, w.ok("retire-key", "AAAAAA2"), "on the current key: behind")
	w.ok("retire-key", first)
	assert.Equal(t, first+","+second, w.annotations(ring)[names.RetireKey])
}

func TestACommandThatFindsNothingToDoSaysSoAndWritesNothing(t *testing.T) {
	w := newWorld(t)
	machine, fleet := w.machine("win-a"), &corev1.ConfigMap{ObjectMeta: own(names.FleetConfigMap)}
	versions := func() string {
		w.annotations(machine)
		w.annotations(fleet)
		return machine.ResourceVersion + " " + fleet.ResourceVersion
	}
	idle := func(line string) {
		before := versions()
		assert.Contains(t, w.ok(strings.Fields(line)...), "nothing to do", line)
		assert.Equal(t, before, versions(), line)
	}
	for _, line := range []string{"maintenance win-a --end", "resume win-a", "unpause win-a", "resume"} {
		idle(line)
	}
	for _, line := range []string{"reboot win-a node-1", "maintenance win-a", "pause win-a", "pause"} {
		assert.NotContains(t, w.ok(strings.Fields(line)...), "nothing to do", line)
		idle(line)
	}
}

func TestARequestThatMustWaitSaysWhatFor(t *testing.T) {
	w := newWorld(t)
	w.machine("patched")
	w.machine("new", in(statemachine.Provisioning, reason.Connecting, 0), func(r *record.Record) { r.Applied = record.Applied{} })
	w.machine("dark", in(statemachine.Ready, reason.Unreachable, 0))
	w.ok("maintenance", "patched")
	assert.Contains(t, w.ok("reboot", "patched"), "waits until `oc winch maintenance patched --end`")
	assert.Contains(t, w.ok("maintenance", "new"), "has not joined")
	assert.Contains(t, w.ok("reboot", "dark"), "Unreachable")
	assert.Contains(t, w.fails("reboot", "dark", "-n", "default"), "not installed in default")
	w.ok("pause")
	assert.Contains(t, w.ok("resume", "dark"), "The fleet is paused")
}

func TestAKeyThatATemplateHoldsIsNotRetiredByAccident(t *testing.T) {
	w := newWorld(t)
	oldPEM, old := newKey(2)
	day := func(n int) time.Time { return time.Date(2026, 3, n, 0, 0, 0, 0, time.UTC) }
	ring := keyring.Ring{}
	for i, text := range [][]byte{oldPEM, keyPEM} {
		parsed, err := sshkey.Parse(text)
		require.NoError(t, err)
		ring.SetCurrent(sshkey.Hash(parsed.Signer.PublicKey()), day(i+1))
		ring.Add(parsed, text)
	}
	ring.NoteUse(sshkey.Hash(old), day(3))
	secret := &corev1.Secret{ObjectMeta: own(names.KeyringSecret), Data: ring}
	w.create(secret)

	fingerprint := ssh.FingerprintSHA256(old)
	assert.Contains(t, w.ok("retire-key"), fingerprint+", added 2026-03-01T00:00:00Z, replaced 2026-03-02T00:00:00Z\n  Still needed: a Machine created 2026-03-03")
	assert.Contains(t, w.fails("retire-key", ssh.FingerprintSHA256(key)), "the current key")
	assert.Contains(t, w.fails("retire-key", fingerprint), "--force")
	assert.Empty(t, w.annotations(secret))
	w.ok("retire-key", "--force", "256 "+fingerprint+" old (ED25519)\r\n")
	assert.Equal(t, sshkey.Hash(old), w.annotations(secret)[names.RetireKey])

	machine := w.machine("from-the-new-template", func(r *record.Record) { r.JoinKey = target.Key })
	require.NoError(t, w.Delete(t.Context(), machine))
	machine.ResourceVersion, machine.CreationTimestamp.Time = "", day(4)
	w.create(machine)
	w.ok("retire-key", fingerprint)
}
