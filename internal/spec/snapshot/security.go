package snapshot

import (
	"context"

	configv1 "github.com/openshift/api/config/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/spec/tlsprofile"
)

func (r *reading) tlsProfile(ctx context.Context) error {
	var server configv1.APIServer
	if err := r.getSingleton(ctx, "APIServer", &server); err != nil {
		return err
	}
	profile, _ := tlsprofile.Of(&server)
	r.settings.TLS = profile.ForHTTP2()
	return nil
}

// FIPS reports whether the cluster's Linux workers run in FIPS mode. It needs a reader that does not trim.
func FIPS(ctx context.Context, reader client.Reader) (bool, error) {
	config, err := (&reading{reader: reader}).workerConfig(ctx)
	return config.Spec.FIPS, err
}
