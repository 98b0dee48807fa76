package keys

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/winch-operator/winch/internal/controllers"
	"github.com/winch-operator/winch/internal/keyring"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/record"
	"github.com/winch-operator/winch/internal/sshkey"
)

// retireRetry is how often a retirement that has to wait looks at the hosts again.
const retireRetry = 2 * time.Second

// syncKeyring saves the current key, if there is one, and retires the keys that an administrator has named.
func (c *controller) syncKeyring(ctx context.Context, current *sshkey.Key, pem []byte) (again time.Duration, err error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: names.KeyringSecret}}
	if err := c.client.Get(ctx, client.ObjectKeyFromObject(secret), secret); client.IgnoreNotFound(err) != nil {
		return 0, err
	}
	ring := keyring.Ring{}
	maps.Copy(ring, secret.Data)
	ring.Recover(c.saved)
	retired := false
	if current != nil {
		ring.Add(*current, pem)
		if _, asked := secret.Annotations[names.RetireKey]; asked {
			if retired, err = c.retire(ctx, secret, ring, sshkey.Hash(current.Signer.PublicKey())); err != nil {
				return 0, err
			}
			again = retireRetry
		}
	}
	if retired || !maps.EqualFunc(ring, secret.Data, bytes.Equal) {
		secret.Data = ring
		if err := c.writeKeyring(ctx, secret); err != nil {
			return 0, err
		}
		log.FromContext(ctx).Info("Keyring saved", "keys", len(ring.Hashes()))
	}
	c.saved = ring
	return again, nil
}

func (c *controller) writeKeyring(ctx context.Context, secret *corev1.Secret) error {
	if secret.ResourceVersion != "" {
		return c.client.Update(ctx, secret)
	}
	return controllers.IgnoreTerminating(c.client.Create(ctx, secret))
}

// retire acts on the annotation, but only once every host that Winch has reached is known to accept the current key.
func (c *controller) retire(ctx context.Context, secret *corev1.Secret, ring keyring.Ring, current string) (done bool, err error) {
	objects, err := record.Objects(ctx, c.client, c.namespace)
	if err != nil || slices.ContainsFunc(objects, func(object client.Object) bool {
		host := record.Read(object)
		return host.HostKey != "" && host.Applied.Key != current && object.GetDeletionTimestamp() == nil
	}) {
		return false, err
	}
	for hash := range strings.SplitSeq(secret.Annotations[names.RetireKey], ",") {
		hash = strings.ToLower(strings.TrimSpace(hash))
		if hash == current || !slices.Contains(ring.Hashes(), hash) {
			// The value is not repeated: it may be a pasted key.
			c.events.Eventf(secret, nil, corev1.EventTypeWarning, "KeyNotRetired", "Retire",
				"%s names the current key or one that is not in the keyring. Give the full hash of a previous key.", names.RetireKey)
			continue
		}
		ring.Retire(hash)
	}
	delete(secret.Annotations, names.RetireKey)
	return true, nil
}
