package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/operator-framework/api/crds"
	"github.com/operator-framework/api/pkg/manifests"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/packages"
	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/controlplane"
	"github.com/winch-operator/winch/test/tools"
)

func TestAHostJoinsFromTheBundle(t *testing.T) {
	bundle, err := manifests.GetBundleFromDir(filepath.Join(packages.Write(t, packages.Options(t)), "bundle", "4.21"))
	require.NoError(t, err)
	w := newWorld(t, sandbox.Options{Install: func(ctx context.Context, s *sandbox.Sandbox) error { return installAsOLM(ctx, s, bundle) }})
	const admission = "validatingwebhookconfigurations,validatingadmissionpolicies,validatingadmissionpolicybindings"
	awaitOwners := func(w world, roles ...string) {
		w.await(fmt.Sprint("the owners ", roles), func() error {
			lines := strings.Split(strings.TrimSpace(w.kubectl("get", admission, "-o", `jsonpath={range .items[*]}{.metadata.ownerReferences[*].name}{"\n"}{end}`)), "\n")
			if len(lines) < 3 || slices.ContainsFunc(lines, func(line string) bool { return line != strings.Join(roles, " ") }) {
				return fmt.Errorf("they are %q", lines)
			}
			return nil
		})
	}
	var roles []string
	for i := range bundle.CSV.Spec.InstallStrategy.StrategySpec.ClusterPermissions {
		roles = append(roles, fmt.Sprint(bundle.CSV.Name, "-", i))
	}
	awaitUpgradeable := func(w world, status string) {
		w.kubectl("wait", "operatorcondition", bundle.CSV.Name, "-n", sandbox.Namespace, "--timeout="+patience.String(),
			`--for=jsonpath={.spec.conditions[?(@.type=="Upgradeable")].status}=`+status)
	}
	hosts := w.joinFleet(1)

	w.step("the operator applies what a bundle may not hold, and nothing of the manifests is left out", func(w world) {
		awaitOwners(w, roles...)
		w.must(w.Operator.Start(w.t.Context()))
		file, err := os.Open(filepath.Join(tools.Bin(), "manifests.yaml"))
		w.must(err)
		defer file.Close()
		objects, err := controlplane.Decode(file)
		w.must(err)
		for _, object := range objects {
			// OLM gives these names of its own. The join has shown that they are enough.
			if object.GroupVersionKind().Group == rbacv1.GroupName {
				continue
			}
			stored, applied := object.DeepCopy(), object.DeepCopy()
			w.must(w.Client.Get(w.t.Context(), client.ObjectKeyFromObject(object), stored))
			if object.GetKind() != "Deployment" {
				w.must(w.Client.Apply(w.t.Context(), client.ApplyConfigurationFromUnstructured(applied), client.FieldOwner("test"), client.ForceOwnership, client.DryRunAll))
				// kustomize adds blank lines to folded text.
				content := func(o *unstructured.Unstructured) []string {
					return strings.Fields(fmt.Sprint(o.Object["spec"], o.Object["webhooks"]))
				}
				require.Equal(w.t, content(applied), content(stored), object.GetName())
			}
		}
	})

	w.step("they come back when deleted, and pass to the next version's roles", func(w world) {
		require.Equal(w.t, w.kubectl("get", admission, "-o", "name"), w.kubectl("get", admission, "-o", "name", "-l", "app.kubernetes.io/managed-by=winch"))
		w.kubectl("delete", admission, "--all", "--wait=false")
		awaitOwners(w, roles...)
		w.must(w.Client.Create(w.t.Context(), &rbacv1.ClusterRole{ObjectMeta: madeFor("winch.v0.3.0", "winch.v0.3.0-0")}))
		w.must(w.Client.Create(w.t.Context(), &rbacv1.ClusterRole{ObjectMeta: madeFor("windows-machine-config-operator.v10.21.1", "upstream")}))
		awaitOwners(w, append(roles, "winch.v0.3.0-0")...)
	})

	w.step("only a rollout that moves holds the operator's upgrade", func(w world) {
		awaitUpgradeable(w, "True")
		pod := w.startPod(hosts[0], "slow", func(pod *corev1.Pod) { pod.Finalizers = []string{"example.com/slow"} })
		w.must(w.Upgrade(w.t.Context(), sandbox.Upgrade{Change: []string{"kubelet.exe"}}))
		awaitUpgradeable(w, "False")
		w.kubectl("patch", "pod", pod.Name, "-n", pod.Namespace, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
		w.awaitRelease()
		awaitUpgradeable(w, "True")
		w.requireNoErrorLogged()
	})

	w.step("OLM's own CRDs take the ClusterServiceVersion and the manual's example", func(w world) {
		w.must(installCRDs(w.t.Context(), w.Sandbox, crds.ClusterServiceVersion(), crds.CatalogSource(), crds.OperatorGroup(), crds.Subscription()))
		csv := bundle.Objects[slices.IndexFunc(bundle.Objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == olm.ClusterServiceVersionKind })]
		csv.SetNamespace(sandbox.Namespace)
		w.must(w.Client.Create(w.t.Context(), csv, client.FieldValidation("Strict")))
		w.kubectl("create", "namespace", "openshift-marketplace")
		w.kubectl("apply", "--validate=strict", "-k", filepath.Join(tools.Root(), "manifests/examples/olm"))
	})
}

func madeFor(csv, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{
		"olm.owner": csv, "olm.owner.namespace": sandbox.Namespace, "olm.owner.kind": olm.ClusterServiceVersionKind,
	}}
}

func installCRDs(ctx context.Context, s *sandbox.Sandbox, typed ...*apiextensionsv1.CustomResourceDefinition) error {
	var definitions []*unstructured.Unstructured
	for _, crd := range typed {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
		if err != nil {
			return err
		}
		definitions = append(definitions, &unstructured.Unstructured{Object: content})
	}
	return s.ControlPlane.InstallCRDs(ctx, s.Client, definitions)
}

// installAsOLM does what OLM's source says that it does with a bundle.
func installAsOLM(ctx context.Context, s *sandbox.Sandbox, bundle *manifests.Bundle) error {
	csv, strategy := bundle.CSV, bundle.CSV.Spec.InstallStrategy.StrategySpec
	if err := installCRDs(ctx, s, append(bundle.V1CRDs, crds.OperatorCondition())...); err != nil {
		return err
	}
	err := s.Apply(ctx, fmt.Appendf(nil, "%s\n---\n{apiVersion: operators.coreos.com/v2, kind: OperatorCondition, metadata: {name: %s, namespace: %s}, spec: {}}",
		"---\n"+csv.Annotations["operatorframework.io/suggested-namespace-template"], csv.Name, sandbox.Namespace))
	if err != nil {
		return err
	}
	var objects []client.Object
	for _, object := range bundle.Objects {
		if !slices.Contains([]string{olm.ClusterServiceVersionKind, "CustomResourceDefinition"}, object.GetKind()) {
			objects = append(objects, object.DeepCopy())
		}
	}
	grant := func(kind string, i int, permission olm.StrategyDeploymentPermissions) {
		meta := madeFor(csv.Name, fmt.Sprint(csv.Name, "-", i))
		subjects := []rbacv1.Subject{{Kind: "ServiceAccount", Name: permission.ServiceAccountName, Namespace: sandbox.Namespace}}
		role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: meta.Name}
		objects = append(objects, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: permission.ServiceAccountName}})
		if kind == "Role" {
			objects = append(objects, &rbacv1.Role{ObjectMeta: meta, Rules: permission.Rules}, &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects})
		} else {
			objects = append(objects, &rbacv1.ClusterRole{ObjectMeta: meta, Rules: permission.Rules},
				&rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects})
		}
	}
	for i, permission := range strategy.ClusterPermissions {
		grant("ClusterRole", i, permission)
	}
	for i, permission := range append(strategy.Permissions, olm.StrategyDeploymentPermissions{ServiceAccountName: "winch", Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{olm.GroupName}, Resources: []string{"operatorconditions"}, ResourceNames: []string{csv.Name}, Verbs: []string{"get", "update", "patch"},
	}}}) {
		grant("Role", i, permission)
	}
	for _, each := range strategy.DeploymentSpecs {
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: each.Name, Labels: each.Label}, Spec: *each.Spec.DeepCopy()}
		container := &deployment.Spec.Template.Spec.Containers[0]
		container.Env = append(container.Env, corev1.EnvVar{Name: "OPERATOR_CONDITION_NAME", Value: csv.Name})
		objects = append(objects, deployment)
	}
	for _, object := range objects {
		if err := client.NewNamespacedClient(s.Client, sandbox.Namespace).Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}
