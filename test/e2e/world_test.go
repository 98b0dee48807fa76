// Package e2e runs the real operator in the sandbox and judges it from outside, by the names that users see.
package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/openshift"
)

// patience bounds each wait. It is no target: it only ends a test that would hang.
const patience = 2 * time.Minute

// world is a sandbox whose calls fail the test. A cluster takes seconds to start, so tests share one among steps.
type world struct {
	*sandbox.Sandbox
	t *testing.T
}

func newWorld(t *testing.T, options sandbox.Options) world {
	t.Parallel()
	return world{sandbox.New(t, options), t}
}

// step runs one behaviour. Each builds on the last, so a failure ends the test.
func (w world) step(name string, run func(w world)) {
	if !w.t.Run(name, func(t *testing.T) { run(world{w.Sandbox, t}) }) {
		w.t.FailNow()
	}
}

func (w world) must(err error) {
	w.t.Helper()
	require.NoError(w.t, err)
}

func (w world) await(what string, check func() error) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	w.must(w.Await(ctx, what, func(context.Context) error { return check() }))
}

func (w world) until(what string, holds func() bool) {
	w.t.Helper()
	w.await(what, func() error {
		if !holds() {
			return fmt.Errorf("the records are %v", w.records())
		}
		return nil
	})
}

func (w world) kubectl(args ...string) string {
	w.t.Helper()
	out, err := w.Kubectl(w.t.Context(), nil, args...)
	w.must(err)
	return out
}

func (w world) apply(documents string) {
	w.t.Helper()
	w.must(w.Apply(w.t.Context(), []byte(documents)))
}

func (w world) records() []sandbox.Record {
	w.t.Helper()
	records, err := w.Records(w.t.Context())
	w.must(err)
	return records
}

// awaitReady waits for exactly that many records, all Ready.
func (w world) awaitReady(count int) {
	w.t.Helper()
	w.until(fmt.Sprint(count, " hosts to be Ready"), func() bool {
		records := w.records()
		return len(records) == count && !slices.ContainsFunc(records, func(r sandbox.Record) bool { return r.State != "Ready" })
	})
}

// record gives a host's record. Its Object is nil while there is none.
func (w world) record(host *sandbox.Host) sandbox.Record {
	w.t.Helper()
	for _, record := range w.records() {
		if list, ok := record.Object.(*corev1.ConfigMap); ok && list.Data["address"] == host.IP() || record.GetName() == host.Machine {
			return record
		}
	}
	return sandbox.Record{}
}

// awaitHost waits for a host to be in a state for a reason.
func (w world) awaitHost(host *sandbox.Host, state, reason string) (record sandbox.Record) {
	w.t.Helper()
	w.until(fmt.Sprintf("%s to be %s for %s", host.IP(), state, reason), func() bool {
		record = w.record(host)
		return record.State == state && record.Reason == reason
	})
	return record
}

// annotate changes one of Winch's annotations on a host's record, as `oc annotate` spells the change.
func (w world) annotate(host *sandbox.Host, change string) {
	w.t.Helper()
	record, kind := w.record(host), "machine"
	if host.Machine == "" {
		kind = "configmap"
	}
	w.kubectl("annotate", "--overwrite", "-n", record.GetNamespace(), kind, record.GetName(), sandbox.Prefix+change)
}

// node gives a host's Node, or nil.
func (w world) node(host *sandbox.Host) *corev1.Node {
	w.t.Helper()
	nodes, err := w.WindowsNodes(w.t.Context())
	w.must(err)
	for i, node := range nodes {
		if slices.Contains(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: host.IP()}) {
			return &nodes[i]
		}
	}
	return nil
}

// serves reports whether a Node would be given a Windows pod.
func serves(node *corev1.Node) bool {
	return node != nil && openshift.NodeReady(node) && !node.Spec.Unschedulable &&
		!slices.ContainsFunc(ownTaints(node), func(taint corev1.Taint) bool { return taint.Key != "os" })
}

// ownTaints leaves out those that only echo a Node's condition and its cordon, some time after those change.
func ownTaints(node *corev1.Node) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool {
		return taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable || taint.Key == corev1.TaintNodeUnschedulable
	})
}

// machineHosts waits for that many Machines to have a host.
func (w world) machineHosts(count int) (hosts []*sandbox.Host) {
	w.t.Helper()
	w.until(fmt.Sprint(count, " Machines to have a host"), func() bool {
		hosts = slices.DeleteFunc(w.Hosts(), func(host *sandbox.Host) bool { return host.Machine == "" })
		return len(hosts) == count
	})
	return hosts
}

// events gives the Events about an object, oldest first, each as "type reason: note".
func (w world) events(object client.Object) (lines []string) {
	w.t.Helper()
	var events corev1.EventList
	w.must(w.Client.List(w.t.Context(), &events, client.MatchingFields{"involvedObject.name": object.GetName()}))
	slices.SortStableFunc(events.Items, func(a, b corev1.Event) int { return a.EventTime.Compare(b.EventTime.Time) })
	for _, event := range events.Items {
		lines = append(lines, fmt.Sprintf("%s %s: %s", event.Type, event.Reason, event.Message))
	}
	return lines
}

// awaitEvent waits for one Event. Each is sent on its own, after the record is stored, and is lost if the operator stops first.
func (w world) awaitEvent(object client.Object, prefix string) {
	w.t.Helper()
	w.await("an Event "+prefix, func() error {
		if events := w.events(object); !slices.ContainsFunc(events, func(line string) bool { return strings.HasPrefix(line, prefix) }) {
			return fmt.Errorf("there are %q", events)
		}
		return nil
	})
}

// writes gives the operator's writes since a moment, but for its lease and the questions that it asks by POST.
func (w world) writes(since time.Time) []sandbox.Request {
	w.t.Helper()
	requests, err := w.OperatorRequests(since)
	w.must(err)
	return slices.DeleteFunc(requests, func(r sandbox.Request) bool {
		return !r.IsWrite() || r.Object.Resource == "leases" || strings.HasSuffix(r.Object.Resource, "reviews")
	})
}

// logged gives the operator's log lines that hold all of some texts.
func (w world) logged(texts ...string) (lines []string) {
	w.t.Helper()
	log, err := w.Operator.Log()
	w.must(err)
	for _, line := range log {
		if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line.Text, text) }) {
			lines = append(lines, line.Text)
		}
	}
	return lines
}

func (w world) requireNoErrorLogged() {
	w.t.Helper()
	require.Empty(w.t, w.logged(`"level":"error"`))
}
