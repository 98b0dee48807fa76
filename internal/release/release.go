// Package release holds the table of OpenShift releases. The overlays, the OLM channels, the manual and doctor follow it.
package release

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// PayloadRepository holds the node's programs for every release.
const PayloadRepository = "registry.redhat.io/openshift4-wincw/windows-machine-config-rhel9-operator"

// Release is a minor release of OpenShift, with its payload image.
type Release struct {
	// Kubernetes is the minor version: 34 for 1.34.
	Kubernetes uint
	// Digest is empty for an image that is not known to be final.
	Tag, Digest string
}

// All lists the supported releases, oldest first. The digests are those in upstream's own catalog.
var All = []Release{
	{30, "v10.17.1", "sha256:ba892f84e923e83a32d5f66dd6f61ff5a6b51cdeba1ef3ae2b250d822b1b0482"},
	{31, "v10.18.2", "sha256:68a9802c4a3c0b20b3520977d622b3f9a14fa437ec57f7abe87204eb0e743a4e"},
	{32, "v10.19.2", "sha256:9c875df759e9ea507c2e85f9806d28c80278cf3d7f8535231135b02dc67c85a0"},
	{33, "v10.20.1", "sha256:9f7930343361c123d0851af63c5474919c7e37a1e633f72ec5e2ccd28e4976c8"},
	{34, "v10.21.1", "sha256:057432b4ec5d874c7283c1a9a7df68e2a4acc9642fa3e286fde70d8962992832"},
	{35, "v10.22.1", "sha256:3aacd9560f3408becf4b3618590a620d72aff0313a5efb23542552a6fd59500f"},
	{36, "v11.0.0", ""},
}

// Of gives the release that has a version of Kubernetes, such as v1.34.3.
func Of(kubernetesVersion string) (Release, bool) {
	if parsed, err := version.ParseGeneric(kubernetesVersion); err == nil {
		for _, r := range All {
			if r.Kubernetes == parsed.Minor() {
				return r, true
			}
		}
	}
	return Release{}, false
}

// Name is OpenShift's, such as 4.21.
func (r Release) Name() string { return name(r.Kubernetes) }

// Image is the payload's full reference.
func (r Release) Image() string {
	if r.Digest == "" {
		return PayloadRepository + ":" + r.Tag
	}
	return PayloadRepository + ":" + r.Tag + "@" + r.Digest
}

// Overlay is the folder that installs Winch with this payload.
func (r Release) Overlay() string { return "manifests/releases/" + r.Name() }

// Channel is the OLM channel that does.
func (r Release) Channel() string { return "stable-" + r.Name() }

// Last names the newest OpenShift that takes this payload's kubelet: the next even release, which has an odd Kubernetes.
func (r Release) Last() string { return name(r.Kubernetes + 1 + r.Kubernetes%2) }

func name(kubernetes uint) string {
	const firstOf4, firstOf5 = 13, 36
	if kubernetes >= firstOf5 {
		return fmt.Sprint("5.", kubernetes-firstOf5)
	}
	return fmt.Sprint("4.", kubernetes-firstOf4)
}
