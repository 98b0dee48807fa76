package bench

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/bench/figure"
	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/simhost"
)

func BenchmarkUpgrade(b *testing.B) {
	const hosts = 5
	w := newWorld(b, sandbox.Options{PayloadMB: 50})
	w.joinMachines(hosts)

	start := time.Now()
	figure.Of("Operator upgrade of 5 nodes", w.upgrade(hosts), "s").AtMost(b, 5)
	var stopped float64
	for _, host := range w.Hosts() {
		stopped += countOf(host.Journal(simhost.ServiceStopped), func(e simhost.Event) bool { return e.Time.After(start) && e.Subject != "winch-agent" })
	}
	// A drain starts by listing the node's pods.
	drains := countOf(w.requests(start), func(r sandbox.Request) bool { return strings.Contains(r.URI, "spec.nodeName") })
	figure.Of("Operator upgrade, requests for a node's pods", drains, "").AtMost(b, 0)
	figure.Of("Operator upgrade, services stopped but the agent", stopped, "").AtMost(b, 0)

	before := w.bytesReceived()
	figure.Of("Upgrade of one file on 5 nodes, one at a time", w.upgrade(hosts, "kubelet.exe"), "s").Show()
	needed := float64(len(w.PayloadFile(w.Release(), "kubelet.exe"))) + agentSize(b)
	figure.Of("Upgrade of one file, bytes beyond it and the agent", percentMore((w.bytesReceived()-before)/hosts, needed), "%").AtMost(b, 10)
}

// upgrade gives the seconds from the old operator's SIGTERM until every Node is Ready on the new version.
func (w *world) upgrade(hosts int, changed ...string) float64 {
	return timed(func() {
		w.must(w.Upgrade(w.b.Context(), sandbox.Upgrade{Change: changed}))
		w.until("the new version", func() bool { return count(w.nodes, "version", w.Release().Version) == hosts })
		w.awaitReady(hosts)
	})
}

func (w *world) bytesReceived() (total float64) {
	for _, host := range w.Hosts() {
		total += float64(host.Show().BytesReceived)
	}
	return total
}

func BenchmarkAgentSize(b *testing.B) {
	figure.Of("Size of winch-agent.exe", agentSize(b)/1e6, "MB").AtMost(b, 15)
}

func agentSize(b *testing.B) float64 {
	info, err := os.Stat(*bin + "/winch-agent.exe")
	require.NoError(b, err)
	return float64(info.Size())
}

const mirrorSet = `
apiVersion: config.openshift.io/v1
kind: ImageDigestMirrorSet
metadata: {name: mirrored}
spec:
  imageDigestMirrors:
  - {source: source.sandbox.test, mirrors: [mirror.sandbox.test]}
`

func BenchmarkFleetChanges(b *testing.B) {
	const hosts = 50
	w := newWorld(b, sandbox.Options{})
	w.joinMachines(hosts)

	figure.Of("New image mirror on 50 hosts", timed(func() {
		w.kubectl([]byte(mirrorSet), "apply", "-f", "-")
		w.awaitHosts("the mirror", func(host *sandbox.Host) bool {
			config, _ := host.ReadFile(`C:\k\containerd\registries\source.sandbox.test\hosts.toml`)
			return strings.Contains(string(config), "/mirrors/v2")
		})
	}), "s").AtMost(b, 5)
	w.awaitReady(hosts)

	figure.Of("Key rotation of 50 hosts", w.rotateKey(hosts), "s").AtMost(b, 10)
}

// rotateKey gives the seconds until the first key is revoked everywhere.
func (w *world) rotateKey(hosts int) float64 {
	key := sandbox.NewKey()
	return timed(func() {
		w.must(w.SetKey(w.b.Context(), key))
		w.awaitHosts("the new key alone", func(host *sandbox.Host) bool {
			keys, _ := host.ReadFile(simhost.AuthorizedKeysPath)
			return strings.Contains(string(keys), key.Line) && !strings.Contains(string(keys), w.Key.Line)
		})
		w.awaitReady(hosts)
	})
}

func BenchmarkNodeRepair(b *testing.B) {
	w := newWorld(b, sandbox.Options{BYOH: 1})
	w.kubectl(w.WindowsMachineSet("win", 1), "apply", "-f", "-")
	w.join(w.list([]string{w.BYOH[0].IP()}), 2)
	for _, host := range w.Hosts() {
		kind, name := "Machine", host.Instance.NodeName
		if host.Machine == "" {
			kind = "listed host"
		}
		figure.Of("Repair of the deleted Node of a "+kind, timed(func() {
			w.kubectl(nil, "delete", "node", name, "--wait=false")
			w.until("the Node to serve again", func() bool {
				var node corev1.Node
				return w.Client.Get(b.Context(), client.ObjectKey{Name: name}, &node) == nil && serves(&node)
			})
		}), "s").AtMost(b, 5)
	}
}

func serves(node *corev1.Node) bool {
	_, worker := node.Labels["node-role.kubernetes.io/worker"]
	return worker && openshift.NodeReady(node) && !node.Spec.Unschedulable &&
		!slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key != "os" })
}

func BenchmarkIdle(b *testing.B) {
	w := newWorld(b, sandbox.Options{BYOH: 2})
	w.kubectl(w.WindowsMachineSet("win", 3), "apply", "-f", "-")
	w.join(w.list([]string{w.BYOH[0].IP(), w.BYOH[1].DNSName()}), 5)
	time.Sleep(trailingWrites)

	start := time.Now()
	used := w.usageDuring(func() { time.Sleep(10 * time.Minute) })
	requests := w.requests(start)
	figure.Of("10 idle minutes, API writes but the lease", countOf(requests, sandbox.Request.IsWrite), "").AtMost(b, 0)
	figure.Of("10 idle minutes, other API requests", float64(len(requests)), "").Show()
	figure.Of("10 idle minutes, operator's CPU time", used.cpuSeconds, "s").Show()
	figure.Of("10 idle minutes, anonymous memory", used.anonymous, "MiB").Show()
}
