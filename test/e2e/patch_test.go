package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

func tune(hosts []*sandbox.Host, change func(*simhost.Knobs)) {
	for _, host := range hosts {
		host.Tune(change)
	}
}

func offerUpdate(hosts ...*sandbox.Host) {
	for _, host := range hosts {
		host.OfferUpdate()
	}
}

// doing gives the hosts on which something has happened.
func (s *witness) doing(kind simhost.EventKind) []*sandbox.Host {
	return slices.DeleteFunc(s.w.Hosts(), func(host *sandbox.Host) bool { return len(s.journal(host, kind)) == 0 })
}

func (s *witness) awaitInstall() *sandbox.Host {
	s.w.t.Helper()
	s.w.until("an install", func() bool { return len(s.doing(simhost.InstallStarted)) > 0 })
	return s.doing(simhost.InstallStarted)[0]
}

func (w world) restartOperator() {
	w.t.Helper()
	w.Operator.Stop()
	w.must(w.Operator.Start(w.t.Context()))
}

func (w world) requireInstalled(count int, hosts ...*sandbox.Host) {
	w.t.Helper()
	for _, host := range hosts {
		require.Equal(w.t, count, host.Show().UpdatesInstalled, host.IP())
	}
}

func TestPatching(t *testing.T) {
	w := newWorld(t, sandbox.Options{BYOH: 1, OperatorArgs: []string{"--max-unavailable=2"}})
	hosts := w.joinFleet(2)
	machine, listed := hosts[0], hosts[2]

	w.step("a pending restart is only shown, and a host with nothing to install is never drained", func(w world) {
		require.Regexp(w.t, `2022 +20348\.2700 +\d{4}-\d\d-\d\d +no `, w.winch("status -o wide"))
		seen := w.witness()
		listed.PendRestart()
		w.winch("patch --all")
		w.winch("wait")
		require.Regexp(w.t, `Restart: +pending`, w.winch("describe "+listed.IP()))
		w.awaitEvent(w.record(listed).Object, "Normal Patched")
		seen.requireUndisturbed()
	})

	w.step("a host whose server is away goes on serving, and says why it cannot be patched", func(w world) {
		seen := w.witness()
		machine.Tune(func(k *simhost.Knobs) { k.SearchError = 0x80072efd })
		w.winch("patch " + machine.Machine)
		require.Contains(w.t, w.awaitHost(machine, "Ready", "PatchBlocked").Message, "0x80072EFD")
		machine.Tune(func(k *simhost.Knobs) { k.SearchError = 0 })
		w.winch("wait")
		seen.requireUndisturbed()
	})

	w.step("hosts download while they serve, one goes first, and the rest follow within the budget", func(w world) {
		offerUpdate(hosts...)
		tune(hosts, func(k *simhost.Knobs) { k.DownloadTime, k.InstallTime = time.Hour, time.Second })
		seen := w.witness()
		w.winch("patch --all")
		for _, host := range hosts {
			require.Contains(w.t, w.awaitHost(host, "Ready", "DownloadingUpdates").Message, "KB5090001")
		}
		seen.requireUndisturbed()
		tune(hosts, func(k *simhost.Knobs) { k.DownloadTime = 0 })
		first := seen.awaitInstall()
		w.winch("wait")
		w.requireInstalled(1, hosts...)
		seen.requireRolled(2, hosts...)
		probed := seen.journal(first, simhost.PodStarted)[0].Time
		require.True(w.t, probed.After(seen.journal(first, simhost.Booted)[0].Time))
		for _, host := range hosts {
			require.Equal(w.t, host != first, seen.journal(host, simhost.InstallStarted)[0].Time.After(probed))
		}
		require.Len(w.t, seen.journal(machine, simhost.RebootOrdered), 1)
		require.Equal(w.t, 3, strings.Count(w.winch("status -o wide"), "20348.2800"))
	})

	w.step("a request that is withdrawn during the drain installs nothing", func(w world) {
		offerUpdate(hosts...)
		_, release := w.pinPods("database", listed)
		seen := w.witness()
		w.winch("patch " + listed.IP())
		w.awaitHost(listed, "Configuring", "DrainBlocked")
		w.winch("patch --cancel " + listed.IP())
		w.awaitSettled(3)
		require.Empty(w.t, seen.doing(simhost.InstallStarted))
		release()
	})

	w.step("an update that Windows undoes halts the rest, even for the next operator, until a resume", func(w world) {
		tune(hosts, func(k *simhost.Knobs) { k.InstallTime, k.RollbackError = 0, 0x800f0922 })
		seen := w.witness()
		w.winch("patch --all")
		first := seen.awaitInstall()
		require.Regexp(w.t, "KB5090002.*0x800F0922", w.awaitHost(first, "Ready", "PatchFailed").Message)
		w.awaitOutput("status", "Halted: .*"+first.Instance.NodeName+".*KB5090002.*0x800F0922")
		w.restartOperator()
		w.until("the others to show the halt", func() bool { return len(w.showing("RolloutHalted")) == 2 })
		seen.requireRolled(1, first)

		tune(hosts, func(k *simhost.Knobs) { k.RollbackError = 0 })
		w.winch("resume")
		w.winch("wait")
		w.requireInstalled(2, hosts...)
	})

	w.step("a pool with the policy Restart restarts the hosts that have a restart pending", func(w world) {
		seen := w.witness()
		listed.PendRestart()
		w.apply(`{apiVersion: windowsmachineconfig.openshift.io/v1alpha1, kind: WindowsPool, metadata: {name: default}, spec: {updates: {policy: Restart}}}`)
		w.until("a restart", func() bool { return len(seen.doing(simhost.Booted)) > 0 })
		w.winch("wait")
		seen.requireRolled(1, listed)
		require.Regexp(w.t, `Restart: +no`, w.winch("describe "+listed.IP()))
	})
	w.requireNoErrorLogged()
}

func TestPatchingSurvivesLosses(t *testing.T) {
	w := newWorld(t, sandbox.Options{OperatorArgs: []string{"--max-unavailable=2", "--verify-timeout=5s"}})
	hosts := w.joinFleet(2)

	w.step("the operator and the record are lost in an install that outlasts the time for a proof, and then the power", func(w world) {
		host, seen := hosts[0], w.witness()
		offerUpdate(hosts...)
		host.Tune(func(k *simhost.Knobs) { k.InstallTime = time.Hour })
		w.winch("patch " + host.Machine)
		seen.awaitInstall()
		require.Contains(w.t, w.record(host).GetLabels(), sandbox.Prefix+"disrupted")
		logins := len(seen.journal(host, simhost.LoggedIn))
		w.restartOperator()
		w.until("the new operator to follow the install", func() bool { return len(seen.journal(host, simhost.LoggedIn)) > logins })
		w.annotate(host, "memory-")
		time.Sleep(7 * time.Second)
		require.Contains(w.t, w.awaitHost(host, "Configuring", "InstallingUpdates").Message, "KB5090001")
		require.False(w.t, serves(w.node(host)))
		host.Off()
		host.Tune(func(k *simhost.Knobs) { k.InstallTime = 0 })
		w.must(host.On())
		w.winch("wait")
		w.requireInstalled(1, host)
		seen.requireRolled(1, host)
	})

	w.step("a node that does not come back halts the rest, and names the update", func(w world) {
		offerUpdate(hosts...)
		tune(hosts, func(k *simhost.Knobs) { k.RebootTime = time.Hour })
		seen := w.witness()
		w.winch("patch --all")
		first := seen.awaitInstall()
		w.awaitOutput("status", "Halted: .*"+first.Instance.NodeName+".*did not come back.*KB5090002")
		w.must(first.On())
		w.awaitHost(first, "Ready", "PatchFailed")
		require.Len(w.t, seen.doing(simhost.InstallStarted), 1)
		w.winch("patch --all --cancel")
		w.awaitSettled(2)
		require.Contains(w.t, w.winch("status"), "Halted: ")
	})
	w.requireNoErrorLogged()
}
