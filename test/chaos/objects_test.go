//go:build linux

package chaos

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/test/sandbox"
)

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func secret(namespace, name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: named(namespace, name)}
}

func userData() *corev1.Secret { return secret(sandbox.MachineNamespace, "windows-user-data") }

func keyring() *corev1.Secret { return secret(sandbox.Namespace, "winch-keyring") }

func (c *campaign) get(ctx context.Context, object client.Object) error {
	return c.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
}

// annotate sets one of Winch's annotations.
func (c *campaign) annotate(ctx context.Context, object client.Object, key, value string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, sandbox.Prefix+key, value)
	return c.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
}

// find reads an object through any outage, and says whether it exists.
func (c *campaign) find(object client.Object) (found bool) {
	return c.insist("an answer about "+object.GetName(), func(ctx context.Context) error {
		err := c.get(ctx, object)
		found = err == nil
		return client.IgnoreNotFound(err)
	}) && found
}

func (c *campaign) until(what string, holds func() bool) {
	c.insist(what, func(context.Context) error {
		if !holds() {
			return errors.New("it did not happen")
		}
		return nil
	})
}
