package fleet

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/kube/upstream"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/spec/render"
	"github.com/winch-operator/winch/internal/spec/snapshot"
	"github.com/winch-operator/winch/internal/ssh/keyring"
	"github.com/winch-operator/winch/internal/ssh/sshkey"
)

// errKeyNotSaved holds a new key back until the keyring has it: no host may come to depend on a key that could be lost.
var errKeyNotSaved = errors.New("the key is not in the keyring yet")

// sources are what a target is made from.
type sources struct {
	options Options
	reader  client.Reader
	files   files
}

func (s *sources) target(ctx context.Context, paused bool) (*Target, error) {
	target := &Target{}
	target.Applied.Version = s.options.Version
	upstream, err := s.upstream(ctx)
	if err != nil {
		return nil, err
	}
	unusable, err := s.addSpec(ctx, target)
	if err != nil {
		return nil, err
	}
	keyless, err := s.addKeys(ctx, target)
	if err != nil {
		return nil, err
	}
	var pause reason.Cause
	if paused {
		pause = reason.Paused.Because("All hosts are paused. To go on, run `oc annotate -n %s configmap/%s %s-`.",
			s.options.Namespace, names.FleetConfigMap, names.Paused)
	}
	target.Hold = cmp.Or(upstream, pause, keyless, unusable)
	target.Applied.Spec, err = digest(target.Spec)
	return target, err
}

func (s *sources) upstream(ctx context.Context) (reason.Cause, error) {
	namespace, installed, err := upstream.Find(ctx, s.reader, s.options.Namespace)
	if !installed {
		return reason.Cause{}, err
	}
	return reason.UpstreamInstalled.Because("The Windows Machine Config Operator is installed (Deployment %s/%s), "+
		"so Winch changes nothing. Uninstall it to hand its nodes over; scaling it to zero is not enough.", namespace, names.Upstream), nil
}

func (s *sources) addSpec(ctx context.Context, target *Target) (reason.Cause, error) {
	var err error
	if target.Agent, err = s.files.agent(s.options.AgentPath); err != nil {
		return reason.PayloadInvalid.Because("The agent cannot be read: %v. Check the operator's image.", err), nil
	}
	target.Applied.Agent = target.Agent.SHA256
	target.Payload, target.kubeletVersion, target.Note = s.files.payload(s.options.PayloadDir)

	cluster, err := snapshot.Read(ctx, s.reader, s.options.Namespace)
	if err != nil {
		return reason.Cause{}, err
	}
	if cluster.Settings == nil || !cluster.CanJoin() {
		return cluster.Problems[0], nil
	}
	target.Platform, target.Spec.Live = cluster.Platform, render.Live(cluster)
	if target.Payload == nil {
		return reason.Cause{}, nil
	}
	if target.Spec.Core, err = render.Core(*cluster.Settings, target.Payload, s.options.Render); err != nil {
		target.Payload, target.Note = nil, invalidPayload(err)
	} else {
		target.Applied.Payload = target.Payload.Digest()
	}
	return reason.Cause{}, nil
}

func (s *sources) addKeys(ctx context.Context, target *Target) (reason.Cause, error) {
	key, _, err := keyring.Current(ctx, s.reader, s.options.Namespace)
	switch {
	case errors.Is(err, keyring.ErrMissing):
		return reason.Cause{Reason: reason.KeyMissing, Message: "Waiting for a key: " + err.Error() + "."}, nil
	case errors.Is(err, keyring.ErrInvalid):
		return reason.Cause{Reason: reason.KeyInvalid, Message: "Waiting for a valid key: " + err.Error()}, nil
	case err != nil:
		return reason.Cause{}, err
	}
	var secret corev1.Secret
	if err := s.reader.Get(ctx, client.ObjectKey{Namespace: s.options.Namespace, Name: names.KeyringSecret}, &secret); client.IgnoreNotFound(err) != nil {
		return reason.Cause{}, err
	}
	ring, current := keyring.Ring(secret.Data), sshkey.Hash(key.Signer.PublicKey())
	if _, saved := ring.Key(current); !saved {
		return reason.Cause{}, errKeyNotSaved
	}
	target.Applied.Key = current
	target.Spec.Live.Keys = hostspec.Keys{Authorize: sshkey.Line(key.Signer.PublicKey()), Revoke: ring.Former(current)}
	target.Logins = []Login{{current, key.Signer}}
	for _, hash := range ring.Hashes() {
		if previous, ok := ring.Key(hash); ok && hash != current {
			target.Logins = append(target.Logins, Login{hash, previous.Signer})
		}
	}
	return reason.Cause{}, nil
}
