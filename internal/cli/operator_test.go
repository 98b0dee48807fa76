package cli

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/version"
)

func (w *world) renewLease(holder string, ago time.Duration) {
	alter(w, &coordinationv1.Lease{ObjectMeta: own(names.Operator)}, func(lease *coordinationv1.Lease) {
		lease.Spec.HolderIdentity, lease.Spec.RenewTime = &holder, new(metav1.NewMicroTime(time.Now().Add(-ago)))
	})
}

func (w *world) losePods(replicas int32) {
	deployment := &appsv1.Deployment{ObjectMeta: own(names.Operator)}
	alter(w, deployment, func(d *appsv1.Deployment) { d.Spec.Replicas = &replicas })
	deployment.Status.ObservedGeneration = 1
	require.NoError(w.t, w.Status().Update(w.t.Context(), deployment))
}

func TestAStoppedOperatorIsTheFirstThingSaid(t *testing.T) {
	for name, stop := range map[string]func(*world){
		"released":       func(w *world) { w.renewLease("", 0) },
		"expired":        func(w *world) { w.renewLease("a", 138*time.Second) },
		"killed":         func(w *world) { w.losePods(2) },
		"scaled to zero": func(w *world) { w.losePods(0) },
		"uninstalled": func(w *world) {
			w.renewLease("", 0)
			require.NoError(t, w.Delete(t.Context(), &appsv1.Deployment{ObjectMeta: own(names.Operator)}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.machine("win-a")
			w.machine("win-b")
			w.setNode("node-2", notReady)
			stop(w)
			for line, want := range map[string]string{
				"status": `(?s)node-2 +NotReady.*When Winch last ran.*Serving: 1 of 2`, "describe win-b": `Node status: +NotReady`,
				"wait win-a --timeout 0": "gave up", "version": "Plugin",
			} {
				_, out := w.winch(append(strings.Fields(line), "-n", namespace)...)
				assert.Regexp(t, `^Winch is not (running|installed).*may be out of date`, out, line)
				assert.Regexp(t, want, out)
			}
			assert.Contains(t, w.ok("reboot", "win-a", "-n", namespace), "Nothing happens until it runs")
			var view statusView
			require.NoError(t, json.Unmarshal(w.stdout("status", "-o", "json", "-n", namespace), &view))
			assert.True(t, view.Operator.Down())
		})
	}
}

func TestALeaseCountsForItsOwnDuration(t *testing.T) {
	w := newWorld(t)
	w.renewLease("a", 100*time.Second)
	assert.NotContains(t, w.ok("status"), "not running")
}

func TestOneWhoMayNotSeeTheOperatorIsToldSoAndCanStillWait(t *testing.T) {
	w := newWorld(t)
	w.machine("win-a")
	w.failReadsOf(names.Operator, errForbidden)
	assert.Regexp(t, "^Winch may not be running", w.ok("wait", "--timeout", "0"))
}

func TestWaitEndsWhenTheOperatorIsBack(t *testing.T) {
	w := newWorld(t)
	w.machine("win-a")
	w.renewLease("", 0)
	var out screen
	done := make(chan int)
	go func() { done <- w.run(t.Context(), &out, &out, "oc-winch", "wait") }()
	require.Eventually(t, func() bool { return strings.Contains(out.String(), "Waiting: Winch is not running") }, patience, time.Millisecond)
	w.renewLease("b", 0)
	assert.Zero(t, <-done)
}

func TestALeaseIsTimedByTheClustersClock(t *testing.T) {
	const behind = time.Hour
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Date", time.Now().Add(-behind).UTC().Format(http.TimeFormat))
	}))
	defer server.Close()
	var clock serverClock
	response, err := (&http.Client{Transport: clock.wrap(server.Client().Transport)}).Get(server.URL)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())

	w := newWorld(t)
	w.renewLease("a", behind)
	operator, err := inventory.ReadOperator(t.Context(), w, namespace, clock.now)
	require.NoError(t, err)
	assert.Equal(t, inventory.Running, operator.State)
}

func TestNodesThatNobodyManagesAreShown(t *testing.T) {
	w := newWorld(t)
	w.unmanagedNode()
	out := w.ok("status")
	assert.Regexp(t, `node-1 +Unmanaged`, out)
	assert.NotContains(t, out, "No Windows hosts")
	assert.Contains(t, w.fails("describe", "10.0.0.1"), "does not manage the Windows Node node-1, which is Ready")

	fresh := &corev1.ConfigMap{ObjectMeta: own(record.ListedPrefix + "rack"), Data: record.Listed{Entry: "rack", Address: "10.0.0.1"}.Data()}
	fresh.Labels = map[string]string{names.RecordLabel: "true"}
	w.create(fresh)
	assert.NotContains(t, w.ok("status"), "Unmanaged", "a host that is yet to be adopted has the Node at its address")
}

func TestANewKeyIsNoRollout(t *testing.T) {
	w := newWorld(t)
	w.machine("win-a", func(r *record.Record) { r.Applied.Key = "older" })
	out := w.ok("status")
	assert.Contains(t, out, "On an old key: win-a")
	assert.NotContains(t, out, "Rolling out")
}

func TestVersionNeedsNoCluster(t *testing.T) {
	plugin := "Plugin: " + version.Version + "\n"
	assert.Equal(t, plugin, string(offline(t, "").stdout("version")))
	assert.Equal(t, plugin, newWorld(t).ok("version", "--client"))
	assert.Equal(t, plugin+"Operator: "+version.Version+"\nPayload's kubelet: v1.34.1\nKubernetes: v1.34.3\n", newWorld(t).ok("version"))
}
