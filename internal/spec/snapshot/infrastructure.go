package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ErrNoPlatform says that the cluster does not tell its platform. A snapshot's problems say why.
var ErrNoPlatform = errors.New("the cluster's platform is unknown")

// Platform reads the cluster's platform alone, which is all that user data depends on.
func Platform(ctx context.Context, reader client.Reader) (configv1.PlatformType, error) {
	r := &reading{reader: reader}
	if err := r.take(ctx, r.infrastructure); err != nil || r.Platform != "" {
		return r.Platform, err
	}
	return "", fmt.Errorf("%w: %s", ErrNoPlatform, r.Problems[0].Message)
}

func platformOf(status configv1.InfrastructureStatus) (configv1.PlatformType, error) {
	if status.PlatformStatus != nil && status.PlatformStatus.Type != "" {
		return status.PlatformStatus.Type, nil
	}
	if legacy := status.Platform; legacy != "" { //nolint:staticcheck // The oldest clusters have nothing else.
		return legacy, nil
	}
	return "", notReady("Infrastructure %q has no status.platformStatus.type; check `oc get clusteroperator config-operator`", singleton)
}

func (r *reading) infrastructure(ctx context.Context) (err error) {
	var infrastructure configv1.Infrastructure
	if err := r.getSingleton(ctx, "Infrastructure", &infrastructure); err != nil {
		return err
	}
	if r.Platform, err = platformOf(infrastructure.Status); err != nil {
		return err
	}
	r.APIServer, err = apiServerAddress(infrastructure.Status.APIServerInternalURL)
	return err
}

// apiServerAddress is strict because the address goes on a command line.
func apiServerAddress(text string) (string, error) {
	if parsed, err := url.Parse(strings.TrimSpace(text)); err == nil && parsed.Scheme == "https" && isHost(parsed.Hostname()) {
		return net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "443")), nil
	}
	return "", notReady("status.apiServerInternalURI of Infrastructure %q is not a URL; it must be like https://api-int.<cluster domain>:6443", singleton)
}

func isHost(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Zone() == ""
	}
	return len(validation.IsDNS1123Subdomain(strings.ToLower(strings.TrimSuffix(host, ".")))) == 0
}
