package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/test/bench/figure"
	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

func BenchmarkBadChange(b *testing.B) {
	const hosts = 50
	w := newWorld(b, sandbox.Options{OperatorArgs: []string{"--max-unavailable=20%"}})
	w.joinMachines(hosts)

	for _, bad := range []struct {
		name    string
		release sandbox.Upgrade
	}{{"kubelet", sandbox.Upgrade{BrokenKubelet: true}}, {"CNI plugin", sandbox.Upgrade{BrokenCNI: true}}} {
		start := time.Now()
		w.must(w.Upgrade(b.Context(), bad.release))
		w.until("the halt", func() bool { return count(w.machines, "state-reason", "RolloutHalted") == hosts })
		w.awaitReady(hosts)

		var touched float64
		var closed time.Duration
		for _, host := range w.Hosts() {
			failures := since(start, host.Journal(simhost.ServiceFailed, simhost.PodFailed))
			if len(failures) > 0 {
				touched++
				closed = w.readySince(host).Sub(append(since(start, host.Journal(simhost.ServiceStopped)), failures...)[0].Time)
			}
		}
		nodes, err := w.WindowsNodes(b.Context())
		w.must(err)
		title := fmt.Sprintf("A broken %s among 50 nodes, ", bad.name)
		figure.Of(title+"touched", touched, "").AtMost(b, 1)
		figure.Of(title+"lost", hosts-countOf(nodes, func(node corev1.Node) bool { return serves(&node) }), "").AtMost(b, 0)
		figure.Of(title+"until that node serves again", closed.Seconds(), "s").AtMost(b, 30)

		w.must(w.Rollback(b.Context()))
		w.until("the old release", func() bool { return count(w.machines, "state-reason", "UpToDate") == hosts })
	}
}

// since leaves out the agent's own service, which every release restarts.
func since(start time.Time, events []simhost.Event) []simhost.Event {
	return slices.DeleteFunc(events, func(e simhost.Event) bool { return e.Time.Before(start) || e.Subject == "winch-agent" })
}

func (w *world) readySince(host *sandbox.Host) time.Time {
	machine, _, err := w.machines.GetByKey(sandbox.MachineNamespace + "/" + host.Machine)
	w.must(err)
	moment, err := time.Parse(time.RFC3339, machine.(metav1.Object).GetAnnotations()[sandbox.Prefix+"state-since"])
	w.must(err)
	// The annotation is in whole seconds.
	return moment.Add(time.Second)
}

func BenchmarkScaleOfARollout(b *testing.B) {
	writes := func(hosts int) float64 {
		w := newWorld(b, sandbox.Options{OperatorArgs: []string{"--max-unavailable=10%"}})
		defer w.close()
		w.joinMachines(hosts)
		time.Sleep(trailingWrites)

		start := time.Now()
		figure.Of(fmt.Sprintf("A new kubelet on %d nodes, a tenth at a time", hosts), w.upgrade(hosts, "kubelet.exe"), "s").Show()
		time.Sleep(trailingWrites)
		return countOf(w.requests(start), sandbox.Request.IsWrite) / float64(hosts)
	}
	few := writes(30)
	figure.Of("Rollout through 30 hosts, API writes a node", few, "").AtMost(b, 15)
	figure.Of("Rollout through 300 hosts, API writes a node", writes(300), "").AtMost(b, min(few, 15))
}
