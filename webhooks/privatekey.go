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

func (v validator) privateKey(ctx context.Context, c change[corev1.Secret]) finding.List {
	if c.object.Namespace != v.namespace || c.object.Name != names.PrivateKeySecret {
		return nil
	}
	findings := finding.Introduced(guard.Key, c.stored, c.object)
	if len(findings) > 0 && v.inUse(ctx, c.object) {
		return findings.AsWarning()
	}
	return findings
}

// inUse reports whether hosts already depend on a key. A weak one must then be let back in after a deletion.
func (v validator) inUse(ctx context.Context, secret *corev1.Secret) bool {
	key, err := sshkey.FromSecret(secret)
	if err != nil {
		return false
	}
	var userData corev1.Secret
	err = v.cache.Get(ctx, client.ObjectKey{Namespace: names.MachineAPINamespace, Name: names.UserDataSecret}, &userData)
	return err == nil && guard.Authorizes(&userData, key.Signer.PublicKey())
}
