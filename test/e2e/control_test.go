package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/pki"
	"github.com/winch-operator/winch/test/simhost"
)

func TestAnAdministratorSetsThePace(t *testing.T) {
	w := newWorld(t, sandbox.Options{Platform: configv1.NonePlatformType, BYOH: 4, OperatorArgs: []string{"--max-unavailable=50%"}})
	hosts := w.joinFleet(0)

	w.step("half of four hosts are drained at once", func(w world) {
		_, release := w.pinPods("slow", hosts...)
		seen := w.witness()
		for _, host := range hosts {
			w.annotate(host, "reboot-required=")
		}
		w.awaitShowing(2, "DrainBlocked")
		require.Contains(w.t, w.record(w.awaitShowing(2, "WaitingForSlot")[0]).Message, "--max-unavailable allows 50%")
		release()
		w.awaitRestarted(seen, hosts...)
		seen.requireRolled(2, hosts...)
	})

	w.step("nodes that are down use the budget up until they are paused", func(w world) {
		seen, down := w.witness(), hosts[2:]
		for _, host := range down {
			host.Off()
			w.awaitHost(host, "Configuring", "Unreachable")
		}
		w.annotate(hosts[0], "reboot-required=")
		require.Contains(w.t, w.awaitHost(hosts[0], "Ready", "WaitingForSlot").Message, "Held up by byoh-3, byoh-4")
		w.annotate(down[0], "paused=")
		w.awaitRestarted(seen, hosts[0])
		w.annotate(down[0], "paused-")
		for _, host := range down {
			w.must(host.On())
		}
		w.awaitSettled(4)
	})

	w.step("a paused host gets no live change, and a paused fleet none at all", func(w world) {
		first, second := pki.NewAuthority("first").PEM(), pki.NewAuthority("second").PEM()
		w.annotate(hosts[0], "paused=")
		require.Contains(w.t, w.awaitHost(hosts[0], "Ready", "Paused").Message, "oc winch resume "+hosts[0].IP())
		seen := w.witness()
		w.setKubeletCA(first)
		w.awaitKubeletCA(first, hosts[1:]...)
		w.awaitShowing(3, "UpToDate")

		w.annotateFleet("paused=")
		w.awaitShowing(4, "Paused")
		require.Contains(w.t, w.record(hosts[1]).Message, "All hosts are paused")
		paused := w.witness()
		w.setKubeletCA(second)
		w.annotate(hosts[1], "reboot-required=")
		// A new operator that has reached the fleet's ConfigMap has read both changes.
		w.must(w.Upgrade(w.t.Context(), sandbox.Upgrade{}))
		w.kubectl("wait", "-n", sandbox.Namespace, "configmap/winch-fleet", "--timeout="+patience.String(), "--for=jsonpath={.data.version}="+w.Release().Version)
		w.annotate(hosts[0], "paused-")
		w.until("the last host to show the fleet's pause", func() bool { return strings.Contains(w.record(hosts[0]).Message, "All hosts are paused") })
		require.Empty(w.t, seen.journal(hosts[0], simhost.LoggedIn, simhost.CommandStarted))
		for _, host := range hosts {
			require.Empty(w.t, paused.journal(host, simhost.LoggedIn, simhost.CommandStarted))
		}
		paused.requireUndisturbed()

		w.annotateFleet("paused-")
		w.awaitKubeletCA(second, hosts...)
		w.awaitRestarted(seen, hosts[1])
		w.awaitRelease()
	})

	w.step("outside the window no drain starts, but the agent and live changes go on", func(w world) {
		opening := time.Now().UTC().Add(12 * time.Hour).Truncate(time.Hour)
		w.restartWithFlags(fmt.Sprintf("--maintenance-window=0 %d * * *", opening.Hour()), "--maintenance-duration=1h")
		seen, agent := w.witness(), runningAgent(hosts[0])
		for _, host := range hosts[:3] {
			w.annotate(host, "maintenance=")
		}
		w.awaitShowing(3, "WaitingForWindow")
		w.must(w.Upgrade(w.t.Context(), sandbox.Upgrade{Change: []string{"kubelet.exe"}}))
		w.setKubeletCA(w.CA)
		w.awaitKubeletCA(w.CA, hosts...)
		require.NotEqual(w.t, agent, runningAgent(hosts[3]), "a host that waits for maintenance must not keep the new agent from others")
		for _, host := range hosts[:3] {
			w.annotate(host, "maintenance-")
		}
		require.Contains(w.t, w.record(w.awaitShowing(4, "WaitingForWindow")[0]).Message, opening.Format(time.RFC3339))
		seen.requireUndisturbed()

		w.restartWithFlags("--maintenance-duration=18h")
		w.awaitRelease()
		seen.requireRolled(2, hosts...)
	})
	w.requireNoErrorLogged()
}
