package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
)

const workerRole, batchRole = "node-role.kubernetes.io/worker", "node-role.kubernetes.io/batch"

func TestWhatAMachineSetAndItsCloudSayOfAHost(t *testing.T) {
	w := newWorld(t, sandbox.Options{Platform: "VSphere", BYOH: 2})
	listed, dead := w.BYOH[0], w.BYOH[1]
	dead.Off()
	var machine *sandbox.Host

	w.step("a Machine joins though its first address is dead", func(w world) {
		w.Operator.Stop()
		w.apply(strings.Replace(string(w.WindowsMachineSet("win", 1)), workerRole, batchRole, 1))
		machine = w.machineHosts(1)[0]
		w.putAddressFirst(machine, dead)
		w.must(w.Operator.Start(w.t.Context()))
		w.must(w.List(w.t.Context(), listed))
		w.awaitSettled(2)
	})

	w.step("the address that worked is dialled before any other", func(w world) {
		w.must(dead.On())
		key := sandbox.NewKey()
		w.must(w.SetKey(w.t.Context(), key))
		w.awaitKey(key, machine, listed)
		require.Zero(w.t, dead.Show().SSHConnections)
	})

	w.step("only a listed host is given the worker role, and only as it joins", func(w world) {
		require.Contains(w.t, w.node(machine).Labels, batchRole)
		require.NotContains(w.t, w.node(machine).Labels, workerRole)
		require.Contains(w.t, w.node(listed).Labels, workerRole)
		w.kubectl("label", "node", w.node(listed).Name, workerRole+"-")
		w.must(w.Upgrade(w.t.Context(), sandbox.Upgrade{Change: []string{"kubelet.exe"}}))
		w.awaitNodeAnnotation("version", w.Release().Version, machine, listed)
		require.NotContains(w.t, w.node(listed).Labels, workerRole)
	})

	w.step("a Node that the cloud leaves uninitialized has a reason", func(w world) {
		const taint = "node.cloudprovider.kubernetes.io/uninitialized"
		node := w.node(machine).Name
		// The cloud's controller cannot place a Node that has no address.
		w.kubectl("patch", "node", node, "--subresource=status", "--type=merge", "-p", `{"status":{"addresses":null}}`)
		w.kubectl("taint", "node", node, taint+"=true:NoSchedule")
		require.Contains(w.t, w.awaitHost(machine, "Ready", "NodeUninitialized").Message, taint)
		w.kubectl("taint", "node", node, taint+"-")
		w.awaitHost(machine, "Ready", "UpToDate")
	})
	w.requireNoErrorLogged()
}

// putAddressFirst has a Machine report another host's address before its own.
func (w world) putAddressFirst(machine, other *sandbox.Host) {
	w.t.Helper()
	w.kubectl("wait", "machine", machine.Machine, "-n", sandbox.MachineNamespace, "--for=jsonpath={.status.addresses[0].address}", "--timeout="+patience.String())
	w.kubectl("patch", "machine", machine.Machine, "-n", sandbox.MachineNamespace, "--subresource=status", "--type=json", "-p",
		fmt.Sprintf(`[{"op": "add", "path": "/status/addresses/0", "value": {"type": "InternalIP", "address": %q}}]`, other.IP()))
}
