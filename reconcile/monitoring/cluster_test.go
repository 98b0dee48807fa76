package monitoring

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/test/sandbox/controlplane"
	"github.com/winch-operator/winch/test/sandbox/process"
	"github.com/winch-operator/winch/test/tools"
)

const (
	namespace = "win-ops"
	patience  = time.Minute
)

// TestAgainstAnAPIServer needs the real one for its defaults, its missing kinds and its reviews.
func TestAgainstAnAPIServer(t *testing.T) {
	ctrl.SetLogger(logr.Discard())
	var ports process.Ports
	t.Cleanup(ports.Close)
	proxy, err := controlplane.StartServiceProxy(nil)
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	dir := t.TempDir()
	plane, err := controlplane.Start(t.Context(), controlplane.Config{
		Bin: filepath.Dir(tools.Path(t, "kube-apiserver")), Dir: dir, AuditLog: filepath.Join(dir, "audit.log"), Ports: &ports, ServiceSocket: proxy.Socket,
	})
	require.NoError(t, err)
	t.Cleanup(plane.Close)
	config := plane.Administrator("admin")
	c := newClient(t, config)
	require.NoError(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))

	t.Run("objects follow the label", func(t *testing.T) { objectsFollowTheLabel(t, plane, config) })
	t.Run("metrics need permission", func(t *testing.T) { metricsNeedPermission(t, config) })
}

func newClient(t *testing.T, config *rest.Config) client.Client {
	kinds := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(scheme.AddToScheme, monitoringv1.AddToScheme, apiextensionsv1.AddToScheme)
	require.NoError(t, builder.AddToScheme(kinds))
	c, err := client.New(config, client.Options{Scheme: kinds})
	require.NoError(t, err)
	return c
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

func objectsFollowTheLabel(t *testing.T, plane *controlplane.ControlPlane, config *rest.Config) {
	ctx, c := t.Context(), newClient(t, config)
	var writes atomic.Int32
	counted := rest.CopyConfig(config)
	counted.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if request.Method != http.MethodGet {
				writes.Add(1)
			}
			return next.RoundTrip(request)
		})
	})
	deployments := fake.NewClientBuilder().Build()
	var watches int
	r := &reconciler{client: newClient(t, counted), cluster: deployments, namespace: namespace, watched: map[string]bool{}}
	r.watch = func(client.Object) error { watches++; return nil }
	pass := func(label string) (again time.Duration, written int) {
		require.NoError(t, c.Update(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{names.MonitoringLabel: label}}}))
		writes.Store(0)
		again, err := r.pass(ctx)
		require.NoError(t, err)
		return again, int(writes.Load())
	}
	writesOf := func(label string) int { _, written := pass(label); return written }

	again, written := pass("true")
	assert.Equal(t, kindRetry, again, "the kinds are absent")
	assert.Zero(t, written+watches)

	file, err := os.Open(filepath.Join(tools.Bin(), "crds.yaml"))
	require.NoError(t, err)
	defer file.Close()
	crds, err := controlplane.Decode(file)
	require.NoError(t, err)
	require.NoError(t, plane.InstallCRDs(ctx, c, slices.DeleteFunc(crds, func(crd *unstructured.Unstructured) bool {
		return !strings.HasSuffix(crd.GetName(), monitoringv1.SchemeGroupVersion.Group)
	})))

	upstream := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: names.Upstream}}
	require.NoError(t, deployments.Create(ctx, upstream))
	assert.Zero(t, writesOf("true"), "upstream is installed")
	require.NoError(t, deployments.Delete(ctx, upstream))

	require.Eventually(t, func() bool { again, _ := pass("true"); return again == 0 }, patience, 50*time.Millisecond)
	assert.Zero(t, writesOf("True"), "nothing changed")
	assert.Equal(t, 2, watches)

	var monitor monitoringv1.ServiceMonitor
	require.NoError(t, c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: names.ExporterService}, &monitor))
	assert.Equal(t, "windows-exporter.win-ops.svc", *monitor.Spec.Endpoints[0].TLSConfig.ServerName)
	monitor.Spec.Endpoints[0].Interval = "1h"
	require.NoError(t, c.Update(ctx, &monitor))
	assert.Equal(t, 1, writesOf("true"), "an edit is undone")

	assert.Equal(t, 3, writesOf("false"))
	var monitors monitoringv1.ServiceMonitorList
	require.NoError(t, c.List(ctx, &monitors))
	assert.Empty(t, monitors.Items)
	assert.Zero(t, writesOf(""))
}

func metricsNeedPermission(t *testing.T, config *rest.Config) {
	ctx, c := t.Context(), newClient(t, config)
	token := func(name string) string {
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		require.NoError(t, c.Create(ctx, account))
		var request authenticationv1.TokenRequest
		require.NoError(t, c.SubResource("token").Create(ctx, account, &request))
		return request.Status.Token
	}
	require.NoError(t, c.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "prometheus"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:monitoring"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: namespace, Name: "prometheus"}},
	}))
	// The authorizer learns of the binding through a watch.
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + namespace + ":prometheus", NonResourceAttributes: &authorizationv1.NonResourceAttributes{Verb: "get", Path: "/metrics"},
		}}
		require.NoError(t, c.Create(ctx, review))
		require.True(t, review.Status.Allowed)
	}, patience, 10*time.Millisecond)
	httpClient, err := rest.HTTPClientFor(config)
	require.NoError(t, err)
	server, err := metricsserver.NewServer(Listener("127.0.0.1:0"), config, httpClient)
	require.NoError(t, err)
	go func(ctx context.Context) { _ = server.Start(ctx) }(ctx)
	address := server.(interface{ GetBindAddr() string }).GetBindAddr
	require.Eventually(t, func() bool { _, _, err := net.SplitHostPort(address()); return err == nil }, patience, 10*time.Millisecond)

	scraper := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, ForceAttemptHTTP2: true}}
	defer scraper.CloseIdleConnections()
	for authorization, want := range map[string]int{
		"":                              http.StatusUnauthorized,
		"Bearer nonsense":               http.StatusUnauthorized,
		"Bearer " + token("anyone"):     http.StatusForbidden,
		"bearer " + token("prometheus"): http.StatusOK,
	} {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+address()+"/metrics", nil)
		require.NoError(t, err)
		request.Header.Set("Authorization", authorization)
		response, err := scraper.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, want, response.StatusCode)
		assert.Equal(t, 1, response.ProtoMajor, "HTTP/2 is not offered")
	}
}
