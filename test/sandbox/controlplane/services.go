package controlplane

import (
	"context"
	"crypto/rand"
	"io"
	"net"
	"net/http"
)

// ServiceProxy stands in for kube-proxy on the way from the API server to a webhook. With it, Services and webhook
// configurations stay exactly as shipped, and applying them again breaks nothing.
type ServiceProxy struct {
	// Socket is for Config.ServiceSocket.
	Socket string

	server http.Server
	dial   func(ctx context.Context, clusterAddress string) (net.Conn, error)
}

// StartServiceProxy connects each caller to whatever dial finds behind a cluster IP and port.
func StartServiceProxy(dial func(ctx context.Context, clusterAddress string) (net.Conn, error)) (*ServiceProxy, error) {
	// An abstract socket has no path that could be too long.
	p := &ServiceProxy{Socket: "@winch-sandbox-" + rand.Text(), dial: dial}
	listener, err := net.Listen("unix", p.Socket)
	if err != nil {
		return nil, err
	}
	p.server.Handler = p
	go func() { _ = p.server.Serve(listener) }()
	return p, nil
}

// Close stops accepting connections.
func (p *ServiceProxy) Close() { p.server.Close() }

// ServeHTTP serves one CONNECT request.
func (p *ServiceProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	backend, err := p.dial(r.Context(), r.URL.Host)
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	defer backend.Close()
	caller, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer caller.Close()
	if _, err := io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(backend, caller)
		backend.Close()
	}()
	_, _ = io.Copy(caller, backend)
}
