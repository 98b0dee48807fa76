package e2e

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

func TestPinsThatUpstreamNeverMovedToTheNodeAreKept(t *testing.T) {
	w := newWorld(t, sandbox.Options{Upstream: true, UpstreamMachines: 1, BYOH: 2})
	hosts := w.Hosts()
	machine, named, genuine := hosts[0], w.BYOH[0], w.BYOH[1]
	newcomer, err := w.AddHost(nil)
	w.must(err)

	// Winch has already seen the pins on the Nodes, so it is made to start afresh.
	w.Operator.Stop()
	w.annotate(machine, "memory-")
	w.kubectl("delete", "configmap", "-n", sandbox.Namespace, "-l", sandbox.Prefix+"record")
	for _, host := range hosts {
		w.kubectl("annotate", "node", host.Instance.NodeName, sandbox.Prefix+"ssh-host-key-")
	}
	pin := base64.StdEncoding.EncodeToString(genuine.HostKey().Marshal())
	w.must(w.Client.Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: "windows-ssh-host-keys"},
		Data:       map[string]string{machine.IP(): pin, named.DNSName(): pin, genuine.IP(): pin, newcomer.IP(): pin},
	}))
	w.kubectl("delete", "configmap", "windows-instances", "-n", sandbox.Namespace)
	w.setList(map[string]string{named.DNSName(): administrator, genuine.IP(): administrator, newcomer.IP(): administrator})
	w.must(w.UninstallUpstream(t.Context()))
	w.must(w.Operator.Start(t.Context()))

	w.step("a node's host with another key is sent nothing", func(w world) {
		for _, host := range []*sandbox.Host{machine, named} {
			w.awaitHost(host, "Provisioning", "HostKeyMismatch")
			require.Empty(w.t, host.Journal(simhost.LoggedIn, simhost.LoginRefused))
		}
	})
	w.step("one with the pinned key is adopted", func(w world) {
		w.awaitHost(genuine, "Ready", "UpToDate")
	})
	w.step("a pin that was left at an address does not bar a new host", func(w world) {
		w.awaitHost(newcomer, "Ready", "UpToDate")
	})
}
