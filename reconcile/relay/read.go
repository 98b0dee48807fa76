package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/spec/snapshot"
	"github.com/winch-operator/winch/internal/ssh/keyring"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
	"github.com/winch-operator/winch/statemachine"
)

const (
	connectTimeout = 5 * time.Second
	// removalCheck is how often a read looks whether its host is being removed.
	removalCheck = 3 * time.Second
)

var errNoHost = errors.New("the operator knows no such host")

func (r *relay) read(ctx context.Context, cancel context.CancelCauseFunc, key record.Key, query hostspec.Query, out io.Writer) error {
	object, err := r.find(ctx, key)
	if err != nil {
		return err
	}
	agent, err := r.agent()
	if err != nil {
		return fmt.Errorf("the operator cannot read its agent: %w", err)
	}
	if beingCleaned(object) {
		// Nothing may be left behind on it.
		agent.Open = nil
	}
	release, err := r.places.take(key)
	if err != nil {
		return err
	}
	defer release()
	host, err := r.logIn(ctx, object)
	if err != nil {
		return err
	}
	defer host.Close()
	go r.yieldToRemoval(ctx, cancel, key)
	return host.Read(ctx, agent, query, out)
}

func (r *relay) find(ctx context.Context, key record.Key) (client.Object, error) {
	object, err := key.Get(ctx, r.client, r.Namespace)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if _, ours := record.KeyOf(object); err != nil || !ours {
		return nil, errNoHost
	}
	return object, nil
}

// beingCleaned is never so of a Machine, whose host goes with it.
func beingCleaned(object client.Object) bool {
	key, _ := record.KeyOf(object)
	return key.Listed && record.Read(object).State == statemachine.Deleting
}

// yieldToRemoval ends a read of a host that is being cleaned. The last step of that deletes the agent's executable, which
// Windows refuses while a reader runs it. That step waits longer than this check and the reader's end take together.
func (r *relay) yieldToRemoval(ctx context.Context, cancel context.CancelCauseFunc, key record.Key) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(removalCheck):
		}
		if object, err := r.find(ctx, key); errors.Is(err, errNoHost) || err == nil && beingCleaned(object) {
			cancel(errors.New("the host is being removed"))
		}
	}
}

func (r *relay) logIn(ctx context.Context, object client.Object) (*remote.Host, error) {
	// The platform only decides whom a Machine is logged in to as.
	platform, err := snapshot.Platform(ctx, r.client)
	if err != nil && !errors.Is(err, snapshot.ErrNoPlatform) {
		return nil, err
	}
	target, err := r.Route(object, platform)
	if err != nil {
		return nil, err
	}
	target.ConnectTimeout = connectTimeout
	signers, err := r.signers(ctx, record.Read(object))
	if err != nil {
		return nil, err
	}
	for _, signer := range signers {
		var host *remote.Host
		if host, err = remote.Dial(ctx, target, signer); err == nil {
			return host, nil
		}
		if !errors.Is(err, remote.ErrLoginRefused) {
			break
		}
	}
	return nil, fmt.Errorf("cannot log in at %s: %w", target.Address, err)
}

// signers gives the key that the host is known to have, and then the current one, which it may just have been given.
// Refused logins count against an account, so no others are tried.
func (r *relay) signers(ctx context.Context, stored record.Record) ([]ssh.Signer, error) {
	current, _, err := keyring.Current(ctx, r.client, r.Namespace)
	if err != nil {
		return nil, err
	}
	var secret corev1.Secret
	if err := r.client.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: names.KeyringSecret}, &secret); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	signers, hash := []ssh.Signer{current.Signer}, cmp.Or(stored.Applied.Key, stored.JoinKey)
	if known, saved := keyring.Ring(secret.Data).Key(hash); saved && hash != sshkey.Hash(current.Signer.PublicKey()) {
		signers = slices.Insert(signers, 0, known.Signer)
	}
	return signers, nil
}
