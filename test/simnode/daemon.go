package simnode

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/test/simhost"
)

const daemonPeriod = 2 * time.Minute

// runDaemon is upstream's. For as long as it is left running, it puts upstream's services back.
func (n *Node) runDaemon(p *simhost.Process) error {
	u := n.upstream.Load()
	if u == nil {
		return errors.New("upstream has no services for this host")
	}
	p.Started()
	for ctx := p.Context(); ; {
		if err := persist(ctx, func() error { return n.daemonPass(ctx, p, u) }); err != nil {
			return err
		}
		select {
		case <-time.After(daemonPeriod):
		case <-ctx.Done():
			return nil
		}
	}
}

func (n *Node) daemonPass(ctx context.Context, p *simhost.Process, u *Upstream) error {
	facts, err := p.Facts()
	if err != nil {
		return err
	}
	services := u.services(n.cluster.server, facts.DefaultAddress)
	for i, want := range services {
		if err := n.prepare(ctx, p, u, want.Name); err != nil {
			return err
		}
		if have, err := p.Service(want.Name); err != nil || !reflect.DeepEqual(have.ServiceConfig, want) {
			for _, later := range slices.Backward(services[i:]) {
				// One that does not exist yet needs no stopping.
				_ = p.StopService(ctx, later.Name)
			}
			if err := errors.Join(ctx.Err(), p.PutService(want)); err != nil {
				return err
			}
		}
		if err := p.StartService(ctx, want.Name); err != nil {
			return err
		}
	}
	return nil
}

// prepare does what must come before a service.
func (n *Node) prepare(ctx context.Context, p *simhost.Process, u *Upstream, service string) error {
	switch service {
	case "hybrid-overlay-node":
		return n.cluster.await(ctx, nodeTopic(u.NodeName), func() bool { return cached[corev1.Node](n.cluster.nodes, u.NodeName) != nil })
	case "kube-proxy":
		return u.configureNetwork(ctx, p)
	}
	return ctx.Err()
}

func (u *Upstream) configureNetwork(ctx context.Context, p *simhost.Process) error {
	var network agent.HNSNetwork
	if err := p.Host().Await(ctx, func() bool {
		var err error
		network, _, err = liveNetwork(p, podNetwork)
		return err == nil
	}); err != nil {
		return err
	}
	vip, err := p.HostEndpoint(network, "VIPEndpoint")
	if err != nil {
		return err
	}
	update := func(path string, want []byte) error {
		if have, _ := p.ReadFile(path); bytes.Equal(have, want) {
			return nil
		}
		return p.WriteFile(path, want)
	}
	return errors.Join(
		update(`C:\k\cni\config\cni.conf`, fmt.Appendf(nil, upstreamCNIConfig, network.Subnet, u.ServiceCIDR, network.ManagementIP)),
		update(`C:\k\kube-proxy.conf`, fmt.Appendf(nil, upstreamKubeProxyConfig, u.NodeName, network.Subnet, vip)))
}

// services are in the order in which the daemon starts them.
func (u *Upstream) services(server string, address netip.Addr) []agent.ServiceConfig {
	kubelet := `C:\k\kube-log-runner.exe -log-file=C:\var\log\kubelet\kubelet.log C:\k\kubelet.exe --config=C:\k\kubelet.conf
		--bootstrap-kubeconfig=C:\k\bootstrap-kubeconfig --kubeconfig=C:\k\kubeconfig --cert-dir=c:\var\lib\kubelet\pki\
		--windows-service --node-labels=node.openshift.io/os_id=Windows --v=2 --node-ip=` + address.String()
	if slices.Contains([]string{"AWS", "GCP", "VSphere"}, u.Platform) {
		kubelet += " --hostname-override=" + u.NodeName
	}
	if u.Platform != "None" {
		kubelet += " --cloud-provider=external"
	}
	services := []agent.ServiceConfig{
		upstreamService("containerd", "", `C:\k\containerd\containerd.exe --config C:\k\containerd\containerd_conf.toml
			--log-file C:\var\log\containerd\containerd.log --run-service --log-level info`),
		upstreamService("kubelet", "containerd", kubelet),
		upstreamService("windows_exporter", "", `C:\k\windows_exporter.exe --collectors.enabled cpu,logical_disk,net,os
			--web.config.file C:\k\tls\windows-exporter-webconfig.yaml --log.file C:\var\log\windows_exporter\windows_exporter.log`),
		upstreamService("csi-proxy", "", `C:\k\csi-proxy.exe -log_file=C:\var\log\csi-proxy\csi-proxy.log -logtostderr=false -windows-service`),
		upstreamService("hybrid-overlay-node", "kubelet", `C:\k\hybrid-overlay-node.exe --node `+u.NodeName+`
			--bootstrap-kubeconfig=C:\k\kubeconfig --cert-dir=C:\k\cni\config --cert-duration=24h --windows-service
			--logfile C:\var\log\hybrid-overlay\hybrid-overlay.log --k8s-cacert C:\k\bootstrap-ca.crt --k8s-apiserver=`+server),
		upstreamService("kube-proxy", "hybrid-overlay-node", `C:\k\kube-log-runner.exe -log-file=C:\var\log\kube-proxy\kube-proxy.log
			C:\k\kube-proxy.exe --config C:\k\kube-proxy.conf --windows-service`),
	}
	if u.Platform == "Azure" {
		services = append(services, upstreamService("cloud-node-manager", "", `C:\k\azure-cloud-node-manager.exe --windows-service
			--wait-routes=false --kubeconfig=C:\k\wicd-kubeconfig --node-name=`+u.NodeName))
	}
	return services
}

func upstreamService(name, dependency, command string) agent.ServiceConfig {
	config := agent.ServiceConfig{Name: name, Description: "OpenShift managed " + name, Command: strings.Fields(command)}
	if dependency != "" {
		config.DependsOn = []string{dependency}
	}
	return config
}
