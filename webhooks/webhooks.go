// Package webhooks refuses mistakes as they are applied. The rules themselves are in internal/rules; this
// package gives them the facts that they need. It never writes.
package webhooks

import (
	"context"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/winch-operator/winch/api/v1alpha1"
)

// Setup serves the webhooks of manifests/base/webhooks.yaml, for an operator in the given namespace.
func Setup(mgr ctrl.Manager, namespace string) error {
	// A replica that is not the leader runs no controller, and would otherwise fill its cache during a request.
	for _, kind := range []client.Object{
		&configv1.Infrastructure{}, &machinev1beta1.Machine{}, &machinev1beta1.MachineSet{},
		&corev1.Node{}, &corev1.Secret{}, &corev1.ConfigMap{}, &v1alpha1.WindowsPool{},
	} {
		if _, err := mgr.GetCache().GetInformer(context.Background(), kind); err != nil {
			return err
		}
	}
	v := validator{namespace: namespace, cache: mgr.GetCache(), live: mgr.GetAPIReader()}
	for path, handler := range v.handlers() {
		mgr.GetWebhookServer().Register(path, &admission.Webhook{Handler: handler})
	}
	return nil
}

// validator has one method for each webhook.
type validator struct {
	namespace   string
	cache, live client.Reader
}

func (v validator) handlers() map[string]admission.Handler {
	return map[string]admission.Handler{
		"/machineset":   handle("machineset", v.machineSet),
		"/user-data":    handle("user-data", v.userData),
		"/private-key":  handle("private-key", v.privateKey),
		"/instances":    handle("instances", v.instances),
		"/node":         handle("node", v.node),
		"/pool":         handle("pool", v.pool),
		"/setup-secret": handle("setup-secret", v.setupSecret),
		"/placement":    handle("placement", v.placement),
		"/images":       handle("images", v.images),
	}
}
