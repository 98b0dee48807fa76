// Package openshift describes the simulated cluster and holds the objects that OpenShift's installer would have made.
package openshift

import (
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
)

// Names that the simulation spells for itself, so that a wrong constant in the product is caught.
const (
	InfrastructureName  = "demo-x7k2p"
	OperatorNamespace   = "openshift-windows-machine-config-operator"
	MachineAPINamespace = "openshift-machine-api"
	// BootstrapNamespace holds BootstrapAccount, whose token every new kubelet starts with, in BootstrapSecret.
	BootstrapNamespace = "openshift-machine-config-operator"
	BootstrapAccount   = "node-bootstrapper"
	BootstrapSecret    = "node-bootstrapper-token"
	// PodNetwork is the hybrid cluster network, of which each Windows Node gets a /24.
	PodNetwork = "10.192.0.0/10"
	// LinuxWorkers is how many Linux Nodes there are besides the one master.
	LinuxWorkers = 2
	gcpProject   = "demo-project"
)

// Platforms are those that can be simulated.
var Platforms = []configv1.PlatformType{
	configv1.AWSPlatformType, configv1.AzurePlatformType, configv1.GCPPlatformType,
	configv1.VSpherePlatformType, configv1.NutanixPlatformType, configv1.NonePlatformType,
}

// ParsePlatform takes a platform's name in any case.
func ParsePlatform(name string) (configv1.PlatformType, error) {
	for _, platform := range Platforms {
		if strings.EqualFold(strings.TrimSpace(name), string(platform)) {
			return platform, nil
		}
	}
	return "", fmt.Errorf("platform %q is not one of %v", name, Platforms)
}

// DefaultRegion is empty on platforms that have no regions.
func DefaultRegion(platform configv1.PlatformType) string {
	return map[configv1.PlatformType]string{
		configv1.AWSPlatformType: "us-east-2", configv1.AzurePlatformType: "centralus", configv1.GCPPlatformType: "us-central1",
	}[platform]
}

// Cluster is what sets one simulated cluster apart from another.
type Cluster struct {
	Platform    configv1.PlatformType
	Region      string
	ServiceCIDR string
	APIServer   string
	// Version is that of Kubernetes.
	Version string
	// CA is the PEM of the authority behind the API server and its clients.
	CA []byte
}

// Zone is the one in which the cluster's own Machines run.
func (c Cluster) Zone() string {
	switch c.Platform {
	case configv1.AWSPlatformType:
		return c.Region + "a"
	case configv1.AzurePlatformType:
		return "1"
	case configv1.GCPPlatformType:
		return c.Region + "-" + gcpZoneSuffixes(c.Region)[0]
	default:
		return ""
	}
}

// GCPZoneExists says whether the simulated Compute Engine offers a zone.
func GCPZoneExists(region, zone string) bool {
	suffix, inRegion := strings.CutPrefix(zone, region+"-")
	return inRegion && slices.Contains(gcpZoneSuffixes(region), suffix)
}

func gcpZoneSuffixes(region string) []string {
	switch region {
	case "us-central1":
		return []string{"a", "b", "c", "f", "ai1a"}
	case "us-east1", "europe-west1":
		return []string{"b", "c", "d"}
	default:
		return []string{"a", "b", "c"}
	}
}
