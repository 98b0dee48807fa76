package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/simhost"
)

const (
	poolLabel     = sandbox.Prefix + "pool"
	kubeletConfig = `C:\k\kubelet.conf`
)

func poolYAML(name, spec string) []byte {
	return fmt.Appendf(nil, "apiVersion: windowsmachineconfig.openshift.io/v1alpha1\nkind: WindowsPool\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

// applyPool gives what kubectl printed, with any warnings.
func (w world) applyPool(name, spec string) string {
	w.t.Helper()
	out, err := w.Kubectl(w.t.Context(), poolYAML(name, spec), "apply", "-f", "-")
	w.must(err)
	return out
}

func (w world) patchPool(name, spec string) string {
	w.t.Helper()
	return w.kubectl("patch", "windowspool", name, "--type=merge", "-p", `{"spec":`+spec+`}`)
}

func (w world) awaitPool(name, condition string) {
	w.t.Helper()
	w.await("the pool "+name+" to be "+condition, func() error {
		_, err := w.Kubectl(w.t.Context(), nil, "wait", "windowspool/"+name, "--for=condition="+condition, "--timeout=5s")
		if err != nil {
			return fmt.Errorf("%s%v", w.kubectl("get", "windowspools", "-o", "wide"), w.records())
		}
		return nil
	})
}

func (w world) applyScript(name, script string) string {
	w.t.Helper()
	quoted, err := json.Marshal(script)
	w.must(err)
	out, err := w.Kubectl(w.t.Context(), fmt.Appendf(nil, "apiVersion: v1\nkind: Secret\nmetadata: {name: %s, namespace: %s}\ntype: %ssetup\nstringData: {script.ps1: %s}\n",
		name, sandbox.Namespace, sandbox.Prefix, quoted), "apply", "--server-side", "-f", "-")
	w.must(err)
	return out
}

// listInPools makes the list name each BYOH host, in the pool at the same place.
func (w world) listInPools(pools ...string) {
	w.t.Helper()
	list := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: windows-instances, namespace: " + sandbox.Namespace + "}\ndata:\n"
	for i, pool := range pools {
		list += fmt.Sprintf("  %s: username=%s pool=%s\n", w.BYOH[i].IP(), w.BYOH[i].User(), pool)
	}
	w.apply(list)
}

func (w world) awaitLabel(key, value string, hosts ...*sandbox.Host) {
	w.t.Helper()
	for _, host := range hosts {
		w.until(fmt.Sprintf("%s to have the label %s=%s", host.IP(), key, value), func() bool { return w.node(host).Labels[key] == value })
	}
}

func taintsOf(node *corev1.Node) (taints []string) {
	for _, taint := range ownTaints(node) {
		taints = append(taints, taint.ToString())
	}
	return taints
}

func TestAPoolShapesItsNodes(t *testing.T) {
	const (
		base, secret = "registry.test/shop/base:2022", "hunter2"
		script       = "Add-Content C:\\setup.txt " + secret
	)
	w := newWorld(t, sandbox.Options{
		Platform: configv1.GCPPlatformType, BYOH: 1,
		Host: func(config *simhost.Config) { config.Knobs.SlowImages = []string{base} },
	})
	listed := w.BYOH[0]
	var web []*sandbox.Host
	unslow := func(host *sandbox.Host) { host.Tune(func(knobs *simhost.Knobs) { knobs.SlowImages = nil }) }

	w.step("mistakes are refused, and a pool that nobody names draws a warning", func(w world) {
		require.Contains(w.t, w.applyPool("ci", "rollout: {after: [web]}"), "no host names this pool")
		_, err := w.Kubectl(w.t.Context(), poolYAML("web", "kubelet: {cgroupsPerQOS: true}, taints: [{key: a, effect: NoExecute}], rollout: {after: [ci]}"), "apply", "-f", "-")
		for _, words := range []string{`spec.kubelet.cgroupsPerQOS: "true"`, `spec.taints[0].effect: "NoExecute"`, "web after ci after web"} {
			require.ErrorContains(w.t, err, words)
		}
		w.awaitPool("ci", "Ready")
		w.kubectl("delete", "windowspool", "ci")
		require.Contains(w.t, w.kubectl("explain", "windowspool.spec.rollout.soak"), "how long a change must have run")
	})

	w.step("a new host waits for its pool", func(w world) {
		w.apply(string(w.WindowsMachineSet("win", 0)))
		require.Contains(w.t, w.kubectl("label", "-n", sandbox.MachineNamespace, "machineset/win", poolLabel+"=web"), "there is no such WindowsPool")
		w.kubectl("scale", "-n", sandbox.MachineNamespace, "machineset/win", "--replicas=2")
		w.listInPools("default")
		web = w.machineHosts(2)
		for _, host := range web {
			w.awaitHost(host, "Provisioning", "PoolMissing")
			require.Zero(w.t, host.Show().SSHConnections)
		}
		w.awaitHost(listed, "Ready", "UpToDate")
		require.Equal(w.t, "default", w.node(listed).Labels[poolLabel])
		require.Contains(w.t, w.kubectl("get", "runtimeclass", "windows2022", "-o", "yaml"), "windows-build: 10.0.20348")
	})

	w.step("settings, steps, labels and images are there before a node opens", func(w world) {
		w.applyPool("web", `labels: {tier: web, node-role.kubernetes.io/web: ""}, taints: [{key: tier, value: web, effect: NoSchedule}], kubelet: {maxPods: 60},
  images: [`+base+`, private.invalid/shop/app], imagePullSecrets: [{name: shop}], setup: [{name: first, secret: first}, {name: second, secret: second}]`)
		w.awaitShowing(2, "SetupScriptMissing")
		w.applyScript("first", "exit 3010")
		w.applyScript("second", script)
		for _, host := range web {
			w.until("progress in the message", func() bool { return strings.Contains(w.record(host).Message, "has 1 of the 2 images") })
			require.Contains(w.t, w.awaitHost(host, "Configuring", "PullingImages").Message, base)
			w.awaitLabel("tier", "web", host)
			node := w.node(host)
			require.Subset(w.t, node.Labels, map[string]string{"tier": "web", "node-role.kubernetes.io/web": "", poolLabel: "web"})
			require.Subset(w.t, taintsOf(node), []string{"tier=web:NoSchedule", "startup-taint.cluster-autoscaler.kubernetes.io/winch:NoSchedule"})
			require.Equal(w.t, []string{"exit 3010", script}, host.Show().ScriptsRun)
			require.Equal(w.t, 2, host.Show().Reboots)
			require.Contains(w.t, hostFile(host, kubeletConfig), `"maxPods": 60`)
			var pods corev1.PodList
			w.must(w.Client.List(w.t.Context(), &pods, client.HasLabels{sandbox.Prefix + "pull"}, client.MatchingFields{"spec.nodeName": node.Name}))
			require.Len(w.t, pods.Items, 2)
			require.False(w.t, slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodPending }), "an image was run")
			unslow(host)
		}
		w.awaitPool("web", "Ready")
		require.Contains(w.t, web[0].Show().Images, base)
		require.Regexp(w.t, `web +2 +2 +2 +0 +UpToDate`, w.kubectl("get", "windowspools"))
		w.until("the pods to go", func() bool {
			return w.kubectl("get", "pods", "-n", sandbox.Namespace, "-o", "name", "--field-selector", "metadata.name!=winch-replicas") == ""
		})
		require.Empty(w.t, listed.Show().ScriptsRun)
		require.Contains(w.t, hostFile(listed, kubeletConfig), `"maxPods": 250`)
	})

	w.step("labels, taints and the list of images change with no drain, and others' stay", func(w world) {
		w.kubectl("label", "node", web[0].Instance.NodeName, "owner=me")
		w.kubectl("taint", "node", web[0].Instance.NodeName, "mine=yes:NoSchedule")
		seen := w.witness()
		out := w.patchPool("web", `{"labels":{"tier":null,"zone":"a"},"taints":null,"images":["missing.invalid/gone"],"imagePullTimeout":"1s"}`)
		require.NotContains(w.t, out, "drain")
		w.winch("wait")
		node := w.node(web[0])
		require.Subset(w.t, node.Labels, map[string]string{"zone": "a", "owner": "me"})
		require.NotContains(w.t, node.Labels, "tier")
		require.ElementsMatch(w.t, []string{"os=Windows:NoSchedule", "mine=yes:NoSchedule"}, taintsOf(node))
		seen.requireUndisturbed()
		w.kubectl("taint", "node", web[0].Instance.NodeName, "mine-")
	})

	w.step("apply and plan say what a setting will drain, it does so, and a failed pull only warns", func(w world) {
		_, release := w.pinPods("shop", web[0])
		w.patchPool("web", `{"rollout":{"paused":true}}`)
		require.Contains(w.t, w.patchPool("web", `{"kubelet":{"maxPods":70}}`), "Winch will drain 2 nodes of the pool web, but not yet")
		w.awaitShowing(2, "PoolPaused")
		proposed := w.Command(w.t.Context(), "oc-winch", "plan", "-f", "-")
		proposed.Stdin = strings.NewReader(string(poolYAML("web", "kubelet: {maxPods: 70}")))
		plan, err := proposed.CombinedOutput()
		require.NoError(w.t, err, "%s", plan)
		require.Regexp(w.t, fmt.Sprintf(`\n1 +%s +web +yes +now +restart kubelet.*<none>\n2 +%s +web +yes .*default/shop-budget\n`, web[1].Machine, web[0].Machine), string(plan))

		seen := w.witness()
		require.Contains(w.t, w.patchPool("web", `{"rollout":null}`), "Winch will drain 2 nodes of the pool web, 1 at a time, starting now")
		w.awaitHost(web[0], "Configuring", "DrainBlocked")
		require.Contains(w.t, hostFile(web[1], kubeletConfig), `"maxPods": 70`)
		release()
		w.awaitPool("web", "Ready")
		seen.requireRolled(1, web...)
		w.awaitEvent(w.record(web[0]).Object, "Warning ImagesNotPulled")
		require.Len(w.t, web[0].Show().ScriptsRun, 2)
		w.patchPool("web", `{"images":null,"imagePullSecrets":null}`)
	})

	w.step("a step that fails costs one node for a moment, and new hosts take the proved one", func(w world) {
		require.Contains(w.t, w.applyScript("second", "exit 7 # "+secret), "Winch will drain 2 nodes of the pool web")
		w.awaitPool("web", "Degraded")
		for _, host := range web {
			require.Contains(w.t, w.awaitHost(host, "Ready", "RolloutHalted").Message, "the setup step second ended with exit code 7")
		}
		require.Len(w.t, slices.Concat(web[0].Show().ScriptsRun, web[1].Show().ScriptsRun), 5)
		require.Equal(w.t, "UpToDate", w.record(listed).Reason)

		w.Operator.Stop()
		w.must(w.Operator.Start(w.t.Context()))
		w.kubectl("scale", "-n", sandbox.MachineNamespace, "machineset/win", "--replicas=3")
		added := without(w.machineHosts(3), web...)[0]
		w.awaitHost(added, "Ready", "RolloutHalted")
		require.Equal(w.t, []string{"exit 3010", script}, added.Show().ScriptsRun)
		web = append(web, added)
	})

	w.step("a step may take longer than a proof", func(w world) {
		const proofTime = 5 * time.Second
		w.restartWithFlags(fmt.Sprint("--verify-timeout=", proofTime))
		w.patchPool("web", `{"rollout":{"maxUnavailable":"100%"}}`)
		w.applyScript("second", "Start-Sleep 600")
		trial := w.awaitShowing(1, "RunningSetup")[0]
		require.True(w.t, w.node(trial).Spec.Unschedulable)
		// The reason is shown seconds after the step began.
		time.Sleep(proofTime / 2)
		require.Equal(w.t, []*sandbox.Host{trial}, w.showing("RunningSetup"))
		w.restartWithFlags("--verify-timeout=10m")
	})

	w.step("a mended step takes its place, and runs under a drain", func(w world) {
		seen := w.witness()
		w.applyScript("second", "exit 3010")
		w.awaitPool("web", "Ready")
		seen.requireRolled(2, web...)
		for _, host := range web {
			require.Equal(w.t, 3, host.Show().Reboots)
		}
		w.patchPool("web", `{"setup":null}`)
	})

	w.step("moving a host is a change like any other", func(w world) {
		seen := w.witness()
		w.listInPools("web")
		w.awaitFile(kubeletConfig, `"maxPods": 70`, true, listed)
		w.awaitSettled(4)
		seen.requireRolled(1, listed)
		require.Subset(w.t, w.node(listed).Labels, map[string]string{"zone": "a", poolLabel: "web"})
		require.Regexp(w.t, listed.IP()+` .* web\n`, w.winch("status"))
	})

	w.step("a pool that goes missing changes nothing until it is forgotten", func(w world) {
		w.applyPool("default", "labels: {home: here}, kubelet: {maxPods: 70}")
		seen := w.witness()
		w.kubectl("delete", "windowspool", "web")
		w.awaitShowing(4, "PoolMissing")
		require.Equal(w.t, "a", w.node(listed).Labels["zone"])
		w.winch("forget --pool web")
		w.awaitLabel("home", "here", w.Hosts()...)
		require.NotContains(w.t, w.node(listed).Labels, "zone")
		w.awaitPool("default", "Ready")

		w.Operator.Stop()
		w.kubectl("delete", "windowspool", "default")
		w.kubectl("delete", "configmap", "-n", sandbox.Namespace, "winch-fleet", "winch-fleet-copy")
		w.kubectl("label", "-n", sandbox.MachineNamespace, "machineset/win", poolLabel+"-")
		w.listInPools("default")
		w.must(w.Operator.Start(w.t.Context()))
		for _, host := range w.Hosts() {
			w.until("the default pool to be missed", func() bool { return strings.Contains(w.record(host).Message, "WindowsPool default does not exist") })
			require.Equal(w.t, "here", w.node(host).Labels["home"])
		}
		seen.requireUndisturbed()
		w.awaitOutput("plan", "Blocked: The WindowsPool default")
		require.Contains(w.t, w.winch("forget --pool default"), "Winch will drain 4 nodes of the pool default, 1 at a time")
		w.awaitLabel("home", "", w.Hosts()...)
	})

	require.Empty(t, w.logged(secret))
	require.NotContains(t, w.kubectl("get", "events,machines,configmaps,nodes", "-A", "-o", "yaml"), secret)
	w.requireNoErrorLogged()
}

func TestPoolsTakeAReleaseInTheirOrder(t *testing.T) {
	w := newWorld(t, sandbox.Options{Platform: configv1.NonePlatformType, BYOH: 3})
	ci, web := w.BYOH[0], w.BYOH[1:]
	w.applyScript("name", "Rename-Computer builder; exit 3010")
	w.applyPool("ci", "setup: [{name: name, secret: name}], rollout: {paused: true}")
	w.applyPool("empty", "")
	w.applyPool("web", "rollout: {maxUnavailable: 2, after: [empty, ci], soak: 1h}")
	w.listInPools("ci", "web", "web")
	w.awaitSettled(3)
	require.Equal(t, "builder", w.node(ci).Name)
	old := w.Release()

	w.step("a paused pool holds its followers, which name it", func(w world) {
		w.must(w.Upgrade(w.t.Context(), sandbox.Upgrade{Change: []string{"kubelet.exe"}}))
		w.awaitHost(ci, "Ready", "PoolPaused")
		require.Contains(w.t, w.awaitHost(web[0], "Ready", "WaitingForPool").Message, "The pool ci takes this change first, and it is paused")
	})

	w.step("a soak outlasts the operator, and holds the pool's own change too", func(w world) {
		seen := w.witness()
		w.patchPool("ci", `{"rollout":null}`)
		soaking := w.awaitHost(web[0], "Ready", "Soaking").Message
		w.requireKubelet(w.Release(), ci)
		w.Operator.Kill()
		w.patchPool("web", `{"kubelet":{"maxPods":60},"labels":{"seen":"yes"}}`)
		w.reviveOperator()
		w.awaitLabel("seen", "yes", web...)
		require.Equal(w.t, soaking, w.awaitHost(web[0], "Ready", "Soaking").Message)
		require.Contains(w.t, w.winch("plan"), "Winch will drain 2 nodes of the pool web, 1 at a time, from "+strings.Fields(strings.SplitAfter(soaking, "until ")[1])[0])
		seen.requireSpared(web...)
		w.requireKubelet(old, web...)
	})

	w.step("it fails if its node does", func(w world) {
		ci.Off()
		require.Contains(w.t, w.awaitHost(web[0], "Ready", "RolloutHalted").Message, "went down while")
		w.awaitPool("web", "Degraded")
	})

	w.step("a node that is down in one pool holds up no other", func(w world) {
		w.patchPool("web", `{"rollout":null}`)
		w.winch("resume")
		w.awaitPool("web", "Ready")
		w.requireKubelet(w.Release(), web...)
		require.Contains(w.t, hostFile(web[0], kubeletConfig), `"maxPods": 60`)
	})
	w.requireNoErrorLogged()
}
