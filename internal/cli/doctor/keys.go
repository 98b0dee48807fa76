package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/guard"
	"github.com/winch-operator/winch/internal/spec/snapshot"
	"github.com/winch-operator/winch/internal/ssh/keyring"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
)

func (e *exam) key(ctx context.Context) error {
	replace := fmt.Sprintf("Run `oc set data secret/%s -n %s --from-file=%s=KEYFILE`.", names.PrivateKeySecret, e.namespace, names.PrivateKeyField)
	key, _, err := keyring.Current(ctx, e.Client, e.namespace)
	switch {
	case errors.Is(err, keyring.ErrMissing):
		level := Fail
		if !e.installed {
			level = Warn
		}
		e.report(level, "There is no key to log in to hosts with", err.Error())
		return nil
	case errors.Is(err, keyring.ErrInvalid):
		e.report(Fail, err.Error(), replace)
		return nil
	case err != nil:
		return err
	case key.Weakness != "":
		e.report(Warn, names.PrivateKeySecret+": "+key.Weakness, replace)
	}
	public := key.Signer.PublicKey()
	e.otherwise("%s holds the %s key %s", names.PrivateKeySecret, public.Type(), ssh.FingerprintSHA256(public))
	return e.oldKeys(ctx, public)
}

func (e *exam) oldKeys(ctx context.Context, current ssh.PublicKey) error {
	if e.inventoryErr != nil {
		return e.inventoryErr
	}
	var ring corev1.Secret
	if _, err := e.find(ctx, names.KeyringSecret, &ring); err != nil {
		return err
	}
	e.Fleet.Target.Key = sshkey.Hash(current)
	for _, old := range e.OldKeys(keyring.Ring(ring.Data).Hashes()) {
		if len(old.Holders) > 0 {
			e.report(Warn, fmt.Sprintf("The old key %.12s is still held by %s", old.Hash, strings.Join(old.Holders, ", ")),
				"Winch moves each host once it can reach it. `oc winch describe HOST` says what holds one up.")
		} else {
			e.report(OK, fmt.Sprintf("No host holds the old key %.12s; unless a VM template does, `oc winch retire-key %.12[1]s` destroys it", old.Hash), "")
		}
	}
	return nil
}

func (e *exam) userData(ctx context.Context) error {
	key, _, err := keyring.Current(ctx, e.Client, e.namespace)
	if err != nil {
		e.report(Warn, "Not checked, since it is made from the key", "Fix the key first.")
		return nil //nolint:nilerr // The check of the key has reported it.
	}
	platform, err := snapshot.Platform(ctx, e.Client)
	if err != nil {
		return err
	}
	const fix = "Winch writes it while it runs and upstream is not installed: see the checks above."
	var secret corev1.Secret
	err = e.Get(ctx, client.ObjectKey{Namespace: names.MachineAPINamespace, Name: names.UserDataSecret}, &secret)
	if apierrors.IsNotFound(err) {
		e.report(Fail, "The Secret "+names.UserDataSecret+" is missing, so no Windows Machine can start", fix)
		return nil
	}
	if err != nil {
		return err
	}
	for _, fault := range guard.UserData(&secret, platform, key.Signer.PublicKey()) {
		e.report(Fail, names.UserDataSecret+": "+fault.String(), fix)
	}
	e.otherwise("%s matches the key", names.UserDataSecret)
	return nil
}
