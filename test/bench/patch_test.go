package bench

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/bench/figure"
	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

func BenchmarkPatch(b *testing.B) {
	w := newWorld(b, sandbox.Options{})
	w.joinMachines(1)
	host := w.Hosts()[0]
	host.Tune(func(k *simhost.Knobs) {
		k.DownloadTime, k.InstallTime, k.RebootTime = time.Minute, 10*time.Second, rebootTime
	})
	host.OfferUpdate()
	changes, err := w.Client.Watch(b.Context(), &corev1.NodeList{}, client.MatchingLabels{corev1.LabelOSStable: "windows"})
	w.must(err)
	defer changes.Stop()
	awaitNode := func(serving bool) {
		for change := range changes.ResultChan() {
			if node, ok := change.Object.(*corev1.Node); ok && serves(node) == serving {
				return
			}
		}
		b.Fatal("the watch has ended")
	}

	w.must(w.Command(b.Context(), "oc-winch", "patch", "--all").Run())
	awaitNode(false)
	figure.Of("Patch with a 60 s download, a 10 s install and a 5 s restart, node closed for", timed(func() { awaitNode(true) }), "s").AtMost(b, 18)
	figure.Of("Patch, updates installed by then", float64(host.Show().UpdatesInstalled), "").AtLeast(b, 1)
}
