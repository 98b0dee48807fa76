package csr

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// reservedNames are the single labels that mean something other than a VM.
var reservedNames = []string{"kubernetes", "openshift", "localhost", "*"}

// cloudNames gives those of a Node's addresses that the API server says were written by the cloud's controller.
//
// A client chooses the name that the API server records for it, so a kubelet in the wrong hands could pose as that
// controller. An address therefore also needs a form that a cloud gives to one VM, and that no service goes by.
func cloudNames(node *corev1.Node) (names []string) {
	if node.Spec.ProviderID == "" {
		return nil
	}
	for _, address := range node.Status.Addresses {
		if name := strings.ToLower(address.Address); writtenByCloud(node, address.Type) && namesOneVM(node, name) {
			names = append(names, name)
		}
	}
	return names
}

func writtenByCloud(node *corev1.Node, kind corev1.NodeAddressType) bool {
	for _, entry := range node.ManagedFields {
		// On Azure, the second does this part of the work.
		isCloud := strings.Contains(entry.Manager, "cloud-controller-manager") || strings.Contains(entry.Manager, "cloud-node-manager")
		var fields struct {
			Status struct {
				Addresses map[string]map[string]struct{} `json:"f:addresses"`
			} `json:"f:status"`
		}
		if !isCloud || entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		owned, listed := fields.Status.Addresses[fmt.Sprintf(`k:{"type":%q}`, kind)]
		// Several addresses of one type are owned as a whole, with no fields.
		if _, ownsValue := owned["f:address"]; ownsValue || listed && len(owned) == 0 {
			return true
		}
	}
	return false
}

// namesOneVM admits a VM's address, its bare name (Nutanix), the Node's name in another domain (GCP), and a name that
// spells one of its addresses (AWS).
func namesOneVM(node *corev1.Node, name string) bool {
	if address, err := netip.ParseAddr(name); err == nil {
		return address.IsGlobalUnicast()
	}
	label, _, qualified := strings.Cut(name, ".")
	if !qualified {
		return !slices.Contains(reservedNames, name)
	}
	return sameHost(name, node.Name) || slices.ContainsFunc(node.Status.Addresses, func(other corev1.NodeAddress) bool {
		address, err := netip.ParseAddr(other.Address)
		return err == nil && strings.HasSuffix(label, "-"+strings.ReplaceAll(address.String(), ".", "-"))
	})
}
