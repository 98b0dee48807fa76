// Package registry runs a real image registry, Docker's Distribution, behind a front that notes the requests to it.
package registry

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/winch-operator/winch/test/sandbox/pki"
	"github.com/winch-operator/winch/test/sandbox/process"
	"github.com/winch-operator/winch/test/tools"
)

// Password is that of every user.
const Password = "registry-password"

// Name is in every registry's certificate, beside its address. Nothing resolves it.
const Name = "registry.test"

// Config describes a registry. Without users it is open to all.
type Config struct {
	Address netip.Addr
	// Authority signs its certificate. Without one it speaks plain HTTP.
	Authority *pki.Authority
	// BasicUser logs in with a password at every request.
	BasicUser string
	// TokenUsers get tokens from a service on another port, each for the repositories below a path.
	TokenUsers map[string]string
}

// Request is one that a registry or its token service has answered.
type Request struct {
	Method, Path, Authorization string
	Status                      int
}

// Registry lasts as long as its test.
type Registry struct {
	// Host is its address and port.
	Host string

	t       testing.TB
	config  Config
	backend netip.AddrPort
	tokens  *tokenService

	mu       sync.Mutex
	requests []Request
	before   func(*http.Request)
}

// Start returns once the registry answers.
func Start(t testing.TB, config Config) *Registry {
	r := &Registry{t: t, config: config}
	var ports process.Ports
	t.Cleanup(ports.Close)
	require.NoError(t, ports.Reserve(&r.backend))
	dir := t.TempDir()
	write := func(name string, content []byte) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	settings := fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: %q, relativeurls: true}\n", dir, r.backend)
	switch {
	case config.BasicUser != "":
		hash, err := bcrypt.GenerateFromPassword([]byte(Password), bcrypt.MinCost)
		require.NoError(t, err)
		settings += fmt.Sprintf("auth: {htpasswd: {realm: registry, path: %q}}\n", write("users", fmt.Appendf(nil, "%s:%s\n", config.BasicUser, hash)))
	case config.TokenUsers != nil:
		r.tokens = &tokenService{signer: pki.NewAuthority("tokens"), users: config.TokenUsers}
		settings += fmt.Sprintf("auth: {token: {realm: %q, service: %s, issuer: %[2]s, rootcertbundle: %q}}\n",
			r.serve(r.tokens).URL+"/token", service, write("signer.crt", r.tokens.signer.PEM()))
	}
	running, err := process.Start(tools.Path(t, "docker-registry"), []string{"serve", write("config.yaml", []byte(settings))}, nil, filepath.Join(dir, "log"))
	require.NoError(t, err)
	t.Cleanup(running.Kill)
	require.NoError(t, running.Await(t.Context(), func(context.Context) error {
		conn, err := net.Dial("tcp", r.backend.String())
		if err != nil {
			return err
		}
		return conn.Close()
	}))
	r.Host = r.serve(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: r.backend.String()})).Listener.Addr().String()
	return r
}

func (r *Registry) serve(handler http.Handler) *httptest.Server {
	listener, err := net.Listen("tcp", netip.AddrPortFrom(r.config.Address, 0).String())
	require.NoError(r.t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: r.noting(handler)}}
	r.t.Cleanup(server.Close)
	if r.config.Authority == nil {
		server.Start()
		return server
	}
	// Wine looks for an address only among a certificate's names.
	pair := r.config.Authority.Server([]string{Name, r.config.Address.String()}, r.config.Address.AsSlice())
	certificate, err := tls.X509KeyPair(pair.Certificate, pair.Key)
	require.NoError(r.t, err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	return server
}

// notingWriter notes a request before its client can have the answer.
type notingWriter struct {
	http.ResponseWriter
	note func(status int)
}

func (w notingWriter) WriteHeader(status int) {
	w.note(status)
	w.ResponseWriter.WriteHeader(status)
}

func (r *Registry) noting(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		before := r.before
		r.mu.Unlock()
		if before != nil {
			before(request)
		}
		handler.ServeHTTP(notingWriter{w, func(status int) {
			authorization := request.Header.Get("Authorization")
			if user, _, ok := request.BasicAuth(); ok {
				authorization = user
			} else if token, ok := strings.CutPrefix(authorization, "Bearer "); ok && r.tokens != nil && r.tokens.issued(token) {
				authorization = "token"
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			r.requests = append(r.requests, Request{request.Method, request.URL.Path, authorization, status})
		}}, request)
	})
}

// Took gives the requests since it was last called. Their Authorization is a user's name, "token" for one of
// the registry's own, or else the header.
func (r *Registry) Took() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

// Before has a function called with each request, which waits for it.
func (r *Registry) Before(call func(*http.Request)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.before = call
}
