package snapshot

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"net/url"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Platform reads the cluster's platform alone, which is all that user data depends on.
func Platform(ctx context.Context, reader client.Reader) (configv1.PlatformType, error) {
	var infrastructure configv1.Infrastructure
	if err := (source{reader: reader}).get(ctx, "", singleton, &infrastructure); err != nil {
		return "", err
	}
	return platformOf(infrastructure.Status)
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

func (s source) infrastructure(ctx context.Context, snapshot *Snapshot) (err error) {
	var infrastructure configv1.Infrastructure
	if err := s.get(ctx, "", singleton, &infrastructure); err != nil {
		return err
	}
	if snapshot.Platform, err = platformOf(infrastructure.Status); err != nil {
		return err
	}
	snapshot.APIServer, err = apiServerAddress(infrastructure.Status.APIServerInternalURL)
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
