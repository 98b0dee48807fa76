package webhooks

import (
	"context"
	"errors"
	"regexp"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/guard"
	"github.com/winch-operator/winch/internal/spec/snapshot"
	"github.com/winch-operator/winch/internal/ssh/keyring"
)

// Upstream, in whichever namespace, would replace Machines without end if its user data were refused.
var upstreamAccount = regexp.MustCompile(`^system:serviceaccount:[^:]+:` + names.Upstream + `$`)

func (v validator) userData(ctx context.Context, c change[corev1.Secret]) finding.List {
	guarded := c.object.Name == names.UserDataSecret &&
		(c.object.Namespace == names.MachineAPINamespace || c.object.Namespace == names.ClusterAPINamespace)
	exempt := c.user == "system:serviceaccount:"+v.namespace+":"+names.Operator || upstreamAccount.MatchString(c.user)
	if !guarded || exempt {
		return nil
	}
	if findings := v.userDataAgainst(ctx, v.cache, c); !guard.BlamesKey(findings) {
		return findings
	}
	// A restore writes the key and the user data moments apart, so this refusal must not rest on the cache.
	return v.userDataAgainst(ctx, v.live, c)
}

func (v validator) userDataAgainst(ctx context.Context, keys client.Reader, c change[corev1.Secret]) finding.List {
	platform, err := snapshot.Platform(ctx, v.cache)
	if err != nil {
		return finding.List{finding.Unchecked("data", err)}
	}
	var current ssh.PublicKey
	if key, _, err := keyring.Current(ctx, keys, v.namespace); err == nil {
		current = key.Signer.PublicKey()
	} else if !errors.Is(err, keyring.ErrMissing) && !errors.Is(err, keyring.ErrInvalid) {
		return finding.List{finding.Unchecked("data", err)}
	}
	rule := func(secret *corev1.Secret) finding.List { return guard.UserData(secret, platform, current) }
	return finding.Introduced(rule, c.stored, c.object)
}
