package e2e

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/controlplane"
	"github.com/winch-operator/winch/test/tools"
)

// twinCRD stands for Cluster API's own, of which only the metadata and one field matter here.
const twinCRD = `
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: machines.cluster.x-k8s.io, annotations: {api-approved.kubernetes.io: unapproved}}
spec:
  group: cluster.x-k8s.io
  scope: Namespaced
  names: {kind: Machine, plural: machines}
  versions: [{name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

func TestAMirroredMachineKeepsItsRecord(t *testing.T) {
	w := newWorld(t, sandbox.Options{})
	w.enableClusterAPI()
	host := w.joinFleet(1)[0]
	w.startPod(host, "web")
	twin := w.addTwin(host.Machine)
	var overwrites atomic.Int32
	go wait.UntilWithContext(t.Context(), func(ctx context.Context) { w.syncTwin(ctx, twin.DeepCopy(), &overwrites) }, 50*time.Millisecond)

	plugin := func(w world, args ...string) string {
		out, err := w.Command(w.t.Context(), "oc-winch", args...).CombinedOutput()
		require.NoError(w.t, err, "%s", out)
		return string(out)
	}
	setAuthority := func(w world, authorities ...string) {
		for _, authority := range authorities {
			w.kubectl("patch", "machines.machine.openshift.io", host.Machine, "-n", sandbox.MachineNamespace, "--subresource=status", "--type=merge",
				"-p", `{"status":{"authoritativeAPI":"`+authority+`"}}`)
		}
	}
	copyKey := client.ObjectKey{Namespace: sandbox.Namespace, Name: "winch-machine-" + host.Machine}
	awaitCopy := func(w world, authority, reason string) (since string) {
		w.await("a copy under "+authority+" that shows "+reason, func() error {
			var copied corev1.ConfigMap
			if err := w.Client.Get(w.t.Context(), copyKey, &copied); err != nil {
				return err
			}
			if since = copied.Annotations[sandbox.Prefix+"state-since"]; copied.Data["authority"] != authority || copied.Annotations[sandbox.Prefix+"state-reason"] != reason {
				return fmt.Errorf("it has %v and %v", copied.Data, copied.Annotations)
			}
			return nil
		})
		return since
	}
	awaitTwin := func(w world, annotation string, present bool) {
		w.until("the twin's "+annotation, func() bool {
			w.must(w.Client.Get(w.t.Context(), client.ObjectKeyFromObject(twin), twin))
			_, has := twin.GetAnnotations()[sandbox.Prefix+annotation]
			return has == present
		})
	}

	w.step("under Machine API, a served request does not linger on the twin", func(w world) {
		setAuthority(w, "MachineAPI")
		plugin(w, "pause", host.Machine)
		awaitCopy(w, "MachineAPI", "Paused")
		plugin(w, "reboot", host.Machine)
		awaitTwin(w, "reboot-required", true)
		plugin(w, "resume", host.Machine)
		w.until("the restart", func() bool { return host.Show().Reboots == 2 })
		w.awaitSettled(1)
		awaitTwin(w, "reboot-required", false)
	})

	w.step("authority passes and the annotations go, even while the operator is down", func(w world) {
		since, seen := awaitCopy(w, "MachineAPI", "UpToDate"), w.witness()
		w.Operator.Stop()
		setAuthority(w, "Migrating", "ClusterAPI")
		w.kubectl("patch", "machines.cluster.x-k8s.io", host.Machine, "-n", twin.GetNamespace(), "--type=merge", "-p",
			`{"metadata":{"annotations":{"`+sandbox.Prefix+`memory":null}}}`)
		w.until("the record to be overwritten", func() bool { return w.record(host).GetAnnotations()[sandbox.Prefix+"memory"] == "" })
		w.must(w.Operator.Start(w.t.Context()))
		require.Equal(w.t, since, awaitCopy(w, "ClusterAPI", "UpToDate"))
		awaitTwin(w, "state", false)
		w.until("the Machine to follow its twin", func() bool { return w.record(host).State == "" })
		require.Regexp(w.t, host.Machine+` .*Ready +UpToDate`, plugin(w, "status"))
		require.Contains(w.t, plugin(w, "describe", host.Machine), "configmap/"+copyKey.Name+" -n "+copyKey.Namespace)
		seen.requireUndisturbed()
	})

	w.step("under Cluster API the host is steered and upgraded, with no write to its Machine", func(w world) {
		start, before := time.Now(), overwrites.Load()
		plugin(w, "pause", host.Machine)
		awaitCopy(w, "ClusterAPI", "Paused")
		plugin(w, "resume", host.Machine)
		w.must(w.Upgrade(w.t.Context(), sandbox.Upgrade{Change: []string{"kubelet.exe"}}))
		w.until("the new version", func() bool { return w.node(host).Annotations[sandbox.Prefix+"version"] == w.Release().Version })
		awaitCopy(w, "ClusterAPI", "UpToDate")
		w.requireKubelet(w.Release(), host)
		require.Equal(w.t, before, overwrites.Load())
		for _, write := range w.writes(start) {
			require.NotEqual(w.t, "machines", write.Object.Resource, write.URI)
		}
	})

	w.step("a lost copy is rebuilt with its pause, and the record goes back to the Machine with authority", func(w world) {
		seen := w.witness()
		w.kubectl("delete", "configmap", copyKey.Name, "-n", copyKey.Namespace, "--wait=false")
		awaitCopy(w, "ClusterAPI", "UpToDate")
		plugin(w, "pause", host.Machine)
		awaitCopy(w, "ClusterAPI", "Paused")
		w.kubectl("delete", "configmap", copyKey.Name, "-n", copyKey.Namespace, "--wait=false")
		awaitCopy(w, "ClusterAPI", "Paused")
		plugin(w, "resume", host.Machine)
		awaitCopy(w, "ClusterAPI", "UpToDate")
		plugin(w, "pause", host.Machine)
		awaitCopy(w, "ClusterAPI", "Paused")
		setAuthority(w, "Migrating", "MachineAPI")
		w.awaitHost(host, "Ready", "Paused")
		awaitCopy(w, "MachineAPI", "Paused")
		seen.requireUndisturbed()
	})

	w.step("doctor names a Machine that only Cluster API has", func(w world) {
		w.addTwin("native")
		out, _ := w.Command(w.t.Context(), "oc-winch", "doctor", "-o", "json").Output()
		require.Contains(w.t, string(out), `exist only in Cluster API: openshift-cluster-api/native"`)
	})

	w.step("the copy goes with its Machine", func(w world) {
		w.kubectl("scale", "machineset", "win", "--replicas=0", "-n", sandbox.MachineNamespace)
		w.until("the copy to go", func() bool { return apierrors.IsNotFound(w.Client.Get(w.t.Context(), copyKey, &corev1.ConfigMap{})) })
		w.requireNoErrorLogged()
	})
}

// enableClusterAPI gives the Machine CRD the fields of OpenShift's Tech Preview.
func (w world) enableClusterAPI() {
	preview, err := os.ReadFile(filepath.Join(tools.Module(w.t, "github.com/openshift/api"),
		"machine/v1beta1/zz_generated.crd-manifests/0000_10_machine-api_01_machines-TechPreviewNoUpgrade.crd.yaml"))
	w.must(err)
	w.apply(string(preview))
	definitions, err := controlplane.Decode(strings.NewReader(twinCRD))
	w.must(err)
	w.must(w.ControlPlane.InstallCRDs(w.t.Context(), w.Client, definitions))
	w.kubectl("create", "namespace", "openshift-cluster-api")
}

func (w world) addTwin(name string) *unstructured.Unstructured {
	twin := &unstructured.Unstructured{}
	w.must(twin.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine",
		"metadata": {"name": %q, "namespace": "openshift-cluster-api"}, "spec": {"bootstrap": {"dataSecretName": "windows-user-data"}}}`, name)))
	w.must(w.Client.Create(w.t.Context(), twin))
	return twin
}

// syncTwin treats annotations as OpenShift's sync controller does. Under Machine API it adds the Machine's to the
// twin's and removes none. Under Cluster API it replaces the Machine's. A failed round is made good by the next.
func (w world) syncTwin(ctx context.Context, twin *unstructured.Unstructured, overwrites *atomic.Int32) {
	var machine machinev1beta1.Machine
	if w.Client.Get(ctx, client.ObjectKeyFromObject(twin), twin) != nil ||
		w.Client.Get(ctx, client.ObjectKey{Namespace: sandbox.MachineNamespace, Name: twin.GetName()}, &machine) != nil {
		return
	}
	switch machine.Status.AuthoritativeAPI {
	case machinev1beta1.MachineAuthorityMachineAPI:
		merged := map[string]string{}
		maps.Copy(merged, twin.GetAnnotations())
		if maps.Copy(merged, machine.Annotations); !maps.Equal(merged, twin.GetAnnotations()) {
			twin.SetAnnotations(merged)
			_ = w.Client.Update(ctx, twin)
		}
	case machinev1beta1.MachineAuthorityClusterAPI:
		if !maps.Equal(machine.Annotations, twin.GetAnnotations()) {
			overwrites.Add(1)
			machine.Annotations = twin.GetAnnotations()
			_ = w.Client.Update(ctx, &machine)
		}
	}
}
