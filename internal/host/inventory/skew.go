package inventory

import "k8s.io/apimachinery/pkg/util/version"

// MinorsBehind counts the minor versions by which the payload's kubelet trails the API server. It is negative for
// a newer kubelet, and unknown for a payload that does not tell its version.
func (i Inventory) MinorsBehind(serverVersion string) (minors int, known bool) {
	return MinorsBetween(i.Fleet.KubeletVersion, serverVersion)
}

// MinorsBetween is MinorsBehind for any kubelet.
func MinorsBetween(kubeletVersion, serverVersion string) (minors int, known bool) {
	kubelet, kubeletErr := version.ParseGeneric(kubeletVersion)
	server, serverErr := version.ParseGeneric(serverVersion)
	if kubeletErr != nil || serverErr != nil {
		return 0, false
	}
	return int(server.Minor()) - int(kubelet.Minor()), true
}

// BlocksUpgrade reports whether OpenShift refuses its next minor upgrade while a Node has this kubelet. An even release
// allows kubelets two minor versions behind and an odd one allows one, and the upgrade must not go past that.
func BlocksUpgrade(kubeletVersion, serverVersion string) bool {
	minors, known := MinorsBetween(kubeletVersion, serverVersion)
	// OpenShift 4.N has Kubernetes 1.(N+13).
	evenRelease := known && version.MustParseGeneric(serverVersion).Minor()%2 == 1
	return minors > 1 || minors == 1 && evenRelease
}
