package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/ssh/keyring"
)

// minHashDigits keeps a slip of the finger from naming a key.
const minHashDigits = 6

func (a *app) retireKeyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "retire-key [HASH...]",
		Short: "List old login keys, or destroy some",
		Long: "Destroy Winch's copy of old login keys, each named by the start of its hash. With none named, list them.\n" +
			"Winch waits until every host is on the current key. A Machine whose template holds only a retired key cannot join." +
			sets(names.RetireKey, "the Secret "+names.KeyringSecret),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              a.connected(a.retireKeys),
	}
}

func (a *app) retireKeys(ctx context.Context, c *connection, typed []string) error {
	all, err := c.inventory(ctx)
	if err != nil {
		return err
	}
	var secret corev1.Secret
	if err := c.Get(ctx, c.own(names.KeyringSecret), &secret); client.IgnoreNotFound(err) != nil {
		return err
	}
	keys := all.OldKeys(keyring.Ring(secret.Data).Hashes())
	if len(typed) == 0 {
		a.listOldKeys(keys)
		return nil
	}
	// Keys that the operator has yet to retire stay asked for.
	hashes := strings.FieldsFunc(secret.Annotations[names.RetireKey], func(r rune) bool { return r == ',' })
	for _, prefix := range typed {
		key, err := findOldKey(keys, prefix, all.Fleet.Target.Key)
		if err != nil {
			return err
		}
		hashes = append(hashes, key.Hash)
	}
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)
	if err := c.annotate(ctx, &secret, annotations{names.RetireKey: new(strings.Join(hashes, ","))}); err != nil {
		return err
	}
	for _, hash := range hashes {
		say(a.Out, "%s: to be retired", short(hash))
	}
	if behind := all.Filter(all.OnOldKey); len(behind) > 0 {
		say(a.ErrOut, "That waits until these hosts are on the current key: %s", some(inventory.Names(behind)))
	}
	return nil
}

func (a *app) listOldKeys(keys []inventory.OldKey) {
	if len(keys) == 0 {
		say(a.Out, "Winch keeps no old key")
	}
	for _, key := range keys {
		say(a.Out, "%s   held by: %s", short(key.Hash), orNone(some(key.Holders)))
	}
}

func findOldKey(keys []inventory.OldKey, typed, current string) (inventory.OldKey, error) {
	prefix := strings.ToLower(strings.TrimSpace(typed))
	keys = slices.DeleteFunc(slices.Clone(keys), func(key inventory.OldKey) bool { return !strings.HasPrefix(key.Hash, prefix) })
	switch {
	case len(prefix) < minHashDigits || len(keys) > 1:
		return inventory.OldKey{}, fmt.Errorf("%q is too short to name a key: give the hash as `oc winch retire-key` lists it", typed)
	case strings.HasPrefix(current, prefix):
		return inventory.OldKey{}, fmt.Errorf("%s is the current key: replace %s first", prefix, names.PrivateKeySecret)
	case len(keys) == 0:
		return inventory.OldKey{}, fmt.Errorf("no old key starts with %q: `oc winch retire-key` lists them", typed)
	default:
		return keys[0], nil
	}
}
