package keys

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"

	configv1 "github.com/openshift/api/config/v1"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/kube/upstream"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/rules/guard"
	"github.com/winch-operator/winch/internal/spec/snapshot"
	"github.com/winch-operator/winch/internal/ssh/userdata"
)

// syncUserData keeps the Secret in each namespace whose Machines may name it. Only new Machines ever read it.
func (c *controller) syncUserData(ctx context.Context, key ssh.PublicKey) error {
	// Upstream replaces every Machine when it finds user data other than its own.
	if _, installed, err := upstream.Find(ctx, c.client, c.namespace); installed || err != nil {
		return err
	}
	platform, err := snapshot.Platform(ctx, c.client)
	if errors.Is(err, snapshot.ErrNoPlatform) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := c.syncCopy(ctx, names.MachineAPINamespace, platform, key); err != nil {
		return err
	}
	var namespace corev1.Namespace
	if err := c.client.Get(ctx, client.ObjectKey{Name: names.ClusterAPINamespace}, &namespace); err != nil || namespace.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	return c.syncCopy(ctx, namespace.Name, platform, key)
}

func (c *controller) syncCopy(ctx context.Context, namespace string, platform configv1.PlatformType, key ssh.PublicKey) error {
	data := map[string][]byte{names.UserDataKey(namespace): userdata.Script(platform, key)}
	name := client.ObjectKey{Namespace: namespace, Name: names.UserDataSecret}
	var secret corev1.Secret
	var err error
	// The cache is asked first because it is free, and then the API server because the cache may lag our own repair.
	for _, reader := range []client.Reader{c.client, c.live} {
		secret = corev1.Secret{}
		if err = reader.Get(ctx, name, &secret); client.IgnoreNotFound(err) != nil || maps.EqualFunc(secret.Data, data, bytes.Equal) {
			return err
		}
	}
	found := secret.DeepCopy()
	switch {
	case apierrors.IsNotFound(err):
		// An apply, unlike a create, can be granted for this one name.
		err = c.client.Apply(ctx, corev1apply.Secret(name.Name, namespace).WithData(data), client.FieldOwner(names.Operator), client.ForceOwnership)
	case ptr.Deref(secret.Immutable, false):
		// Its deletion brings the next pass.
		return c.client.Delete(ctx, &secret, client.Preconditions{UID: &secret.UID})
	default:
		secret.Data = data
		err = c.client.Update(ctx, &secret)
	}
	if controllers.Refused(err) && found.UID != "" {
		return errors.Join(err, c.notices.Warn(ctx, found, string(reason.StateNotSaved), fmt.Sprintf("Winch cannot write the Secret %s, so new Machines may boot "+
			"with a previous key. Make it writable: %s", name, apierrors.ReasonForError(err))))
	}
	if err != nil {
		return err
	}
	log.FromContext(ctx).Info("User data written", "secret", name.String())
	if found.UID != "" {
		c.reportRepair(found, platform, key)
	}
	return nil
}

// reportRepair says what was wrong with user data, unless it was merely that of a previous key.
func (c *controller) reportRepair(found *corev1.Secret, platform configv1.PlatformType, key ssh.PublicKey) {
	if len(guard.UserData(found, platform, nil)) == 0 {
		return
	}
	for _, fault := range guard.UserData(found, platform, key).Strings() {
		c.events.Eventf(found, nil, corev1.EventTypeWarning, "UserDataRepaired", "Repair", "Winch has put this right: %s", fault)
	}
}
