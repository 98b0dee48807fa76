package keys

import (
	"bytes"
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/ssh/keyring"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
)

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
		ring.SetCurrent(sshkey.Hash(current.Signer.PublicKey()), time.Now())
		ring.Add(*current, pem)
		if err := c.noteUses(ctx, ring); err != nil {
			return 0, err
		}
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
