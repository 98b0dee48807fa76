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
