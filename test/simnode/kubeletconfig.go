package simnode

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	kubeletv1 "k8s.io/kubelet/config/v1"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"
	"k8s.io/utils/ptr"

	"github.com/winch-operator/winch/test/simhost"
)

var kubeletFlags = grammar{
	required:         "config kubeconfig",
	requiredSwitches: "windows-service",
	optional: "bootstrap-kubeconfig cert-dir node-labels node-ip hostname-override cloud-provider cloud-config v " +
		"windows-priorityclass image-credential-provider-bin-dir image-credential-provider-config",
}

var priorityClasses = strings.Fields(`IDLE_PRIORITY_CLASS BELOW_NORMAL_PRIORITY_CLASS NORMAL_PRIORITY_CLASS
	ABOVE_NORMAL_PRIORITY_CLASS HIGH_PRIORITY_CLASS REALTIME_PRIORITY_CLASS`)

// kubeletSettings is what a kubelet makes of its flags, its configuration and its host.
type kubeletSettings struct {
	config                          kubeletv1beta1.KubeletConfiguration
	kubeconfig, bootstrapKubeconfig string
	certificates                    string
	name, build                     string
	address, clusterDNS             netip.Addr
	labels                          labels.Set
	externalCloud                   bool
	pipe                            string
}

func readKubeletSettings(p *simhost.Process) (*kubeletSettings, error) {
	flags, err := kubeletFlags.parse(p.Args)
	if err != nil {
		return nil, err
	}
	facts, err := p.Facts()
	if err != nil {
		return nil, err
	}
	config, err := readYAML[kubeletv1beta1.KubeletConfiguration](p, flags.get("config"))
	if err != nil {
		return nil, err
	}
	s := &kubeletSettings{
		config:              config,
		kubeconfig:          flags.get("kubeconfig"),
		bootstrapKubeconfig: flags.get("bootstrap-kubeconfig"),
		certificates:        cmp.Or(flags.get("cert-dir"), `C:\var\lib\kubelet\pki`),
		name:                strings.ToLower(cmp.Or(strings.TrimSpace(flags.get("hostname-override")), facts.ComputerName)),
		build:               fmt.Sprintf("10.0.%d", facts.Build),
		externalCloud:       flags.get("cloud-provider") == "external",
		pipe:                strings.ReplaceAll(strings.TrimPrefix(config.ContainerRuntimeEndpoint, "npipe:"), "/", `\`),
	}
	// Both npipe://./pipe/x and npipe:////./pipe/x name \\.\pipe\x.
	s.pipe = `\\` + strings.TrimLeft(s.pipe, `\`)
	var addressErr, labelsErr error
	s.address, addressErr = netip.ParseAddr(cmp.Or(flags.get("node-ip"), facts.DefaultAddress.String()))
	s.labels, labelsErr = labels.ConvertSelectorToLabelsMap(flags.get("node-labels"))
	if len(config.ClusterDNS) > 0 {
		s.clusterDNS, _ = netip.ParseAddr(config.ClusterDNS[0])
	}
	priority := cmp.Or(flags.get("windows-priorityclass"), "NORMAL_PRIORITY_CLASS")
	var cloudConfigErr error
	if path := flags.get("cloud-config"); path != "" {
		_, cloudConfigErr = p.Stat(path)
	}
	return s, errors.Join(addressErr, labelsErr, cloudConfigErr,
		need(slices.Contains(facts.Addresses, s.address), "node IP %s is not one of the host's", s.address),
		need(len(validation.IsDNS1123Subdomain(s.name)) == 0, "%q is not a valid node name", s.name),
		need(s.externalCloud || flags.get("cloud-provider") == "", "the only cloud provider left is external"),
		need(slices.Contains(priorityClasses, priority), "unknown priority class %s", priority),
		need(s.clusterDNS.IsValid(), "clusterDNS holds no address"),
		checkKubeletConfig(&config),
		checkCABundle(p, config.Authentication.X509.ClientCAFile),
		checkCredentialProviders(p, flags.get("image-credential-provider-config"), flags.get("image-credential-provider-bin-dir")),
	)
}

// checkKubeletConfig refuses the defaults that only suit Linux.
func checkKubeletConfig(c *kubeletv1beta1.KubeletConfiguration) error {
	return errors.Join(
		need(c.Kind == "KubeletConfiguration" && c.APIVersion == "kubelet.config.k8s.io/v1beta1", "the file is no KubeletConfiguration"),
		need(!ptr.Deref(c.CgroupsPerQOS, true), "cgroupsPerQOS is not supported on Windows"),
		need(slices.Equal(c.EnforceNodeAllocatable, []string{"none"}), "enforceNodeAllocatable is not supported on Windows"),
		need(ptr.Deref(c.ResolverConfig, "/etc/resolv.conf") == "", "resolvConf must be present and empty"),
		need(c.RotateCertificates && c.ServerTLSBootstrap, "the certificates would not come from the cluster"),
	)
}

func checkCredentialProviders(p *simhost.Process, path, binaries string) error {
	if path == "" {
		return nil
	}
	config, err := readYAML[kubeletv1.CredentialProviderConfig](p, path)
	faults := []error{err, need(len(config.Providers) > 0, "%s lists no provider", path)}
	for _, provider := range config.Providers {
		faults = append(faults, p.CanRun(join(binaries, provider.Name), provider.Name))
	}
	return cmp.Or(faults...)
}
