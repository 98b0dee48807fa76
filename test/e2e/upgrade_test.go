package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

func TestUpgradesDoOnlyWhatTheDifferenceNeeds(t *testing.T) {
	w := newWorld(t, sandbox.Options{BYOH: 2, PayloadMB: 2})
	hosts := w.joinFleet(2)
	firstVersion := w.node(hosts[0]).Annotations[sandbox.Prefix+"version"]
	for _, host := range hosts {
		w.startPod(host, "web")
	}

	w.step("a restart with nothing changed writes nothing", func(w world) {
		// The last of a join's writes: a node is Ready without its serving certificate.
		w.awaitFile(`C:\var\lib\kubelet\pki\kubelet-server-current.pem`, "CERTIFICATE", true, hosts...)
		w.Operator.Stop()
		seen := w.witness()
		w.must(w.Operator.Start(w.t.Context()))
		// A pause that is noticed shows that the new leader has made its first passes.
		w.annotate(hosts[3], "paused=")
		paused := w.awaitHost(hosts[3], "Ready", "Paused")
		for _, write := range w.writes(seen.since) {
			require.Contains(w.t, []string{paused.GetName(), hosts[3].Instance.NodeName}, write.Object.Name, "%s %s", write.Verb, write.URI)
		}
		for _, host := range hosts[:3] {
			require.Empty(w.t, seen.journal(host, simhost.FileUploaded, simhost.FileWritten))
		}
		w.annotate(hosts[3], "paused-")
		w.awaitSettled(4)
	})

	firstAgent := runningAgent(hosts[0])
	w.step("a new operator replaces the agent in place, on one host first", func(w world) {
		seen := w.witness()
		w.upgrade(sandbox.Upgrade{})
		seen.requireUndisturbed()
		var stops, starts []time.Time
		for _, host := range hosts {
			require.NotEqual(w.t, firstAgent, runningAgent(host))
			stops = append(stops, seen.journal(host, simhost.ServiceDefined)[0].Time)
			starts = append(starts, seen.journal(host, simhost.ServiceStarted)[0].Time)
		}
		slices.SortFunc(stops, time.Time.Compare)
		require.True(w.t, slices.MinFunc(starts, time.Time.Compare).Before(stops[1]), "the second host began before the first had finished")
	})

	w.step("a downgrade does the same", func(w world) {
		seen := w.witness()
		w.must(w.Rollback(w.t.Context()))
		w.awaitNodeAnnotation("version", firstVersion, hosts...)
		seen.requireUndisturbed()
		for _, host := range hosts {
			require.Equal(w.t, firstAgent, runningAgent(host))
		}
	})

	w.step("an agent that does not start is taken back and stops the rollout", func(w world) {
		seen := w.witness()
		w.must(w.Upgrade(w.t.Context(), sandbox.Upgrade{BrokenAgent: true}))
		w.awaitShowing(4, "RolloutHalted")
		tried := slices.DeleteFunc(slices.Clone(hosts), func(host *sandbox.Host) bool { return len(seen.journal(host, simhost.ServiceFailed)) == 0 })
		require.Len(w.t, tried, 1)
		for _, host := range hosts {
			require.Equal(w.t, firstAgent, runningAgent(host))
			require.Equal(w.t, firstVersion, w.node(host).Annotations[sandbox.Prefix+"version"])
			require.Contains(w.t, w.record(host).Message, "did not start on ")
			require.Contains(w.t, w.record(host).Message, w.record(tried[0]).GetName())
		}
		w.upgrade(sandbox.Upgrade{})
		seen.requireUndisturbed()
	})

	w.step("a new kubelet is staged first and swapped on one drained node at a time, across a kill", func(w world) {
		old := w.Release()
		pods, release := w.pinPods("slow", hosts...)
		seen, before := w.witness(), w.records()
		w.must(w.Upgrade(w.t.Context(), sandbox.Upgrade{Change: []string{"kubelet.exe"}}))
		first := w.awaitShowing(1, "DrainBlocked")[0]
		w.awaitShowing(3, "WaitingForSlot")
		w.requireKubelet(old, hosts...)
		for _, host := range hosts {
			require.Len(w.t, payloadUploads(seen, host), 1, "only the changed file travels, before any drain ends")
			require.Empty(w.t, seen.stopped(host))
		}
		require.Equal(w.t, "true", w.node(first).Annotations[scaleDownDisabled])

		w.Operator.Kill()
		w.reviveOperator()
		release()
		w.awaitRelease()
		seen.requireRolled(1, hosts...)
		w.requireKubelet(w.Release(), hosts...)
		evictions := seen.evictions()
		for i, host := range hosts {
			evicted := slices.IndexFunc(evictions, func(r sandbox.Request) bool { return r.Object.Name == pods[i].Name })
			require.GreaterOrEqual(w.t, evicted, 0)
			stops := seen.journal(host, simhost.ServiceStopped)
			stop := stops[slices.IndexFunc(stops, func(e simhost.Event) bool { return e.Subject == "kubelet" })]
			require.True(w.t, evictions[evicted].Received.Before(stop.Time), "the drain comes before the swap")
			require.Len(w.t, payloadUploads(seen, host), 1)
			require.NotContains(w.t, seen.stopped(host), "containerd")
			require.Empty(w.t, seen.journal(host, simhost.RebootOrdered))
			require.NotContains(w.t, w.node(host).Annotations, scaleDownDisabled)
			require.Equal(w.t, before[i].GetUID(), w.records()[i].GetUID())
		}
	})

	server := version.MustParseSemantic(w.Version)
	w.step("a jump of two minor versions keeps the Node and the image cache", func(w world) {
		const layer = `C:\ProgramData\containerd\root\io.containerd.content.v1.content\blobs\sha256\layer`
		w.upgrade(sandbox.Upgrade{KubeletVersion: fmt.Sprintf("v1.%d.0", server.Minor()-2)})
		seen, node := w.witness(), w.node(hosts[0])
		require.Equal(w.t, server.Minor()-2, version.MustParseSemantic(node.Status.NodeInfo.KubeletVersion).Minor())
		w.must(hosts[0].WriteFile(layer, []byte("image")))

		w.upgrade(sandbox.Upgrade{KubeletVersion: w.Version, Change: []string{"containerd.exe", "kube-proxy.exe", "hybrid-overlay-node.exe"}})
		seen.requireRolled(1, hosts...)
		for _, host := range hosts {
			require.Equal(w.t, w.Version, w.node(host).Status.NodeInfo.KubeletVersion)
		}
		require.Equal(w.t, node.UID, w.node(hosts[0]).UID)
		require.Equal(w.t, "image", hostFile(hosts[0], layer))
	})

	w.step("a kubelet newer than the API server is not applied", func(w world) {
		seen, good := w.witness(), w.Release()
		w.must(w.Upgrade(w.t.Context(), sandbox.Upgrade{KubeletVersion: fmt.Sprintf("v1.%d.0", server.Minor()+1)}))
		w.awaitShowing(4, "PayloadTooNew")
		w.requireKubelet(good, hosts...)
		w.must(w.Rollback(w.t.Context()))
		w.awaitRelease()
		seen.requireUndisturbed()
	})

	w.step("a node that does not come back goes back, and the rollout halts until the old payload returns", func(w world) {
		seen, good := w.witness(), w.Release()
		w.must(w.Upgrade(w.t.Context(), sandbox.Upgrade{BrokenKubelet: true}))
		victim := w.awaitHalt(seen, hosts...)
		require.Contains(w.t, w.record(victim).Message, "kubelet")
		seen.requireRolled(1, victim)

		// The others have the bad kubelet staged, and must not start it.
		w.rebootUnasked(without(hosts, victim)[0])
		w.requireKubelet(good, hosts...)
		key := sandbox.NewKey()
		w.must(w.SetKey(w.t.Context(), key))
		w.awaitAuthorized(key, hosts...)

		w.must(w.Rollback(w.t.Context()))
		w.awaitRelease()
		w.requireKubelet(good, hosts...)
		seen.requireSpared(without(hosts, victim)...)
	})

	w.step("a host that is off keeps a new agent from no other, and gets it when it returns", func(w world) {
		seen := w.witness()
		for _, host := range hosts[1:] {
			host.Off()
		}
		w.must(w.Upgrade(w.t.Context(), sandbox.Upgrade{}))
		w.awaitNodeAnnotation("version", w.Release().Version, hosts[0])
		for _, host := range hosts[1:] {
			w.must(host.On())
		}
		w.awaitRelease()
		seen.requireUndisturbed()
	})
	w.requireNoErrorLogged()
}

const scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// upgrade rolls a release out to the end.
func (w world) upgrade(upgrade sandbox.Upgrade) {
	w.t.Helper()
	w.must(w.Upgrade(w.t.Context(), upgrade))
	w.awaitRelease()
}

func (w world) awaitRelease() {
	w.t.Helper()
	w.awaitNodeAnnotation("version", w.Release().Version, w.Hosts()...)
	w.awaitSettled(len(w.Hosts()))
}

// runningAgent gives the executable of the agent's service, whose path differs by version.
func runningAgent(host *sandbox.Host) string {
	for _, process := range host.Show().Processes {
		if strings.HasSuffix(process, `\winch-agent.exe`) {
			return process
		}
	}
	return "none on " + host.IP()
}

// payloadUploads gives what was sent to a host besides the agent and its requests.
func payloadUploads(seen *witness, host *sandbox.Host) []simhost.Event {
	return slices.DeleteFunc(seen.journal(host, simhost.FileUploaded), func(e simhost.Event) bool {
		return strings.Contains(e.Subject, `\agent-`) || strings.Contains(e.Subject, "request")
	})
}
