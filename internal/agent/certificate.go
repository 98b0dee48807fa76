package agent

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

const maxPEMBytes = 8 << 20

// certificatesIn gives the DER of each certificate in a PEM file, and none if the file cannot be read.
func (d disk) certificatesIn(path string) (certificates [][]byte) {
	data, _ := d.read(path, maxPEMBytes)
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, block.Bytes)
		}
	}
	return certificates
}

func (d disk) validAt(path string, now time.Time) bool {
	certificates := d.certificatesIn(path)
	if len(certificates) == 0 {
		return false
	}
	certificate, err := x509.ParseCertificate(certificates[0])
	return err == nil && now.Before(certificate.NotAfter)
}

func (h *host) hasCertificate(core *hostspec.Core) bool {
	return core.ClientCertificate == "" || h.validAt(core.ClientCertificate, h.facts.Now)
}

// isAdmitted says that the kubelet has the identity which the services after it borrow.
func (h *host) isAdmitted(core *hostspec.Core) bool {
	return h.hasCertificate(core) && (core.Kubeconfig == "" || h.exists(core.Kubeconfig))
}

// lostCertificate says that the kubelet must restart to ask for a new one. Only a request acts on it:
// the kubelet may be serving from the copy in its memory, and without the operator nobody would approve another.
func (h *host) lostCertificate() bool {
	return h.state.Core != nil && !h.upstream && h.state.Certified && !h.isAdmitted(h.state.Core)
}

func (p *pass) watchCertificate(kubeletRuns bool) {
	switch {
	case !kubeletRuns:
	case p.dry:
		p.needsCertificate = !p.hasCertificate(p.core)
	case !p.state.Certified && p.isAdmitted(p.core):
		p.state.Certified, p.unsaved = true, true
	}
}

// dropStaleCredentials has a kubelet that is about to start go back to its bootstrap identity.
func (p *pass) dropStaleCredentials() error {
	p.state.Certified, p.unsaved = p.isAdmitted(p.core), true
	if p.hasCertificate(p.core) {
		return nil
	}
	return errors.Join(p.removeNamed(p.core.Kubeconfig), p.removeNamed(p.core.ClientCertificate))
}

// removeNamed deletes a path that a spec may leave out.
func (d disk) removeNamed(path string) error {
	if path == "" {
		return nil
	}
	return d.removeTree(path)
}
