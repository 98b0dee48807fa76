package openshift

import (
	"fmt"
	"net/netip"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
)

// Instance is a virtual machine as its cloud knows it.
type Instance struct {
	Address netip.Addr
	// ComputerName is what Windows calls itself at first boot, and NodeName what the cluster expects its kubelet to be called.
	ComputerName, NodeName string
	ProviderID, Zone       string
	// User is the administrator's account.
	User string
}

// NewInstance names a Machine's instance the way its platform does.
func (c Cluster) NewInstance(machine, zone string, address netip.Addr) Instance {
	id := fmt.Sprintf("%08x", address.AsSlice())
	uuid := "42000000-0000-4000-8000-0000" + id
	i := Instance{Address: address, ComputerName: machine, NodeName: machine, Zone: zone, User: "Administrator"}
	switch c.Platform {
	case configv1.AWSPlatformType:
		i.ComputerName = "EC2AMAZ-" + strings.ToUpper(id[1:])
		i.NodeName = fmt.Sprintf("ip-%s.%s.compute.internal", strings.ReplaceAll(address.String(), ".", "-"), c.Region)
		i.ProviderID = fmt.Sprintf("aws:///%s/i-0a1b2c3d4%s", zone, id)
	case configv1.AzurePlatformType:
		i.User = "capi"
		i.ProviderID = fmt.Sprintf("azure:///subscriptions/%s/resourceGroups/%s-rg/providers/Microsoft.Compute/virtualMachines/%s",
			"00000000-0000-4000-8000-000000000000", InfrastructureName, machine)
	case configv1.GCPPlatformType:
		if long := machine + ".c." + gcpProject + ".internal"; len(long) <= 63 {
			i.NodeName = long
		}
		i.ProviderID = fmt.Sprintf("gce://%s/%s/%s", gcpProject, zone, machine)
	case configv1.VSpherePlatformType:
		i.ComputerName = "WIN-" + strings.ToUpper(id)
		i.ProviderID = "vsphere://" + uuid
	case configv1.NutanixPlatformType:
		i.ComputerName = "WIN-" + strings.ToUpper(id)
		i.ProviderID = "nutanix://" + uuid
	}
	return i
}
