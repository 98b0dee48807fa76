package doctor

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/cli/words"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/rules/guard"
	"github.com/winch-operator/winch/internal/spec/snapshot"
	"github.com/winch-operator/winch/internal/ssh/keyring"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
)

func (c *checker) key(ctx context.Context) error {
	replace := fmt.Sprintf("Run `oc set data secret/%s -n %s --from-file=%s=KEYFILE`.", names.PrivateKeySecret, c.namespace, names.PrivateKeyField)
	key, _, err := keyring.Current(ctx, c.Client, c.namespace)
	switch {
	case errors.Is(err, keyring.ErrMissing):
		level := Fail
		if !c.installed {
			level = Warn
		}
		c.reportCause(level, "There is no key to log in to hosts with", err.Error(), reason.KeyMissing)
		return nil
	case errors.Is(err, keyring.ErrInvalid):
		c.reportCause(Fail, err.Error(), replace, reason.KeyInvalid)
		return nil
	case err != nil:
		return err
	case key.Weakness != "":
		c.report(Warn, names.PrivateKeySecret+": "+key.Weakness, replace)
	}
	public := key.Signer.PublicKey()
	c.pass("%s holds the %s key %s", names.PrivateKeySecret, public.Type(), ssh.FingerprintSHA256(public))
	return c.oldKeys(ctx, public)
}

func (c *checker) oldKeys(ctx context.Context, current ssh.PublicKey) error {
	if c.inventoryErr != nil {
		return c.inventoryErr
	}
	var ring corev1.Secret
	if _, err := c.find(ctx, names.KeyringSecret, &ring); err != nil {
		return err
	}
	c.Fleet.Target.Key = sshkey.Hash(current)
	for _, old := range c.OldKeys(ring.Data) {
		if len(old.Holders) > 0 {
			c.report(Warn, fmt.Sprintf("The old key %.12s is still held by %s", old.Hash, words.Some(old.Holders)),
				"Winch moves each host once it can reach it. `oc winch describe HOST` says what holds one up.")
		} else if old.InTemplate {
			c.report(Warn, fmt.Sprintf("A template or image still holds the old key %.12s: a new Machine came up with it", old.Hash),
				"Put the current public key in the template. `oc winch retire-key` has the dates.")
		} else {
			c.report(OK, fmt.Sprintf("No host holds the old key %.12s; unless a VM template does, `oc winch retire-key %.12[1]s` destroys it", old.Hash), "")
		}
	}
	return nil
}

func (c *checker) userData(ctx context.Context) error {
	key, _, err := keyring.Current(ctx, c.Client, c.namespace)
	if err != nil {
		c.report(Warn, "Not checked, since it is made from the key", "Fix the key first.")
		return nil //nolint:nilerr // The check of the key has reported it.
	}
	platform, err := snapshot.Platform(ctx, c.Client)
	if err != nil {
		return err
	}
	const fix = "Winch writes it while it runs and upstream is not installed: see the checks above."
	var secret corev1.Secret
	err = c.Get(ctx, client.ObjectKey{Namespace: names.MachineAPINamespace, Name: names.UserDataSecret}, &secret)
	if apierrors.IsNotFound(err) {
		c.report(Fail, "The Secret "+names.UserDataSecret+" is missing, so no Windows Machine can start", fix)
		return nil
	}
	if err != nil {
		return err
	}
	for _, fault := range guard.UserData(&secret, platform, key.Signer.PublicKey()) {
		c.report(Fail, names.UserDataSecret+": "+fault.String(), fix)
	}
	c.pass("%s matches the key", names.UserDataSecret)
	return nil
}
