package e2e

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
)

// joinFleet joins that many Machines of the MachineSet "win" and all the BYOH hosts, and gives them in that order.
func (w world) joinFleet(machines int) []*sandbox.Host {
	w.t.Helper()
	if machines > 0 {
		w.apply(string(w.WindowsMachineSet("win", machines)))
	}
	w.must(w.List(w.t.Context(), w.BYOH...))
	w.awaitSettled(machines + len(w.BYOH))
	return w.Hosts()
}

// awaitSettled waits for exactly that many hosts to be up to date and to serve.
func (w world) awaitSettled(count int) {
	w.t.Helper()
	w.until(fmt.Sprint(count, " hosts to be up to date"), func() bool {
		nodes, err := w.WindowsNodes(w.t.Context())
		w.must(err)
		return len(nodes) == count && !slices.ContainsFunc(nodes, func(node corev1.Node) bool { return !serves(&node) }) &&
			len(w.showing("UpToDate")) == count && len(w.records()) == count
	})
}

// showing gives the hosts whose records show a reason.
func (w world) showing(reason string) (hosts []*sandbox.Host) {
	w.t.Helper()
	for _, record := range w.records() {
		name := record.GetName()
		if list, ok := record.Object.(*corev1.ConfigMap); ok {
			name = list.Data["address"]
		}
		if host, err := w.Host(name); err == nil && record.Reason == reason {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// awaitShowing waits for exactly that many hosts to show a reason.
func (w world) awaitShowing(count int, reason string) (hosts []*sandbox.Host) {
	w.t.Helper()
	w.until(fmt.Sprint(count, " hosts to show ", reason), func() bool {
		hosts = w.showing(reason)
		return len(hosts) == count
	})
	return hosts
}

// awaitMessage waits for a host's message to hold a text.
func (w world) awaitMessage(host *sandbox.Host, text string) {
	w.t.Helper()
	w.until(fmt.Sprintf("%s to say %q", host.IP(), text), func() bool { return strings.Contains(w.record(host).Message, text) })
}

// awaitNodeAnnotation waits for one of Winch's annotations to have a value on the hosts' Nodes, and for them to be Ready.
func (w world) awaitNodeAnnotation(name, value string, hosts ...*sandbox.Host) {
	w.t.Helper()
	for _, host := range hosts {
		w.until(fmt.Sprintf("%s to have %s=%s", host.IP(), name, value), func() bool {
			node := w.node(host)
			return node != nil && node.Annotations[sandbox.Prefix+name] == value && w.record(host).State == "Ready"
		})
	}
}

// annotateFleet changes one of Winch's annotations on the fleet's ConfigMap.
func (w world) annotateFleet(change string) {
	w.t.Helper()
	w.kubectl("annotate", "--overwrite", "-n", sandbox.Namespace, "configmap/winch-fleet", sandbox.Prefix+change)
}

// reviveOperator starts an operator that was killed. Deleting the lease only spares the test the wait for its expiry.
func (w world) reviveOperator() {
	w.t.Helper()
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: "winch"}}
	w.must(client.IgnoreNotFound(w.Client.Delete(w.t.Context(), lease)))
	w.must(w.Operator.Start(w.t.Context()))
}

// restartWithFlags adds flags to the Deployment. Of two with one name, the later counts.
func (w world) restartWithFlags(flags ...string) {
	w.t.Helper()
	w.Operator.Stop()
	var deployment appsv1.Deployment
	w.must(w.Client.Get(w.t.Context(), client.ObjectKey{Namespace: sandbox.Namespace, Name: "winch"}, &deployment))
	before, container := deployment.DeepCopy(), &deployment.Spec.Template.Spec.Containers[0]
	container.Args = append(container.Args, flags...)
	w.must(w.Client.Patch(w.t.Context(), &deployment, client.MergeFrom(before)))
	w.must(w.Operator.Start(w.t.Context()))
}

// startPod runs a pod, labelled app=name, on a host.
func (w world) startPod(host *sandbox.Host, name string, changes ...func(*corev1.Pod)) *corev1.Pod {
	w.t.Helper()
	pod := w.bindPod(host, name, changes...)
	w.until("pod "+pod.Name+" to run", func() bool { return w.podRuns(pod) })
	return pod
}

func (w world) bindPod(host *sandbox.Host, name string, changes ...func(*corev1.Pod)) *corev1.Pod {
	w.t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: name + "-", Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{NodeName: host.Instance.NodeName, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
	for _, change := range changes {
		change(pod)
	}
	w.must(w.Client.Create(w.t.Context(), pod))
	return pod
}

func (w world) podRuns(pod *corev1.Pod) bool {
	w.t.Helper()
	var now corev1.Pod
	w.must(client.IgnoreNotFound(w.Client.Get(w.t.Context(), client.ObjectKeyFromObject(pod), &now)))
	return now.Status.Phase == corev1.PodRunning && now.DeletionTimestamp == nil
}

// pinPods runs a pod on each host under a disruption budget, named app-budget, that lets none go until it is released.
func (w world) pinPods(app string, hosts ...*sandbox.Host) (pods []*corev1.Pod, release func()) {
	w.t.Helper()
	for _, host := range hosts {
		pods = append(pods, w.startPod(host, app))
	}
	w.kubectl("create", "pdb", app+"-budget", "--selector=app="+app, fmt.Sprint("--min-available=", len(hosts)))
	w.kubectl("wait", "pdb/"+app+"-budget", "--timeout="+patience.String(), fmt.Sprint("--for=jsonpath={.status.currentHealthy}=", len(hosts)))
	return pods, func() { w.kubectl("delete", "pdb", app+"-budget") }
}

// hostFile gives a file's content, which is empty if there is no such file.
func hostFile(host *sandbox.Host, path string) string {
	content, _ := host.ReadFile(path)
	return string(content)
}

// awaitFile waits until a file holds a text, or no longer does, on each of the hosts.
func (w world) awaitFile(path, text string, present bool, hosts ...*sandbox.Host) {
	w.t.Helper()
	for _, host := range hosts {
		w.until(fmt.Sprintf("%s on %s to hold %.40q: %t", path, host.IP(), text, present), func() bool {
			return strings.Contains(hostFile(host, path), text) == present
		})
	}
}

// requireKubelet requires the hosts to have the kubelet of a release.
func (w world) requireKubelet(release sandbox.Release, hosts ...*sandbox.Host) {
	w.t.Helper()
	for _, host := range hosts {
		require.True(w.t, hostFile(host, `C:\k\kubelet.exe`) == string(w.PayloadFile(release, "kubelet.exe")), "the kubelet on %s", host.IP())
	}
}

// without gives the hosts but some.
func without(hosts []*sandbox.Host, some ...*sandbox.Host) []*sandbox.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(host *sandbox.Host) bool { return slices.Contains(some, host) })
}
