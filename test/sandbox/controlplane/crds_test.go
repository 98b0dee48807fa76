package controlplane

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/winch-operator/winch/test/sandbox/process"
	"github.com/winch-operator/winch/test/tools"
)

const widgets = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.sandbox.test}
spec:
  group: sandbox.test
  scope: Cluster
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

// openAPIPanic is how the log of Kubernetes 1.34.3 ended when its race struck.
const openAPIPanic = `panic: runtime error: invalid memory address or nil pointer dereference

goroutine 16661 [running]:
k8s.io/kube-openapi/pkg/cached.(*Atomic[...]).Get(0x27381?)
`

func TestInstallationOutlivesOnlyTheKnownCrash(t *testing.T) {
	var ports process.Ports
	t.Cleanup(ports.Close)
	dir := t.TempDir()
	plane, err := Start(t.Context(), Config{
		Bin: filepath.Dir(tools.Path(t, "kube-apiserver")), Dir: dir, AuditLog: filepath.Join(dir, "audit.log"),
		Ports: &ports, ServiceSocket: filepath.Join(dir, "unused"),
	})
	require.NoError(t, err)
	t.Cleanup(plane.Close)
	scheme := runtime.NewScheme()
	require.NoError(t, apiextensionsv1.AddToScheme(scheme))
	admin, err := client.NewWithWatch(plane.Administrator("test"), client.Options{Scheme: scheme})
	require.NoError(t, err)
	definitions, err := Decode(strings.NewReader(widgets))
	require.NoError(t, err)

	installAndCrash := func(lastWords string) error {
		crash := sync.OnceValue(func() error {
			plane.KillAPIServer()
			return os.WriteFile(plane.path("kube-apiserver.log"), []byte(lastWords), 0o600)
		})
		return plane.InstallCRDs(t.Context(), interceptor.NewClient(admin, interceptor.Funcs{
			List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
				if err := crash(); err != nil {
					return err
				}
				return c.List(ctx, list, options...)
			},
		}), definitions)
	}
	require.NoError(t, installAndCrash(openAPIPanic))
	require.ErrorContains(t, installAndCrash("out of memory"), "out of memory")
}
