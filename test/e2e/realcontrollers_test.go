package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/simhost"
)

// generate gives the MachineSet "win" as `oc winch machineset` prints it.
func (w world) generate(replicas int) string {
	w.t.Helper()
	image := map[configv1.PlatformType]string{"AWS": "ami-0f3a6c1d2b7e94580", "VSphere": "windows-server-2022", "Nutanix": "windows-server-2022"}
	out, err := w.Command(w.t.Context(), "oc-winch", "machineset", "win", fmt.Sprint("--replicas=", replicas), "--image="+image[w.Platform]).Output()
	w.must(err)
	return string(out)
}

func (w world) scale(replicas int) {
	w.t.Helper()
	w.kubectl("scale", "machineset", "win", "-n", sandbox.MachineNamespace, fmt.Sprint("--replicas=", replicas))
}

// applyPastBothWebhooks applies a generated MachineSet, and shows first that each side's webhook would refuse a bad one.
func (w world) applyPastBothWebhooks(set string) {
	w.t.Helper()
	unselected := strings.Replace(set, "cluster-api-machineset: win", "cluster-api-machineset: other", 1)
	require.ErrorContains(w.t, w.Apply(w.t.Context(), []byte(strings.ReplaceAll(unselected, "os-id: Windows", "os-id: Linux"))), "machineset.machine.openshift.io")
	require.ErrorContains(w.t, w.Apply(w.t.Context(), []byte(strings.ReplaceAll(set, "os-id: Windows", "os-id: windows"))), "machineset.windowsmachineconfig.openshift.io")
	out, err := w.Kubectl(w.t.Context(), []byte(set), "apply", "--warnings-as-errors", "-f", "-")
	require.NoError(w.t, err, out)
}

// AWS has its turn in the next test, and GCP after the zone that does not exist.
func TestRealMachineAPIAdmitsEachPlatformsMachineSet(t *testing.T) {
	t.Parallel()
	for _, platform := range []configv1.PlatformType{"Azure", "VSphere", "Nutanix"} {
		t.Run(string(platform), func(t *testing.T) {
			w := newWorld(t, sandbox.Options{Platform: platform, RealControllers: true})
			w.applyPastBothWebhooks(w.generate(1))
			w.awaitSettled(1)
		})
	}
}

func TestRealControllersRunAMachineSet(t *testing.T) {
	w := newWorld(t, sandbox.Options{RealControllers: true})

	w.step("the operator's pods are scheduled on a control plane that has only the label master", func(w world) {
		w.kubectl("wait", "deployment/winch", "-n", sandbox.Namespace, "--for=condition=Available", "--timeout="+patience.String())
		master := w.kubectl("get", "nodes", "-l", "node-role.kubernetes.io/master", "-o", "jsonpath={.items[0].metadata.name}")
		require.Equal(w.t, master+" "+master, w.kubectl("get", "pods", "-n", sandbox.Namespace, "-o", "jsonpath={.items[*].spec.nodeName}"))
	})

	early := w.watchEarlyPods()
	w.step("it joins and scales, and pods that were waiting run", func(w world) {
		w.apply(shop)
		w.applyPastBothWebhooks(w.generate(1))
		w.awaitSettled(1)
		w.scale(3)
		w.awaitSettled(3)
		w.awaitShop()
		require.Empty(w.t, early())
	})

	w.step("a Deployment with a disruption budget stays available through a payload upgrade", func(w world) {
		before, fewest := w.shopPods(), w.watchFewestReady()
		w.upgrade(sandbox.Upgrade{Change: []string{"kubelet.exe"}})
		w.requireKubelet(w.Release(), w.Hosts()...)
		w.awaitShop()
		require.Equal(w.t, 2, fewest(), "one pod at a time is away")
		for _, pod := range w.shopPods() {
			require.NotContains(w.t, before, pod, "every pod has been moved")
		}
		require.Empty(w.t, early())
	})

	w.step("the printed health check spares a Machine that Winch restarts, and doctor mends one that would not", func(w world) {
		w.apply(healthCheck)
		out, err := w.Command(w.t.Context(), "oc-winch", "doctor").Output()
		require.Error(w.t, err)
		fix := regexp.MustCompile("MachineHealthCheck win does not leave out(?s:.*?)`oc (patch .*) -p '(.*)'`").FindSubmatch(out)
		require.NotNil(w.t, fix, "%s", out)
		w.kubectl(append(strings.Fields(string(fix[1])), "-p", string(fix[2]))...)
		out, _ = w.Command(w.t.Context(), "oc-winch", "doctor").Output()
		require.NotContains(w.t, string(out), "does not leave out")

		printed, err := w.Command(w.t.Context(), "oc-winch", "machineset", "win", "--health-check").Output()
		w.must(err)
		w.kubectl("delete", "machinehealthcheck", "win", "-n", sandbox.MachineNamespace)
		w.apply(strings.ReplaceAll(string(printed), "15m0s", "2s"))
		w.kubectl("delete", "pdb", "shop")
		host := w.machineHosts(3)[0]
		host.Tune(func(k *simhost.Knobs) { k.RebootTime = time.Hour })
		w.winch("reboot " + host.Machine)
		w.until("the Node to be down for twice the check's timeout", func() bool {
			return slices.ContainsFunc(w.node(host).Status.Conditions, func(c corev1.NodeCondition) bool {
				return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown && time.Since(c.LastTransitionTime.Time) > 4*time.Second
			})
		})
		// The controller does not look again when a Machine leaves its selector, so it is made to.
		w.kubectl("annotate", "machinehealthcheck", "win", "-n", sandbox.MachineNamespace, "look=again")
		w.kubectl("wait", "machinehealthcheck/win", "-n", sandbox.MachineNamespace, "--for=jsonpath={.status.expectedMachines}=2", "--timeout="+patience.String())
		require.Nil(w.t, w.record(host).GetDeletionTimestamp())
		w.must(host.On())
		w.awaitSettled(3)
		require.Contains(w.t, w.machineHosts(3), host)
	})

	w.step("it replaces that Machine when it dies by itself, and the replacement joins", func(w world) {
		dead := w.machineHosts(3)[0]
		dead.Off()
		w.until("the health check to delete the Machine", func() bool {
			record := w.record(dead)
			return record.Object == nil || record.GetDeletionTimestamp() != nil
		})
		// Its timeout is far shorter than a real one, and could take the replacement's first start for a death.
		w.kubectl("delete", "machinehealthcheck", "win", "-n", sandbox.MachineNamespace)
		w.until("the dead Machine to go", func() bool { return w.record(dead).Object == nil && w.node(dead) == nil })
		w.awaitSettled(3)
		require.NotContains(w.t, w.machineHosts(3), dead)
		w.awaitShop()
		require.Empty(w.t, early())
	})

	w.step("it scales down and is deleted", func(w world) {
		w.kubectl("delete", "deployment", "shop")
		w.scale(2)
		w.awaitSettled(2)
		w.kubectl("delete", "machineset", "win", "-n", sandbox.MachineNamespace)
		w.awaitSettled(0)
		w.machineHosts(0)
	})
	w.requireNoErrorLogged()
}

// shop wants a node for each of its pods, and has the toleration that every Windows workload has.
const shop = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop, namespace: default}
spec:
  replicas: 3
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      os: {name: windows}
      nodeSelector: {kubernetes.io/os: windows}
      tolerations: [{key: os, value: Windows, effect: NoSchedule}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: shop}}}
      containers: [{name: shop, image: shop}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shop, namespace: default}
spec:
  minAvailable: 2
  selector: {matchLabels: {app: shop}}
`

const healthCheck = `
apiVersion: machine.openshift.io/v1beta1
kind: MachineHealthCheck
metadata: {name: win, namespace: openshift-machine-api}
spec:
  selector: {matchLabels: {machine.openshift.io/cluster-api-machineset: win}}
  unhealthyConditions:
    - {type: Ready, status: Unknown, timeout: 2s}
`

func (w world) shopPods() []string {
	w.t.Helper()
	return strings.Fields(w.kubectl("get", "pods", "-l", "app=shop", "-o", "name"))
}

func (w world) awaitShop() {
	w.t.Helper()
	w.await("the shop's pods", func() error {
		var shop appsv1.Deployment
		w.must(w.Client.Get(w.t.Context(), client.ObjectKey{Namespace: "default", Name: "shop"}, &shop))
		if pods := w.kubectl("get", "pods", "-o", "wide", "--no-headers"); shop.Status.ReadyReplicas != 3 || strings.Count(pods, "1/1") != 3 {
			return fmt.Errorf("they are\n%s", pods)
		}
		return nil
	})
}

// history keeps every version of the objects of a list, from now until the test ends.
func history[T client.Object](w world, list client.ObjectList, options ...client.ListOption) func() []T {
	w.t.Helper()
	watcher, err := w.Client.Watch(w.t.Context(), list, options...)
	w.must(err)
	var mu sync.Mutex
	var versions []runtime.Object
	go func() {
		for event := range watcher.ResultChan() {
			mu.Lock()
			versions = append(versions, event.Object)
			mu.Unlock()
		}
	}()
	return func() (typed []T) {
		mu.Lock()
		defer mu.Unlock()
		for _, version := range versions {
			object, ok := version.(T)
			require.True(w.t, ok, "the watch has failed: %v", version)
			typed = append(typed, object)
		}
		return typed
	}
}

// watchFewestReady gives the fewest of the shop's pods that have been ready at once, after all three were.
func (w world) watchFewestReady() func() int {
	pods := history[*corev1.Pod](w, &corev1.PodList{}, client.MatchingLabels{"app": "shop"})
	return func() int {
		ready, counts := map[string]bool{}, []int{}
		for _, pod := range pods() {
			delete(ready, pod.Name)
			if pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
			}) {
				ready[pod.Name] = true
			}
			counts = append(counts, len(ready))
		}
		return slices.Min(counts[slices.Index(counts, 3):])
	}
}

// watchEarlyPods gives the shop's pods that were bound to a Node which Winch had not finished and opened.
// All objects share etcd's one counter, so their versions put the events of both watches in order.
func (w world) watchEarlyPods() func() []string {
	pods, nodes := history[*corev1.Pod](w, &corev1.PodList{}, client.MatchingLabels{"app": "shop"}), history[*corev1.Node](w, &corev1.NodeList{})
	return func() (early []string) {
		bound := map[string]bool{}
		for _, pod := range pods() {
			if pod.Spec.NodeName == "" || bound[pod.Name] {
				continue
			}
			bound[pod.Name] = true
			// The scheduler may bind a moment after a drain has begun. What counts is that the node has been open since it became Ready.
			opened := false
			for _, node := range nodes() {
				if order, _ := resourceversion.CompareResourceVersion(node.ResourceVersion, pod.ResourceVersion); order < 0 && node.Name == pod.Spec.NodeName {
					finished := serves(node) && node.Annotations[sandbox.Prefix+"version"] != ""
					opened = finished || opened && openshift.NodeReady(node)
				}
			}
			if !opened {
				early = append(early, pod.Name+" on "+pod.Spec.NodeName)
			}
		}
		require.NotEmpty(w.t, bound)
		return early
	}
}
