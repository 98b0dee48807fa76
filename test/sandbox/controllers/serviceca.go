package controllers

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// setupServiceCA issues the certificate that a Service asks for, and a new one whenever its Secret is deleted.
func (c *controllers) setupServiceCA() error {
	return ctrl.NewControllerManagedBy(c.mgr).For(&corev1.Service{}).Owns(&corev1.Secret{}).
		Complete(each(c, func(ctx context.Context, service *corev1.Service) (reconcile.Result, error) {
			name := cmp.Or(
				service.Annotations["service.beta.openshift.io/serving-cert-secret-name"],
				service.Annotations["service.alpha.openshift.io/serving-cert-secret-name"],
			)
			if name == "" || !apierrors.IsNotFound(c.Get(ctx, client.ObjectKey{Namespace: service.Namespace, Name: name}, &corev1.Secret{})) {
				return done, nil
			}
			host := service.Name + "." + service.Namespace + ".svc"
			pair := c.ServiceCA.Server([]string{host, host + ".cluster.local"})
			return done, client.IgnoreAlreadyExists(c.Create(ctx, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{
					Namespace: service.Namespace, Name: name,
					OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(service, corev1.SchemeGroupVersion.WithKind("Service"))},
				},
				Type: corev1.SecretTypeTLS,
				Data: map[string][]byte{corev1.TLSCertKey: pair.Certificate, corev1.TLSPrivateKeyKey: pair.Key},
			}))
		}))
}
