package agent

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	awsMetadata      = "http://169.254.169.254/latest"
	gcpMetadata      = "http://metadata.google.internal/computeMetadata/v1"
	metadataTimeout  = 10 * time.Second
	maxMetadataBytes = 4 << 10
	maxGCPNameLength = 63
)

// awsName uses IMDSv2, which every instance offers and many require.
func awsName(ctx context.Context, transport http.RoundTripper) (string, error) {
	token, err := fetch(ctx, transport, http.MethodPut, awsMetadata+"/api/token", "X-aws-ec2-metadata-token-ttl-seconds", "60")
	if err != nil {
		return "", err
	}
	names, err := fetch(ctx, transport, http.MethodGet, awsMetadata+"/meta-data/local-hostname", "X-aws-ec2-metadata-token", token)
	// A DHCP option set with several domains gives several names.
	first, _, _ := strings.Cut(names, " ")
	return first, err
}

func gcpName(ctx context.Context, transport http.RoundTripper) (string, error) {
	name, err := fetch(ctx, transport, http.MethodGet, gcpMetadata+"/instance/hostname", "Metadata-Flavor", "Google")
	if len(name) > maxGCPNameLength {
		name, _, _ = strings.Cut(name[:maxGCPNameLength], ".")
	}
	return name, err
}

func fetch(ctx context.Context, transport http.RoundTripper, method, url, header, value string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, metadataTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return "", err
	}
	request.Header.Set(header, value)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answered with status %d", url, response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxMetadataBytes))
	return strings.TrimSpace(string(body)), err
}

// restoreRoute does nothing off AWS, the one cloud whose metadata service the vSwitch cuts off.
func (h *host) restoreRoute(ctx context.Context, core *hostspec.Core) error {
	if core.NodeName != hostspec.FromAWSMetadata {
		return nil
	}
	return wrap("restoring the route to the metadata service", h.sys.RestoreMetadataRoute(ctx))
}
