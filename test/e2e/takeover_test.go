package e2e

import (
	"bytes"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/simhost"
)

func TestUpstreamsNodesAreAdoptedInPlace(t *testing.T) {
	const daemon = "windows-instance-config-daemon"
	w := newWorld(t, sandbox.Options{Upstream: true, UpstreamMachines: 2, BYOH: 1})
	hosts, listed := w.Hosts(), w.BYOH[0]
	userData := w.secretNamed(sandbox.MachineNamespace, "windows-user-data")

	w.step("while upstream is installed, even scaled to zero, Winch changes nothing and says why", func(w world) {
		w.awaitShowing(3, "UpstreamInstalled")
		w.Operator.Stop()
		w.kubectl("scale", "deployment", "windows-machine-config-operator", "-n", sandbox.Namespace, "--replicas=0")
		w.must(w.Operator.Start(w.t.Context()))
		// An entry with no host behind it shows when the new leader is at work.
		w.kubectl("patch", "configmap", "windows-instances", "-n", sandbox.Namespace, "-p", `{"data":{"127.2.9.9":"username=Administrator"}}`)
		w.until("the new entry to be held too", func() bool {
			records := w.records()
			return len(records) == 4 && records[3].Reason == "UpstreamInstalled"
		})
		require.Contains(w.t, w.record(listed).Message, "scaling it to zero is not enough")
		for _, host := range hosts {
			require.Empty(w.t, host.Journal(simhost.LoggedIn, simhost.LoginRefused))
		}
		for _, write := range w.writes(time.Time{}) {
			require.NotContains(w.t, []string{"nodes", "pods", "certificatesigningrequests"}, write.Object.Resource, write.URI)
			require.NotContains(w.t, []string{"windows-user-data", "windows-exporter", daemon}, write.Object.Name, write.URI)
		}
		w.must(w.List(w.t.Context(), listed))
	})

	w.step("once it is gone, nodes are adopted one at a time, but not a host whose key differs from upstream's pin", func(w world) {
		w.Operator.Stop()
		impostor, rest := hosts[0], hosts[1:]
		pin, wrong := w.node(impostor).Annotations[sandbox.Prefix+"ssh-host-key"], w.node(listed).Annotations[sandbox.Prefix+"ssh-host-key"]
		w.kubectl("annotate", "--overwrite", "node", impostor.Instance.NodeName, sandbox.Prefix+"ssh-host-key="+wrong)
		w.annotate(impostor, "memory-")
		for _, host := range hosts {
			w.startPod(host, "web")
		}
		seen, uid := w.witness(), w.node(listed).UID
		w.must(w.UninstallUpstream(w.t.Context()))
		w.must(w.Operator.Start(w.t.Context()))
		w.awaitShowing(2, "UpToDate")
		w.awaitHost(impostor, "Provisioning", "HostKeyMismatch")
		seen.requireRolled(1, rest...)
		require.Empty(w.t, impostor.Journal(simhost.LoggedIn))
		require.NotEmpty(w.t, w.secretNamed(sandbox.Namespace, daemon).UID, "a node that is not adopted needs the token")

		w.trustOfferedKey(impostor)
		w.awaitSettled(3)
		seen.requireRolled(1, hosts...)
		require.Len(w.t, seen.evictions(), 3)
		require.Equal(w.t, uid, w.node(listed).UID)
		require.Equal(w.t, pin, w.node(impostor).Annotations[sandbox.Prefix+"ssh-host-key"])
		require.Equal(w.t, wrong, w.record(listed).GetAnnotations()[sandbox.Prefix+"ssh-host-key"])
		for _, host := range hosts {
			require.Empty(w.t, seen.journal(host, simhost.RebootOrdered))
			require.NotEqual(w.t, openshift.UpstreamVersion, w.node(host).Annotations[sandbox.Prefix+"version"])
		}
	})

	w.step("upstream's daemon, token and user data are gone", func(w world) {
		w.until("the token to be deleted", func() bool { return w.secretNamed(sandbox.Namespace, daemon).UID == "" })
		require.NotContains(w.t, w.kubectl("get", "configmaps", "-n", sandbox.Namespace), "windows-services-")
		for _, host := range hosts {
			shown := host.Show()
			require.NotContains(w.t, shown.Services, daemon)
			require.NotContains(w.t, shown.Files, `C:\k\`+daemon+".exe")
			require.NotContains(w.t, shown.Files, `C:\k\wicd-kubeconfig`)
		}
		w.until("the user data to be replaced", func() bool {
			return !maps.EqualFunc(userData.Data, w.userData(sandbox.MachineNamespace).Data, bytes.Equal)
		})
	})

	w.step("an AWS Machine whose script restores the old key at every boot stays on the new one", func(w world) {
		machine, next := hosts[0], sandbox.NewKey()
		w.must(w.SetKey(w.t.Context(), next))
		w.awaitKey(next, hosts...)
		seen := w.witness()
		w.annotate(machine, "reboot-required=")
		w.awaitRestarted(seen, machine)
		w.awaitKey(next, machine)

		w.Operator.Stop()
		seen = w.witness()
		w.rebootUnasked(machine)
		w.awaitKey(next, machine)
		require.NotEmpty(w.t, seen.journal(machine, simhost.FileRenamed), "the agent had the key to put back")
	})
	w.requireNoErrorLogged()
}
