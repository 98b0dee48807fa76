package payload

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// CheckSkew refuses a kubelet of a later minor version than the API server's, which Kubernetes does not support.
func CheckSkew(kubeletVersion, serverVersion string) error {
	kubelet, err := version.ParseMajorMinor(kubeletVersion)
	if err != nil {
		return fmt.Errorf("reading the kubelet's version: %w", err)
	}
	server, err := version.ParseMajorMinor(serverVersion)
	if err != nil {
		return fmt.Errorf("reading the API server's version: %w", err)
	}
	if kubelet.GreaterThan(server) {
		return fmt.Errorf("the payload's kubelet %s is newer than the API server %s; "+
			"upgrade the cluster first, or use the payload image of the cluster's release", kubeletVersion, serverVersion)
	}
	return nil
}
