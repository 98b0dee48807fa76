package conformance

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/test/sandbox/controlplane"
	"github.com/winch-operator/winch/test/sandbox/process"
	"github.com/winch-operator/winch/test/tools"
)

func startAPIServer(t *testing.T) *controlplane.ControlPlane {
	var ports process.Ports
	t.Cleanup(ports.Close)
	noServices, err := controlplane.StartServiceProxy(nil)
	require.NoError(t, err)
	t.Cleanup(noServices.Close)
	dir := t.TempDir()
	plane, err := controlplane.Start(t.Context(), controlplane.Config{
		Bin: filepath.Dir(tools.Path(t, "kube-apiserver")), Dir: dir, AuditLog: filepath.Join(dir, "audit.log"),
		Ports: &ports, ServiceSocket: noServices.Socket,
	})
	require.NoError(t, err)
	t.Cleanup(plane.Close)
	return plane
}

func TestAzuresNodeManagerCanChangeOnlyWindowsNodesWhateverWinchsNamespace(t *testing.T) {
	ctx, plane := t.Context(), startAPIServer(t)
	admin, err := client.New(plane.Administrator("admin"), client.Options{})
	require.NoError(t, err)
	manifest, err := os.ReadFile(filepath.Join(tools.Root(), "manifests", "base", "azure.yaml"))
	require.NoError(t, err)
	// The namespace is filled in as kustomize does it.
	objects, err := controlplane.Decode(bytes.NewReader(
		bytes.Replace(manifest, []byte("- kind: ServiceAccount\n"), []byte("- kind: ServiceAccount\n    namespace: win-ops\n"), 1)))
	require.NoError(t, err)
	objects[0].SetNamespace("win-ops")
	require.NoError(t, admin.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "win-ops"}}))
	require.NoError(t, controlplane.Apply(ctx, admin, objects))

	node := func(system string) *corev1.Node {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: system, Labels: map[string]string{corev1.LabelOSStable: system}}}
	}
	patch := func(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }
	require.NoError(t, admin.Create(ctx, node("windows")))
	require.NoError(t, admin.Create(ctx, node("linux")))
	config := plane.Administrator("admin")
	config.Impersonate.UserName = "system:serviceaccount:win-ops:" + names.AzureNodeManager
	manager, err := client.New(config, client.Options{})
	require.NoError(t, err)

	const onlyWindows = "may change only Nodes labelled"
	initialize := patch(`{"spec":{"providerID":"azure://vm","taints":null}}`)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.ErrorContains(t, manager.Patch(ctx, node("linux"), initialize, client.DryRunAll), onlyWindows)
	}, 2*time.Minute, 100*time.Millisecond)
	assert.NoError(t, manager.Patch(ctx, node("windows"), initialize))
	assert.NoError(t, manager.Status().Patch(ctx, node("windows"), patch(`{"metadata":{"annotations":{"other":""}}}`)))
	assert.ErrorContains(t, manager.Status().Patch(ctx, node("linux"), patch(`{"metadata":{"labels":{"kubernetes.io/os":"windows"}}}`)), onlyWindows)
	assert.ErrorContains(t, manager.Patch(ctx, node("windows"), patch(`{"metadata":{"annotations":{"`+names.RebootRequired+`":""}}}`)), "may not change")
	assert.NoError(t, admin.Patch(ctx, node("linux"), initialize))
}
