package cli

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

func (w *world) label(object client.Object, key, value string) {
	alter(w, object, func(object client.Object) { object.GetLabels()[key] = value })
}

// tieredWorld has the tier of web-1 on its Machine, that of web-2 on its Node, and db's on both.
func tieredWorld(t *testing.T) *world {
	w := newWorld(t)
	w.label(w.machine("web-1"), "tier", "web")
	w.listed("web-2")
	w.label(nodeNamed("node-2"), "tier", "web")
	w.label(w.machine("db"), "tier", "db")
	w.label(nodeNamed("node-3"), "tier", "web")
	return w
}

func TestStatusAndDescribeShowTheSelectedHosts(t *testing.T) {
	w := tieredWorld(t)
	w.unmanagedNode()
	for line, want := range map[string]string{
		"--all":                      "db web-1 web-2",
		"--pool DEFAULT":             "db web-1 web-2",
		"-l tier=web":                "web-1 web-2",
		"-l tier!=web":               "db",
		"-l tier -l tier!=db":        "web-1 web-2",
		"--pool default -l tier=db":  "db",
		"WEB-2 node-1 machine/web-1": "web-2 web-1",
	} {
		var status statusView
		var described []hostView
		require.NoError(t, json.Unmarshal(w.stdout(strings.Fields("status -o json "+line)...), &status))
		require.NoError(t, json.Unmarshal(w.stdout(strings.Fields("describe -o json "+line)...), &described))
		for _, hosts := range [][]hostView{status.Hosts, described} {
			var shown []string
			for _, host := range hosts {
				shown = append(shown, host.Name)
			}
			assert.Equal(t, want, strings.Join(shown, " "), line)
		}
		assert.Equal(t, line == "--all", len(status.Unmanaged) == 1, line)
	}
}

func TestAMistakenSelectionChangesNothing(t *testing.T) {
	w := tieredWorld(t)
	for _, command := range []string{"status", "describe", "reboot", "maintenance", "pause", "resume", "trust-host-key"} {
		for want, flags := range map[string][]string{
			"none matches --pool wbe": {"--pool", "wbe"},
			"none matches -l tier=x":  {"-l", "tier=x"},
			`"--pool" flag: it is em`: {"--pool", " "},
			`selector" flag: it is e`: {"-l", ""},
			"unable to parse":         {"-l", "tier web"},
			"one pool at a time":      {"--pool", "default", "--pool", "web"},
			"neither --pool nor -l":   {"--all", "-l", "tier"},
		} {
			assert.Contains(t, w.fails(append([]string{command}, flags...)...), want, command)
		}
	}
	assert.Contains(t, w.fails("reboot", "db", "--all"), "not both")
	assert.Contains(t, w.fails("status", "db", "typo"), `"typo"`)
	assert.Contains(t, newWorld(t).fails("reboot", "--all"), "none matches --all")
	assert.Empty(t, w.annotations(&corev1.ConfigMap{ObjectMeta: own(names.FleetConfigMap)}))
	assert.NotContains(t, w.ok("describe", "--all"), "requested")
}

func TestAHostThatAFlagSelectsAndTheRequestDoesNotSuitIsLeftOut(t *testing.T) {
	w := newWorld(t)
	offered := ssh.FingerprintSHA256(key)
	kept, dropped := w.listed("kept"), w.listed("dropped", func(r *record.Record) { r.OfferedHostKey = offered })
	leaving := w.machine("leaving", in(statemachine.Deleting, reason.MachineDeleting, 0))
	w.list("kept")

	assert.Contains(t, w.ok("reboot", "--all"), "leaving is left out: it is Deleting")
	assert.Contains(t, w.annotations(kept), names.RebootRequired)
	assert.NotContains(t, w.annotations(leaving), names.RebootRequired)
	assert.Contains(t, w.fails("reboot", "-l", names.OSIDLabel), "every host that -l "+names.OSIDLabel+" selects is left out")

	w.ok("forget", "--all")
	w.ok("trust-host-key", "--all", offered)
	for _, annotation := range []string{names.Forget, names.TrustHostKey} {
		assert.Contains(t, w.annotations(dropped), annotation)
		assert.NotContains(t, w.annotations(kept), annotation)
	}

	w.ok("pause", "--all")
	assert.Contains(t, w.annotations(kept), names.Paused)
	assert.Empty(t, w.annotations(&corev1.ConfigMap{ObjectMeta: own(names.FleetConfigMap)}))
}

func TestWaitGoesByTheSelection(t *testing.T) {
	w := tieredWorld(t)
	w.ok("reboot", "db")
	assert.Contains(t, w.ok("wait", "--timeout=0", "-l", "tier=web"), "The hosts of -l tier=web: Ready")
	assert.Contains(t, w.fails("wait", "--timeout=0", "--pool", "default"), "db: pending: requested reboot")
	assert.Contains(t, w.fails("wait", "--timeout=0", "--pool", "new"), "no host matches --pool new yet")
	assert.Contains(t, w.fails("wait", "--timeout=0", "--pool", "typo", "--for", "gone"), "none matches")
}

func TestAHostThatLosesItsNodeIsStillAwaited(t *testing.T) {
	w := tieredWorld(t)
	c := &connection{WithWatch: w, clock: &serverClock{}, namespace: namespace}
	web, matched := &selection{}, map[string]bool{}
	require.NoError(t, web.addLabels("tier=web"))
	look := func() string {
		state, err := readWaitState(t.Context(), c)
		require.NoError(t, err)
		state.matched = matched
		remaining, err := state.remaining(web, goal(statemachine.Ready))
		require.NoError(t, err)
		return strings.Join(remaining, "\n")
	}
	assert.Empty(t, look())
	require.NoError(t, w.Delete(t.Context(), nodeNamed("node-2")))
	assert.Equal(t, "web-2: its Node is Missing", look())
}

func TestNowMakesARequestUrgentAndKeepsItSo(t *testing.T) {
	for _, command := range []string{"reboot", "maintenance"} {
		w := newWorld(t)
		machine := w.machine("win-a")
		urgent := func(args ...string) bool {
			w.ok(append([]string{command, "win-a"}, args...)...)
			w.annotations(machine)
			return record.Urgent(machine)
		}
		assert.False(t, urgent(), command)
		assert.True(t, urgent("--now"), command)
		assert.True(t, urgent(), command)
	}
}

func TestARebootIsWithdrawnUntilItHasBegun(t *testing.T) {
	w := newWorld(t)
	machine, node := w.machine("win-a"), nodeNamed("node-1")
	assert.Contains(t, w.ok("reboot", "win-a", "--cancel"), "nothing to do")
	assert.Contains(t, w.fails("reboot", "win-a", "--cancel", "--now"), "cancel now")

	w.ok("reboot", "win-a")
	alter(w, node, func(n *corev1.Node) { metav1.SetMetaDataAnnotation(&n.ObjectMeta, names.RebootRequired, "") })
	assert.Contains(t, w.ok("reboot", "win-a", "--cancel"), "withdrawn")
	assert.NotContains(t, w.annotations(machine), names.RebootRequired)
	assert.NotContains(t, w.annotations(node), names.RebootRequired)

	w.ok("reboot", "win-a")
	w.WithWatch = interceptor.NewClient(w.WithWatch, interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			w.update(machine, in(statemachine.Rebooting, reason.Restarting, 0))
			return c.Patch(ctx, object, patch, options...)
		},
	})
	assert.Contains(t, w.fails("reboot", "win-a", "--cancel"), "too late", "the operator was quicker by an instant")
}
