package bench

import (
	"bytes"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/bench/figure"
	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

// noise is, in MiB, by how much the garbage collector's timing alone moves the peak of anonymous memory.
const noise = 4

func BenchmarkCrowdedCluster(b *testing.B) {
	const linuxNodes = 500
	w := newWorld(b, sandbox.Options{RebootTime: rebootTime})
	w.Operator.Stop()
	// A quarter are in the operator's own namespace, where no selector can keep them from it.
	namespaces := []string{sandbox.Namespace, sandbox.MachineNamespace, "openshift-config", metav1.NamespaceDefault}
	meta := func(i int) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: namespaces[i%len(namespaces)], Name: fmt.Sprint("other-", i)}
	}
	content := bytes.Repeat([]byte("x"), 4<<10)
	w.inParallel(10_000, func(i int) error {
		return w.Client.Create(b.Context(), &corev1.Secret{ObjectMeta: meta(i), Data: map[string][]byte{"content": content}})
	})
	w.inParallel(5_000, func(i int) error {
		return w.Client.Create(b.Context(), &corev1.ConfigMap{ObjectMeta: meta(i), Data: map[string]string{"content": string(content)}})
	})
	w.inParallel(linuxNodes, func(i int) error { return w.Client.Create(b.Context(), w.busyLinuxNode(i)) })

	w.must(w.Operator.Start(b.Context()))
	metrics := w.newScraper()
	admitted := func() float64 { return metrics.sum("controller_runtime_webhook_requests_total", nil) }
	var reached float64
	used := w.usageDuring(func() {
		w.joinMachines(5)
		time.Sleep(trailingWrites)
		before := admitted()
		w.inParallel(linuxNodes, func(i int) error {
			return w.Client.Status().Patch(b.Context(), w.busyLinuxNode(i), merge(types.StrategicMergePatchType,
				`{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":%q}]}}`, time.Now().Format(time.RFC3339)))
		})
		reached = admitted() - before
		// The counter does see what reaches the webhook.
		require.ErrorContains(b, w.Client.Status().Patch(b.Context(), w.busyLinuxNode(0), merge(types.MergePatchType,
			`{"metadata":{"annotations":{%q:"0"}}}`, sandbox.Prefix+"pub-key-hash")), "denied the request")
		require.Equal(b, before+reached+1, admitted())
	})
	figure.Of("Crowded cluster, anonymous memory", used.anonymous, "MiB").AtMost(b, 36)
	figure.Of("Crowded cluster, peak resident memory", used.resident, "MiB").AtMost(b, 130)
	figure.Of("Of 500 Linux heartbeats, those that reach a webhook", reached, "").AtMost(b, 0)
}

// busyLinuxNode has the most images that a kubelet reports, which are the bulk of a real Node.
func (w *world) busyLinuxNode(i int) *corev1.Node {
	address := netip.AddrFrom4([4]byte{127, 4, byte(i / 250), byte(1 + i%250)})
	node := w.LinuxNode(w.NewInstance(fmt.Sprint("busy-", i), w.Zone(), address), "worker")
	for image := range 50 {
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{
			fmt.Sprintf("registry.sandbox.test/release/image@sha256:%064d", image), fmt.Sprint("registry.sandbox.test/release/image:", image),
		}})
	}
	return node
}

func BenchmarkUploadMemory(b *testing.B) {
	// Every upload is under way before the first has ended.
	upload := func(hosts, payloadMB int) float64 {
		w := newWorld(b, sandbox.Options{PayloadMB: payloadMB, Host: func(host *simhost.Config) { host.Knobs.BitsPerSecond = 1e9 / int64(hosts) }})
		defer w.close()
		used := w.usageDuring(func() { w.joinMachines(hosts) })
		figure.Of(fmt.Sprintf("%d hosts and a payload of %d MB, anonymous memory", hosts, payloadMB), used.anonymous, "MiB").Show()
		return used.anonymous
	}
	small := upload(2, 20)
	figure.Of("Memory growth from a payload of 20 MB to 400", upload(2, 400)-small, "MiB").AtMost(b, noise)
	// A host has a connection, a record and a Node, however little it is sent.
	figure.Of("Memory for each further host that is sent 30 MB, from 2 at once to 50", (upload(50, 20)-small)/48, "MiB").AtMost(b, 0.5)
}

func BenchmarkManyPasses(b *testing.B) {
	const hosts = 10
	w := newWorld(b, sandbox.Options{})
	w.joinMachines(hosts)
	nodes, err := w.WindowsNodes(b.Context())
	w.must(err)
	metrics := w.newScraper()
	passes := func() float64 {
		return metrics.sum("controller_runtime_reconcile_total", model.LabelSet{"controller": "lifecycle"})
	}
	// Each change to a Node brings a pass over its host.
	run := func(more float64) float64 {
		return w.usageDuring(func() {
			for goal := passes() + more; passes() < goal; {
				w.inParallel(500, func(i int) error {
					return w.Client.Patch(b.Context(), nodes[i%hosts].DeepCopy(), merge(types.MergePatchType,
						`{"metadata":{"annotations":{"touched":%q}}}`, time.Now()))
				})
			}
		}).anonymous
	}
	warm := run(1_000)
	figure.Of("Memory growth over 10,000 passes", run(10_000)-warm, "MiB").AtMost(b, noise)
}

func (w *world) inParallel(times int, run func(i int) error) {
	var group errgroup.Group
	group.SetLimit(8)
	for i := range times {
		group.Go(func() error { return run(i) })
	}
	w.must(group.Wait())
}

func merge(kind types.PatchType, format string, args ...any) client.Patch {
	return client.RawPatch(kind, fmt.Appendf(nil, format, args...))
}
