// Package render turns a snapshot of the cluster and the payload into the spec of a host.
// It is pure: the same input gives the same bytes.
package render

import (
	"fmt"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/spec/payload"
	"github.com/winch-operator/winch/internal/spec/snapshot"
)

// Core gives the core that hosts with these settings share.
func Core(cluster snapshot.Settings, programs *payload.Payload, options Options) (*hostspec.Core, error) {
	release, err := version.ParseMajorMinor(programs.KubeletVersion())
	if err != nil {
		return nil, fmt.Errorf("reading the kubelet's version: %w", err)
	}
	b := builder{cluster: cluster, options: options, minor: release.Minor()}
	b.core = hostspec.Core{NodeName: nameSource(cluster.Platform), Containers: true}

	// Each service comes after those that it depends on.
	b.addContainerd()
	b.addKubelet()
	b.addHybridOverlay()
	b.addCNI()
	b.addKubeProxy()
	b.addExporter()
	b.addCSIProxy()
	if cluster.Platform == configv1.AzurePlatformType {
		b.addAzureNodeManager()
	}

	for _, program := range b.programs {
		blob, err := programs.Blob(program)
		if err != nil {
			return nil, err
		}
		b.core.Files = append(b.core.Files, hostspec.File{Path: programPath(program), Blob: &blob})
	}
	return &b.core, nil
}

func nameSource(platform configv1.PlatformType) hostspec.NameSource {
	switch platform {
	case configv1.AWSPlatformType:
		return hostspec.FromAWSMetadata
	case configv1.GCPPlatformType:
		return hostspec.FromGCPMetadata
	case configv1.VSpherePlatformType:
		return hostspec.FromFQDN
	default:
		return hostspec.FromComputerName
	}
}
