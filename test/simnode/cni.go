package simnode

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"path"
	"slices"

	"github.com/winch-operator/winch/test/simhost"
)

type cniConfig struct {
	CNIVersion string `json:"cniVersion"`
	APIVersion int    `json:"apiVersion"`
	Name       string `json:"name"`
	Type       string `json:"type"`
	IPAM       struct {
		Type   string       `json:"type"`
		Subnet netip.Prefix `json:"subnet"`
	} `json:"ipam"`
	Policies []struct {
		Name  string `json:"name"`
		Value struct {
			Type     string      `json:"type"`
			Settings cniSettings `json:"settings"`
		} `json:"value"`
	} `json:"policies"`
}

type cniSettings struct {
	ExceptionList     []string `json:"exceptionList"`
	DestinationPrefix string   `json:"destinationPrefix"`
	NeedEncap         bool     `json:"needEncap"`
	ProviderAddress   string   `json:"providerAddress"`
}

func (c *cniConfig) policy(kind string) cniSettings {
	for _, policy := range c.Policies {
		if policy.Name == "EndpointPolicy" && policy.Value.Type == kind {
			return policy.Value.Settings
		}
	}
	return cniSettings{}
}

// checkNetwork says why, if at all, a new pod would get no address or could not reach the cluster's DNS service.
func (c *containerd) checkNetwork(p *simhost.Process, clusterDNS netip.Addr) error {
	entries, _ := p.ReadDir(c.cniConfigs)
	first := slices.IndexFunc(entries, func(entry fs.DirEntry) bool {
		return slices.Contains([]string{".conf", ".conflist", ".json"}, path.Ext(entry.Name()))
	})
	if first < 0 {
		return errors.New("cni plugin not initialized")
	}
	var config cniConfig
	text, err := p.ReadFile(join(c.cniConfigs, entries[first].Name()))
	if err := cmp.Or(err, json.Unmarshal(text, &config)); err != nil {
		return fmt.Errorf("invalid cni config: %w", err)
	}
	network, _, err := liveNetwork(p, config.Name)
	if err != nil {
		return err
	}
	coversDNS := func(cidr string) bool {
		prefix, err := netip.ParsePrefix(cidr)
		return err == nil && prefix.Contains(clusterDNS)
	}
	route := config.policy("SDNRoute")
	return cmp.Or(
		need(config.CNIVersion != "" && config.APIVersion == 2, "the cni config needs a cniVersion, and apiVersion 2"),
		need(config.Name == podNetwork, "network %s is not the overlay's", config.Name),
		p.CanRun(join(c.cniPlugins, config.Type+".exe"), "win-overlay.exe"),
		p.CanRun(join(c.cniPlugins, config.IPAM.Type+".exe"), "host-local.exe"),
		need(config.IPAM.Subnet == network.Subnet, "the cni subnet %s is not the network's, %s", config.IPAM.Subnet, network.Subnet),
		need(config.policy("ProviderAddress").ProviderAddress == network.ManagementIP.String(),
			"the provider address is not %s", network.ManagementIP),
		need(slices.ContainsFunc(config.policy("OutBoundNAT").ExceptionList, coversDNS), "traffic to %s is translated", clusterDNS),
		need(route.NeedEncap && coversDNS(route.DestinationPrefix), "traffic to %s has no encapsulated route", clusterDNS),
	)
}
