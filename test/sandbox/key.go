package sandbox

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"strings"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Key is an SSH key.
type Key struct {
	// PEM is the private key, and Line the public one as a host authorizes it.
	PEM  []byte
	Line string
}

// NewKey makes an Ed25519 key.
func NewKey() Key {
	public, private, generateErr := ed25519.GenerateKey(nil)
	block, marshalErr := ssh.MarshalPrivateKey(private, "")
	wire, wireErr := ssh.NewPublicKey(public)
	if err := errors.Join(generateErr, marshalErr, wireErr); err != nil {
		panic(err)
	}
	return Key{pem.EncodeToMemory(block), strings.TrimSpace(string(ssh.MarshalAuthorizedKey(wire)))}
}

// Secret is cloud-private-key with this key in it.
func (k Key) Secret() *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: "cloud-private-key"},
		Data:       map[string][]byte{"private-key.pem": k.PEM},
	}
}

// SetKey creates or changes cloud-private-key.
func (s *Sandbox) SetKey(ctx context.Context, key Key) error { return s.Put(ctx, key.Secret()) }

func (s *Sandbox) createKeySecret(ctx context.Context) error {
	if s.options.NoKey {
		return nil
	}
	return s.SetKey(ctx, s.Key)
}

func (s *Sandbox) awaitUserData(ctx context.Context) error {
	if s.options.NoKey {
		return nil
	}
	return s.Operator.current().Await(ctx, func(ctx context.Context) error {
		return s.Client.Get(ctx, client.ObjectKey{Namespace: MachineNamespace, Name: "windows-user-data"}, &corev1.Secret{})
	})
}
