package controllers

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/winch-operator/winch/test/sandbox/pki"
)

// setupTokens fills token Secrets. A token is bound to its Secret, so deleting that revokes it.
func (c *controllers) setupTokens() error {
	secretsBeside := func(ctx context.Context, account client.Object) []reconcile.Request {
		return c.requestsFor(ctx, &corev1.SecretList{}, client.InNamespace(account.GetNamespace()))
	}
	return ctrl.NewControllerManagedBy(c.mgr).For(&corev1.Secret{}).
		Watches(&corev1.ServiceAccount{}, handler.EnqueueRequestsFromMapFunc(secretsBeside)).
		Complete(each(c, func(ctx context.Context, secret *corev1.Secret) (reconcile.Result, error) {
			if secret.Type != corev1.SecretTypeServiceAccountToken || len(secret.Data[corev1.ServiceAccountTokenKey]) > 0 {
				return done, nil
			}
			token, err := Token(ctx, c, secret.Namespace, secret.Annotations[corev1.ServiceAccountNameKey],
				&authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: secret.Name, UID: secret.UID})
			if err != nil {
				return done, err
			}
			return done, c.edit(ctx, secret, func() {
				secret.Data = map[string][]byte{
					corev1.ServiceAccountTokenKey:     []byte(token),
					corev1.ServiceAccountRootCAKey:    c.CA.PEM(),
					corev1.ServiceAccountNamespaceKey: []byte(secret.Namespace),
				}
			})
		}))
}

// Token asks for a ServiceAccount's token, which may be bound to an object.
func Token(ctx context.Context, c client.Client, namespace, account string, boundTo *authenticationv1.BoundObjectReference) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: new(int64(pki.Lifetime.Seconds())), BoundObjectRef: boundTo,
	}}
	err := c.SubResource("token").Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: account}}, request)
	return request.Status.Token, err
}
