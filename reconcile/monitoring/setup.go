// Package monitoring connects the Windows nodes and Winch itself to the cluster's Prometheus.
package monitoring

import (
	"fmt"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/winch-operator/winch/internal/kube/controllers"
)

// Setup adds the controller of the monitoring objects, and the metrics of the hosts.
func Setup(mgr ctrl.Manager, namespace string) error {
	server, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	if err := mgr.Add(&collector{reader: mgr.GetClient(), server: server, namespace: namespace}); err != nil {
		return err
	}
	if err := setupController(mgr, namespace); err != nil {
		return fmt.Errorf("setting up monitoring: %w", err)
	}
	return nil
}

// setupController gives the controller a cache of its own, since the manager's cannot be told of kinds that may not exist.
func setupController(mgr ctrl.Manager, namespace string) error {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, monitoringv1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return err
	}
	direct, err := client.New(mgr.GetConfig(), client.Options{Scheme: scheme, Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient()})
	if err != nil {
		return err
	}
	triggers, err := cache.New(mgr.GetConfig(), cache.Options{
		Scheme: scheme, Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient(),
		DefaultNamespaces: map[string]cache.Config{namespace: {}},
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Namespace{}: {Field: fields.OneTermEqualSelector("metadata.name", namespace)},
		},
	})
	if err != nil {
		return err
	}
	if err := mgr.Add(triggers); err != nil {
		return err
	}

	r := &reconciler{client: direct, cluster: mgr.GetClient(), namespace: namespace, watched: map[string]bool{}}
	// The only Deployment in the manager's cache is upstream's.
	controller, err := controllers.Singleton(mgr, "monitoring", &appsv1.Deployment{}).
		WatchesRawSource(source.Kind[client.Object](triggers, &corev1.Namespace{}, controllers.Enqueue)).
		Build(controllers.Quiet(r.pass))
	r.watch = func(kind client.Object) error {
		return controller.Watch(source.Kind(triggers, kind, controllers.Enqueue))
	}
	return err
}
