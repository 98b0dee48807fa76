package keys

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/ssh/keyring"
	"github.com/winch-operator/winch/statemachine"
)

// retireRetry is how often a retirement that has to wait looks at the hosts again.
const retireRetry = 2 * time.Second

// retire acts on the keyring's annotation and removes it, in memory, unless a host may still need an old key.
func (c *controller) retire(ctx context.Context, secret *corev1.Secret, ring keyring.Ring, current string) (done bool, err error) {
	named := strings.FieldsFunc(strings.ToLower(secret.Annotations[names.RetireKey]), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	old := slices.DeleteFunc(ring.Hashes(), func(hash string) bool { return hash == current })
	if len(named) == 0 || slices.ContainsFunc(named, func(hash string) bool { return !slices.Contains(old, hash) }) {
		// The value is not repeated: it may be a pasted key.
		if err := c.notices.Warn(ctx, secret, "KeyNotRetired", names.RetireKey+" names the current key, or none that is in the keyring. "+
			"Give the full hash of a previous key."); err != nil {
			return false, err
		}
	}
	doomed := slices.DeleteFunc(old, func(hash string) bool { return !slices.Contains(named, hash) })
	if len(doomed) > 0 {
		if waits, err := c.waitsForHost(ctx, secret, current); waits || err != nil {
			return false, err
		}
	}
	for _, hash := range doomed {
		ring.Retire(hash)
	}
	delete(secret.Annotations, names.RetireKey)
	return true, nil
}

// waitsForHost reports whether any host may accept only an old key, and says which. Only Ready proves the opposite:
// a host that was never reached may have booted with old user data, and one at work may be between two keys.
func (c *controller) waitsForHost(ctx context.Context, secret *corev1.Secret, current string) (bool, error) {
	objects, err := record.Objects(ctx, c.client, c.namespace)
	if err != nil {
		return false, err
	}
	objects = slices.DeleteFunc(objects, func(object client.Object) bool {
		host := record.Read(object)
		return host.State == statemachine.Ready && host.Applied.Key == current || object.GetDeletionTimestamp() != nil
	})
	if len(objects) == 0 {
		return false, nil
	}
	// The cache lists in any order, and the same news should make no second Event.
	key, _ := record.KeyOf(slices.MinFunc(objects, func(a, b client.Object) int { return strings.Compare(a.GetName(), b.GetName()) }))
	return true, c.notices.Warn(ctx, secret, "RetirementWaits",
		fmt.Sprintf("%s is not Ready on the current key. No old key is destroyed until every host is, or has been removed.", key))
}
