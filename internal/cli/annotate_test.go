package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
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

	w.setFleet(func(f *record.Fleet) { f.PayloadHalt = "win-c went away" })
	w.ok("resume")
	assert.Contains(t, w.annotations(fleet), names.Resume)
}

func TestOnlyAnUnlistedHostIsForgotten(t *testing.T) {
	w := newWorld(t)
	w.machine("win-a")
	w.listed("kept")
	dropped := w.listed("dropped")
	w.list("kept")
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

	assert.Equal(t, "aaaaaa100000   held by: <none>\naaaaaa200000   held by: behind\n", w.ok("retire-key"))
	for typed, want := range map[string]string{"": "too short", "aaaaaa": "too short", "bbbbbb": "no old key", target.Key: "the current key"} {
		assert.Contains(t, w.fails("retire-key", typed), want)
	}
	assert.Contains(t, w.ok("retire-key", "AAAAAA2"), "on the current key: behind")
	w.ok("retire-key", first)
	assert.Equal(t, first+","+second, w.annotations(ring)[names.RetireKey])
}
