// Package certs gives the webhook server its certificate, and holds listeners to the cluster's TLS profile.
//
// By default the replicas share a CA in a Secret, publish it in the webhook configuration, and each sign a serving
// certificate of their own. Given a directory, they serve what another tool, such as cert-manager, keeps there.
//
// Call New before making the manager, which needs Server; then Setup, and add Ready as a readiness check.
package certs

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// A vector without labels is absent until set, where a plain gauge would claim that the certificate expired in 1970.
var expiry = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
	Name: "winch_certificate_expiry_timestamp_seconds",
	Help: "When the certificate that the webhooks are served with expires.",
}, nil)

// Options say where to serve, and with what.
type Options struct {
	// Namespace is the operator's.
	Namespace string
	// BindAddress is host:port.
	BindAddress string
	// CertDir, if set, holds tls.crt and tls.key, and Winch keeps no CA.
	CertDir string
}

// Serving is the webhook server with its certificate.
type Serving struct {
	options Options
	server  webhook.Server
	current atomic.Pointer[tls.Certificate]
}

// New prepares the server. It has no certificate until the manager given to Setup runs.
func New(options Options, adjust ...func(*tls.Config)) (*Serving, error) {
	host, portText, err := net.SplitHostPort(options.BindAddress)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil || port == 0 {
		return nil, fmt.Errorf("the webhook's address %q is not host:port, such as :9443", options.BindAddress)
	}
	s := &Serving{options: options}
	s.server = webhook.NewServer(webhook.Options{Host: host, Port: int(port), TLSOpts: append(adjust, func(config *tls.Config) {
		config.GetCertificate = s.GetCertificate
		// HTTP/2 has let clients flood servers with reset streams, and the API server does not need it.
		config.NextProtos = []string{"http/1.1"}
	})})
	return s, nil
}

// Server is for the manager's options.
func (s *Serving) Server() webhook.Server { return s.server }

// Setup keeps the certificate current, on every replica.
func (s *Serving) Setup(mgr ctrl.Manager) error {
	dir := s.options.CertDir
	if dir == "" {
		return setupRotation(mgr, s.options.Namespace, s.serve)
	}
	watcher, err := certwatcher.New(filepath.Join(dir, corev1.TLSCertKey), filepath.Join(dir, corev1.TLSPrivateKeyKey))
	if err != nil {
		return fmt.Errorf("reading the webhook's certificate: %w", err)
	}
	watcher.RegisterCallback(s.serve)
	return mgr.Add(watcher)
}

// GetCertificate gives the certificate of the moment, for a tls.Config.
func (s *Serving) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if certificate := s.current.Load(); certificate != nil {
		return certificate, nil
	}
	return nil, errors.New("the webhooks have no certificate yet")
}

// Ready passes once the server answers with a certificate.
func (s *Serving) Ready(request *http.Request) error {
	if _, err := s.GetCertificate(nil); err != nil {
		return err
	}
	return s.server.StartedChecker()(request)
}

func (s *Serving) serve(certificate tls.Certificate) {
	s.current.Store(&certificate)
	expiry.WithLabelValues().Set(float64(certificate.Leaf.NotAfter.Unix()))
}
