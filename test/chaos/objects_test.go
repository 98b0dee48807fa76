//go:build linux

package chaos

import (
	"context"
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

func fleetMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: named(sandbox.Namespace, "winch-fleet")}
}

func instanceList() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: named(sandbox.Namespace, "windows-instances")}
}

func (c *campaign) get(ctx context.Context, object client.Object) error {
	return c.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
}

// annotation is the patch that sets one.
const annotation = `{"metadata":{"annotations":{%q:%q}}}`

func (c *campaign) tryPatch(ctx context.Context, object client.Object, format string, args ...any) error {
	return c.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
}

// annotate sets one of Winch's annotations.
func (c *campaign) annotate(ctx context.Context, object client.Object, key, value string) error {
	return c.tryPatch(ctx, object, annotation, sandbox.Prefix+key, value)
}

// patch, create and delete go on through any outage, and take an object that is already gone or there for done.
func (c *campaign) patch(object client.Object, format string, args ...any) {
	c.insist("a change to "+object.GetName(), func(ctx context.Context) error {
		return client.IgnoreNotFound(c.tryPatch(ctx, object, format, args...))
	})
}

func (c *campaign) create(object client.Object) {
	c.insist("the creation of "+object.GetName(), func(ctx context.Context) error { return client.IgnoreAlreadyExists(c.Client.Create(ctx, object)) })
}

func (c *campaign) delete(object client.Object) {
	c.insist("the deletion of "+object.GetName(), func(ctx context.Context) error { return client.IgnoreNotFound(c.Client.Delete(ctx, object)) })
}

func (c *campaign) switchOn(object client.Object, key string) {
	c.patch(object, annotation, sandbox.Prefix+key, "")
}

func (c *campaign) switchOff(object client.Object, key string) {
	c.patch(object, `{"metadata":{"annotations":{%q:null}}}`, sandbox.Prefix+key)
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
	c.insist(what, func(context.Context) error { return unless(holds(), "it did not happen") })
}

func unless(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}
