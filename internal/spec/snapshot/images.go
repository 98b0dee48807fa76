package snapshot

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/registries"
	"github.com/winch-operator/winch/internal/rules/images"
)

// Images say where hosts pull images from.
type Images struct {
	Rules *registries.Rules
	// Direct says that pulls are to do without the agent, as far as containerd alone can follow the rules.
	Direct bool
	// Digest covers both, without the logins.
	Digest string
}

// ReadImages reads that part of a snapshot alone. An input that is broken is an error.
func ReadImages(ctx context.Context, reader client.Reader) (*Images, error) {
	r := &reading{reader: reader}
	err := r.images(ctx)
	return r.Images, err
}

func (r *reading) images(ctx context.Context) error {
	objects, err := images.Read(ctx, r.reader)
	if err != nil {
		return err
	}
	settings := objects.Settings()
	if settings == nil {
		return missingSingleton("image.config")
	}
	if sources := settings.Spec.RegistrySources; len(sources.AllowedRegistries) > 0 && len(sources.BlockedRegistries) > 0 {
		return notReady("image.config %q has both allowedRegistries and blockedRegistries; remove one with `oc edit image.config %[1]s`", singleton)
	}
	rules := objects.Rules()
	// Only mirrors get the pull secret's logins, so without them a broken one stops nothing.
	if len(rules.Sources) > 0 {
		if err := r.addLogins(ctx, rules); err != nil {
			return err
		}
	}
	r.Images = &Images{Rules: rules, Direct: objects.Direct(), Digest: objects.Digest()}
	return nil
}
