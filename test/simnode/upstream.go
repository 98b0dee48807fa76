package simnode

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/winch-operator/winch/test/simhost"
)

const daemonName = "windows-instance-config-daemon"

// Upstream is what the Windows Machine Config Operator knew when it set a host up.
type Upstream struct {
	// Payload gives the bytes of an executable by its file name, such as kubelet.exe. It is not asked for the daemon.
	Payload func(name string) []byte
	// Platform is spelt as OpenShift spells it.
	Platform string
	// NodeName must be the lower-case computer name, except on AWS, GCP and vSphere.
	NodeName    string
	ServiceCIDR netip.Prefix
	// ClusterCA, KubeletCA and TrustedRoots are PEM.
	ClusterCA, KubeletCA, TrustedRoots []byte
	BootstrapToken, DaemonToken        string
}

var (
	upstreamDirectories = strings.Fields(`C:\Temp C:\k\cni\config C:\k\containerd\registries C:\k\etc\kubernetes\manifests
		C:\k\tls\certs C:\k\wicd-certs C:\var\log\kubelet C:\var\log\csi-proxy C:\var\log\kube-proxy C:\var\log\wicd
		C:\var\log\hybrid-overlay C:\var\log\containerd C:\var\log\windows_exporter`)
	upstreamExecutables = strings.Fields(`C:\k\kubelet.exe C:\k\kube-proxy.exe C:\k\kube-log-runner.exe C:\k\csi-proxy.exe
		C:\k\hybrid-overlay-node.exe C:\k\windows_exporter.exe C:\k\containerd\containerd.exe
		C:\k\containerd\containerd-shim-runhcs-v1.exe C:\k\cni\win-overlay.exe C:\k\cni\win-bridge.exe C:\k\cni\host-local.exe`)
	upstreamPlatformExecutables = map[string][]string{
		"AWS":   {`C:\k\ecr-credential-provider.exe`},
		"Azure": {`C:\k\azure-cloud-node-manager.exe`},
	}
)

// InstallUpstream leaves a host as upstream does, readable by all, and starts upstream's daemon, which goes on to
// join the node through real certificate requests. The host must already have the Containers feature.
func (n *Node) InstallUpstream(ctx context.Context, host *simhost.Host, u Upstream) error {
	p := host.Spawn(`C:\Windows\System32\WindowsPowerShell\v1.0\powershell.exe`)
	defer p.Kill()
	files, err := u.files(n.cluster.server)
	failures := []error{err}
	for _, directory := range upstreamDirectories {
		failures = append(failures, p.MkdirAll(directory))
	}
	for path, content := range files {
		failures = append(failures, p.WriteFile(path, content))
	}
	for block, rest := pem.Decode(u.TrustedRoots); block != nil; block, rest = pem.Decode(rest) {
		failures = append(failures, p.AddRoot(block.Bytes))
	}
	n.upstream.Store(&u)
	daemon := upstreamService(daemonName, "", `C:\k\`+daemonName+`.exe controller --windows-service --log-dir C:\var\log\wicd
		--kubeconfig C:\k\wicd-kubeconfig --cert-dir C:\k\wicd-certs --ca-bundle C:\k\ca-bundle.crt`)
	daemon.Automatic = true
	return errors.Join(append(failures, p.PutService(daemon), p.StartService(ctx, daemonName))...)
}

func (u *Upstream) files(server string) (map[string][]byte, error) {
	bootstrap, bootstrapErr := kubeconfig(server, u.ClusterCA, &clientcmdapi.AuthInfo{Token: u.BootstrapToken})
	daemon, daemonErr := kubeconfig(server, u.ClusterCA, &clientcmdapi.AuthInfo{Token: u.DaemonToken})
	certificate, key, exporterErr := selfSigned()
	dns := u.ServiceCIDR.Masked().Addr()
	for range 10 {
		dns = dns.Next()
	}
	files := map[string][]byte{
		`C:\k\` + daemonName + `.exe`:              simhost.Executable{Name: daemonName + ".exe"}.Bytes(),
		`C:\k\bootstrap-kubeconfig`:                bootstrap,
		`C:\k\wicd-kubeconfig`:                     daemon,
		`C:\k\wicd-certs\wicd-client-current.pem`:  slices.Concat(certificate, key),
		`C:\k\bootstrap-ca.crt`:                    u.ClusterCA,
		`C:\k\kubelet-ca.crt`:                      u.KubeletCA,
		`C:\k\ca-bundle.crt`:                       u.TrustedRoots,
		`C:\k\imported-certs.pem`:                  u.TrustedRoots,
		`C:\k\tls\certs\tls.crt`:                   certificate,
		`C:\k\tls\certs\tls.key`:                   key,
		`C:\k\tls\windows-exporter-webconfig.yaml`: []byte(upstreamWebConfig),
		`C:\k\containerd\containerd_conf.toml`:     []byte(upstreamContainerdConfig),
		`C:\k\kubelet.conf`:                        fmt.Appendf(nil, upstreamKubeletConfig, dns),
	}
	for _, script := range []string{"gcp-get-hostname.ps1", "windows-defender-exclusion.ps1", "hns.psm1", "network-conf.ps1"} {
		files[`C:\Temp\`+script] = []byte("# " + script + "\r\n")
	}
	for _, path := range slices.Concat(upstreamExecutables, upstreamPlatformExecutables[u.Platform]) {
		files[path] = u.Payload(strings.TrimPrefix(path, simhost.Dir(path)))
	}
	return files, errors.Join(bootstrapErr, daemonErr, exporterErr)
}

func selfSigned() (certificatePEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	certificate, err := certutil.NewSelfSignedCACert(certutil.Config{CommonName: "upstream"}, key)
	if err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}), keyPEM, err
}
