package webhooks

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/guard"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
)

func (j judge) privateKey(ctx context.Context, c change[corev1.Secret]) finding.List {
	if c.object.Namespace != j.namespace || c.object.Name != names.PrivateKeySecret {
		return nil
	}
	findings := finding.Introduced(guard.Key, c.stored, c.object)
	if len(findings) > 0 && j.inUse(ctx, c.object) {
		return findings.Softened()
	}
	return findings
}

// inUse reports whether hosts already depend on a key. A weak one must then be let back in after a deletion.
func (j judge) inUse(ctx context.Context, secret *corev1.Secret) bool {
	key, err := sshkey.FromSecret(secret)
	if err != nil {
		return false
	}
	var userData corev1.Secret
	err = j.cache.Get(ctx, client.ObjectKey{Namespace: names.MachineAPINamespace, Name: names.UserDataSecret}, &userData)
	return err == nil && guard.Authorizes(&userData, key.Signer.PublicKey())
}
