package simnode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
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

// loadCNI is containerd's watcher. It reads the first file by name, and not for a file that is only created.
func (c *containerd) loadCNI(op simhost.FileOp, files map[string][]byte) {
	if op == simhost.Created {
		return
	}
	var loaded *cniConfig
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if slices.Contains([]string{".conf", ".conflist", ".json"}, path.Ext(name)) {
			if json.Unmarshal(files[name], &loaded) != nil || loaded == nil || loaded.Type == "" {
				loaded = nil
			}
			break
		}
	}
	c.cni.Store(loaded)
}

// checkNetwork says why, if at all, a new pod would get no address or could not reach the cluster's DNS service.
func (c *containerd) checkNetwork(config *cniConfig, clusterDNS netip.Addr) error {
	p := c.process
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
		c.runPlugin(config.Type, "win-overlay.exe"),
		c.runPlugin(config.IPAM.Type, "host-local.exe"),
		need(config.IPAM.Subnet == network.Subnet, "the cni subnet %s is not the network's, %s", config.IPAM.Subnet, network.Subnet),
		need(config.policy("ProviderAddress").ProviderAddress == network.ManagementIP.String(),
			"the provider address is not %s", network.ManagementIP),
		need(slices.ContainsFunc(config.policy("OutBoundNAT").ExceptionList, coversDNS), "traffic to %s is translated", clusterDNS),
		need(route.NeedEncap && coversDNS(route.DestinationPrefix), "traffic to %s has no encapsulated route", clusterDNS),
	)
}

func (c *containerd) runPlugin(name, program string) error {
	file := join(c.cniPlugins, name+".exe")
	if _, err := c.process.Stat(file); err != nil {
		return fmt.Errorf("failed to find plugin %q in path [%s]", name, c.cniPlugins)
	}
	return need(c.process.CanRun(file, program) == nil, "netplugin failed with no error message: exit status 1")
}
