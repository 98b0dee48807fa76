package agent_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/test/simhost"
)

// A small node: a spec, its payload, and programs that do on the host what the real ones do.

const (
	kubeletExe    = `C:\k\kubelet.exe`
	containerdExe = `C:\k\containerd\containerd.exe`
	shimExe       = `C:\k\containerd\shim.exe`
	overlayExe    = `C:\k\overlay.exe`
	proxyExe      = `C:\k\kube-proxy.exe`
	exporterExe   = `C:\k\exporter.exe`

	kubeletConf   = `C:\k\kubelet.conf`
	bootstrapFile = `C:\k\bootstrap-kubeconfig`
	kubeconfig    = `C:\k\kubeconfig`
	clientCert    = `C:\var\lib\kubelet\pki\kubelet-client-current.pem`
	cniFile       = `C:\k\cni\config\cni.conf`
	proxyConf     = `C:\k\kube-proxy.conf`
	exporterCert  = `C:\k\tls\tls.crt`
	mirrorFile    = `C:\k\containerd\registries\quay.io\hosts.toml`
	leaseFile     = `C:\var\lib\cni\networks\pods\10.132.0.7`
	kubeletLog    = `C:\var\log\kubelet\kubelet.log`
	overlayLog    = `C:\var\log\kubelet\overlay.log`
	stateFile     = `C:\k\winch\state.json`
	stateCopy     = `C:\k\winch\state-copy.json`

	token = "bootstrap-token-value"
)

var (
	agentImage   = []byte("MZ the agent")
	nodeServices = []string{"containerd", "kubelet", "exporter", "overlay", "kube-proxy"}
)

func hashOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func sourceOf(hash string, data []byte) remote.Source {
	return remote.Source{SHA256: hash, Size: int64(len(data)), Open: func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(data)), nil
	}}
}

func archiveOf(header tar.Header, content []byte) []byte {
	var packed bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
	archive := tar.NewWriter(zipped)
	_ = archive.WriteHeader(&header)
	_, _ = archive.Write(content)
	_, _ = archive.Close(), zipped.Close()
	return packed.Bytes()
}

func program(path, variant string) []byte {
	return simhost.Executable{Name: path[len(simhost.Dir(path)):], Variant: variant}.Bytes()
}

// payloadFile makes a file of the spec, and keeps the bytes that travel for it. All but the shim travel packed.
func (r *rig) payloadFile(path string, content []byte) hostspec.File {
	blob, travels := &hostspec.Blob{SHA256: hashOf(content), Archive: path != shimExe}, content
	if blob.Archive {
		travels = archiveOf(tar.Header{Name: "program.exe", Size: int64(len(content))}, content)
	}
	blob.Size = int64(len(travels))
	r.blobs[blob.SHA256] = travels
	return hostspec.File{Path: path, Blob: blob}
}

func (r *rig) nodeSpec() hostspec.Spec {
	core := &hostspec.Core{
		NodeName:    hostspec.FromComputerName,
		Containers:  true,
		Needs:       hostspec.Requirements{APIServer: "api-int.cluster.test:6443"},
		Directories: []string{`C:\k`, `C:\k\cni\config`, `C:\k\containerd\registries`, `C:\var\log\kubelet`},
		Files: []hostspec.File{
			{Path: kubeletConf, Content: []byte("maxPods: 250\n")},
			{Path: cniFile, Template: true, Content: []byte("subnet ${POD_SUBNET} via ${MANAGEMENT_IP}\n")},
			{Path: proxyConf, Template: true, Content: []byte("${NODE_NAME} ${SOURCE_VIP}\n")},
		},
		Services: []hostspec.Service{
			{Name: "containerd", Command: []string{containerdExe}, Reads: []string{containerdExe}, Helpers: []string{shimExe}, Critical: true},
			{
				Name: "kubelet", Command: []string{kubeletExe, "--name=${NODE_NAME}", "--ip=${NODE_IP}"},
				DependsOn: []string{"containerd"}, Reads: []string{kubeletExe, kubeletConf, bootstrapFile}, Critical: true, Log: kubeletLog,
			},
			{Name: "exporter", Command: []string{exporterExe}, Reads: []string{exporterExe, exporterCert}, Needs: []string{exporterCert}},
			{
				Name: "overlay", Command: []string{overlayExe}, DependsOn: []string{"kubelet"},
				Reads: []string{overlayExe}, Critical: true, After: hostspec.CertificateGate, Log: overlayLog,
			},
			{
				Name: "kube-proxy", Command: []string{proxyExe}, DependsOn: []string{"overlay"},
				Reads: []string{proxyExe, proxyConf}, Critical: true, After: hostspec.PodNetworkGate,
			},
		},
		Kubeconfig:        kubeconfig,
		ClientCertificate: clientCert,
		PodNetwork: &hostspec.PodNetwork{
			Name: "pods", Base: "base", VIPEndpoint: "vip", Leases: `C:\var\lib\cni`, OverlayCertificates: `C:\k\cni\config`,
		},
		Ports:              []hostspec.Port{{Rule: "ContainerLogsPort", Number: 10250}},
		DefenderExclusions: []string{containerdExe},
	}
	for _, path := range []string{containerdExe, shimExe, kubeletExe, overlayExe, proxyExe, exporterExe} {
		core.Files = append(core.Files, r.payloadFile(path, program(path, "")))
	}
	return hostspec.Spec{Core: core, Live: hostspec.Live{
		Files: []hostspec.File{
			{Path: bootstrapFile, Content: []byte(token)},
			{Path: exporterCert, Content: []byte("first certificate")},
			{Path: mirrorFile, Content: []byte("first mirror")},
		},
		Keys: hostspec.Keys{Authorize: keyLine(r.signer)},
	}}
}

func certificatePEM(notAfter time.Time) []byte {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: notAfter}
	der, _ := x509.CreateCertificate(rand.Reader, template, template, public, private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func newRoot() []byte {
	block, _ := pem.Decode(certificatePEM(time.Now()))
	return block.Bytes
}

// kubelet asks for a certificate only as it starts, and only if it finds no kubeconfig.
func (r *rig) kubelet(p *simhost.Process) error {
	p.Started()
	if _, err := p.Stat(kubeconfig); err != nil {
		if err := p.Host().Await(p.Context(), r.approving.Load); err != nil {
			return err
		}
		err := errors.Join(p.MkdirAll(simhost.Dir(clientCert)),
			p.WriteFile(clientCert, certificatePEM(time.Now().Add(time.Hour))), p.WriteFile(kubeconfig, []byte("node identity")))
		if err != nil {
			return err
		}
	}
	<-p.Context().Done()
	return nil
}

// overlay makes each pod network with the next subnet.
func (r *rig) overlay(p *simhost.Process) error {
	p.Started()
	if _, err := p.CreateHNSNetwork("base", netip.MustParsePrefix("100.64.0.0/30"), true); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if _, err := p.HNSNetwork("pods"); err != nil {
		if err := r.makePodNetwork(p); err != nil {
			return err
		}
	}
	<-p.Context().Done()
	return nil
}

func (r *rig) makePodNetwork(p *simhost.Process) error {
	_, err := p.CreateHNSNetwork("pods", netip.MustParsePrefix(fmt.Sprintf("10.132.%d.0/24", r.networks.Add(1))), false)
	return err
}
