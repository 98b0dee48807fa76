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

// Each step starts and ends with a settled fleet, and so also runs alone.
func TestWhatIsShownIsTrue(t *testing.T) {
	w := newWorld(t, sandbox.Options{BYOH: 3})
	hosts := w.joinFleet(0)
	host, other := hosts[0], hosts[1]

	w.step("a change that will drain is shown so on a paused host and on one that is off", func(w world) {
		w.annotate(host, "paused=")
		w.awaitHost(host, "Ready", "Paused")
		other.Off()
		w.awaitHost(other, "Configuring", "Unreachable")
		w.setProxy(`"httpProxy":"http://proxy.sandbox.test:3128"`)
		for _, held := range []*sandbox.Host{host, other} {
			w.awaitOutput("describe "+held.IP(), `restart containerd.*drain`)
		}

		w.annotate(host, "paused-")
		w.must(other.On())
		w.awaitProxy("http://proxy.sandbox.test:3128", hosts...)
	})

	w.step("hosts that wait their turn stay Ready, and others' turns cause no write to them", func(w world) {
		_, release := w.pinPods("slow", hosts...)
		w.setProxy(`"httpProxy":"http://second.sandbox.test:3128"`)
		w.awaitShowing(1, "DrainBlocked")
		waiting := w.awaitShowing(2, "WaitingForSlot")
		for _, queued := range waiting {
			require.Equal(w.t, "Ready", w.record(queued).State)
		}
		seen := w.witness()
		release()
		w.awaitProxy("http://second.sandbox.test:3128", hosts...)

		writesTo := func(host *sandbox.Host) []sandbox.Request {
			name := w.record(host).GetName()
			return slices.DeleteFunc(w.writes(seen.since), func(r sandbox.Request) bool { return r.Object.Name != name })
		}
		stopped := func(host *sandbox.Host) time.Time { return seen.journal(host, simhost.ServiceStopped)[0].Time }
		slices.SortFunc(waiting, func(a, b *sandbox.Host) int { return stopped(a).Compare(stopped(b)) })
		during := slices.DeleteFunc(writesTo(waiting[1]), func(r sandbox.Request) bool { return r.Received.After(stopped(waiting[0])) })
		require.LessOrEqual(w.t, len(during), 1, "it may stop naming the node whose drain was blocked")
	})

	w.step("the agent reports a repair, and on a paused host mends only a crashed service", func(w world) {
		const config = `C:\k\kubelet.conf`
		original := hostFile(host, config)
		w.must(host.WriteFile(config, []byte(original+"\n# edited")))
		w.awaitFile(config, "# edited", false, host)
		w.annotate(host, "paused=")
		w.awaitHost(host, "Ready", "Paused")

		w.must(host.WriteFile(config, []byte(original+"\n# while paused")))
		seen := w.witness()
		w.must(host.CrashService("kube-proxy"))
		w.until("the service to run again", func() bool { return len(seen.journal(host, simhost.ServiceStarted)) > 0 })
		require.Contains(w.t, hostFile(host, config), "# while paused")

		w.annotate(host, "paused-")
		w.awaitFile(config, "# while paused", false, host)
		w.awaitEvent(w.record(host).Object, "Warning Repaired")
		w.awaitSettled(3)
	})

	w.step("a dead exporter is shown, and keeps the node neither from a change nor from serving", func(w world) {
		host.Tune(func(knobs *simhost.Knobs) { knobs.FailingServices = []string{"windows_exporter"} })
		w.must(host.CrashService("windows_exporter"))
		w.setProxy(`"httpProxy":"http://third.sandbox.test:3128"`)
		w.awaitShowing(2, "UpToDate")
		w.until("the change", func() bool {
			return slices.Contains(serviceEnvironment(w.t, host, "containerd"), "HTTP_PROXY=http://third.sandbox.test:3128")
		})
		require.Contains(w.t, w.awaitHost(host, "Ready", "ServiceFailed").Message, "windows_exporter")
		require.True(w.t, serves(w.node(host)))

		host.Tune(func(knobs *simhost.Knobs) { knobs.FailingServices = nil })
		seen := w.witness()
		w.annotate(host, "reboot-required=")
		w.awaitRestarted(seen, host)
		w.awaitProxy("http://third.sandbox.test:3128", hosts...)
	})

	w.step("a record of a newer format is left alone, and says so", func(w world) {
		memory := w.record(host).GetAnnotations()[sandbox.Prefix+"memory"]
		newer := strings.Replace(memory, `"format":2`, `"format":99,"later":true`, 1)
		seen := w.witness()
		w.annotate(host, "memory="+newer)
		w.annotate(host, "reboot-required=")
		w.awaitHost(host, "Ready", "NewerFormat")
		require.Equal(w.t, newer, w.record(host).GetAnnotations()[sandbox.Prefix+"memory"])
		seen.requireSpared(host)

		w.annotate(host, "memory="+memory)
		w.awaitRestarted(seen, host)
		w.awaitSettled(3)
	})

	w.step("after a reinstall the Nodes are shown as unmanaged, and the list brings a maintenance back with them", func(w world) {
		w.annotate(host, "maintenance=")
		w.awaitHost(host, "Configuring", "InMaintenance")
		seen := w.witness()
		w.reinstall()
		w.must(w.SetKey(w.t.Context(), w.Key))
		w.awaitOutput("status", `(?s)byoh-1.*Unmanaged`)

		w.must(w.List(w.t.Context(), hosts...))
		w.awaitHost(host, "Configuring", "InMaintenance")
		w.awaitShowing(2, "UpToDate")
		seen.nodes()
		require.Empty(w.t, seen.opened())
		w.annotate(host, "maintenance-")
		w.awaitSettled(3)
	})
}
