package render

import (
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/spec/payload"
)

// cniConfig is what the win-overlay plugin reads.
type cniConfig struct {
	CNIVersion string `json:"cniVersion"`
	// 0.1.0 had these two the other way round. So an upgrade writes the file again, and containerd, which never loaded it, does.
	Type string `json:"type"`
	Name string `json:"name"`
	// APIVersion is that of the Host Networking Service. containerd needs the second.
	APIVersion   int             `json:"apiVersion"`
	Capabilities cniCapabilities `json:"capabilities"`
	IPAM         cniIPAM         `json:"ipam"`
	Policies     []cniPolicy     `json:"policies"`
}

type cniCapabilities struct {
	PortMappings bool `json:"portMappings"`
	DNS          bool `json:"dns"`
}

type cniIPAM struct {
	Type   string `json:"type"`
	Subnet string `json:"subnet"`
}

type cniPolicy struct {
	Name  string         `json:"name"`
	Value endpointPolicy `json:"value"`
}

type endpointPolicy struct {
	Type     string         `json:"type"`
	Settings policySettings `json:"settings"`
}

type policySettings struct {
	*routeSettings
	ProviderAddress string `json:"providerAddress,omitempty"`
}

type routeSettings struct {
	ExceptionList     []string `json:"exceptionList"`
	DestinationPrefix string   `json:"destinationPrefix"`
	NeedEncap         bool     `json:"needEncap"`
}

func (b *builder) addCNI() {
	b.program(payload.WinOverlay)
	b.program(payload.WinBridge)
	b.program(payload.HostLocal)

	policy := func(kind string, settings policySettings) cniPolicy {
		return cniPolicy{Name: "EndpointPolicy", Value: endpointPolicy{Type: kind, Settings: settings}}
	}
	services := b.cluster.ServiceCIDR.String()
	b.template(cniConfigPath, indentedJSON(cniConfig{
		CNIVersion:   "0.2.0",
		Name:         podNetwork,
		Type:         "win-overlay",
		APIVersion:   2,
		Capabilities: cniCapabilities{PortMappings: true, DNS: true},
		IPAM:         cniIPAM{Type: "host-local", Subnet: hostspec.PodSubnet},
		Policies: []cniPolicy{
			policy("OutBoundNAT", policySettings{routeSettings: &routeSettings{ExceptionList: []string{services}}}),
			policy("SDNRoute", policySettings{routeSettings: &routeSettings{ExceptionList: []string{}, DestinationPrefix: services, NeedEncap: true}}),
			policy("ProviderAddress", policySettings{ProviderAddress: hostspec.ManagementIP}),
		},
	}))
}
