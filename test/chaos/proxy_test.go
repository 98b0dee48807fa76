//go:build linux

package chaos

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/winch-operator/winch/test/sandbox"
)

// proxy stands between the replicas and the API server.
type proxy struct {
	t       *testing.T
	front   *httptest.Server
	back    atomic.Pointer[httputil.ReverseProxy]
	observe func(*write)

	// replicas has each one by its Authorization header, and leader is the last that wrote the lease.
	replicas sync.Map
	leader   atomic.Pointer[sandbox.Operator]
	// While watches is locked they deliver nothing. While leaseCut is set nobody reaches the lease.
	watches  sync.RWMutex
	leaseCut atomic.Bool
}

// write is a request on its way.
type write struct {
	request *http.Request
	body    []byte
	// send passes it on and answers it.
	send func()
	// forward passes it on, and keeps the answer from the operator. refuse answers in the API server's stead.
	forward func()
	refuse  func(*apierrors.StatusError)
}

func newProxy(t *testing.T, observe func(*write)) *proxy {
	p := &proxy{t: t, observe: observe}
	p.front = httptest.NewUnstartedServer(p)
	p.front.EnableHTTP2, p.front.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	p.front.StartTLS()
	t.Cleanup(p.front.Close)
	return p
}

// route sends a replica through the proxy.
func (p *proxy) route(replica *sandbox.Operator, config *rest.Config) {
	server, err := url.Parse(config.Host)
	transport, transportErr := rest.TransportFor(rest.AnonymousClientConfig(config))
	if err != nil || transportErr != nil {
		p.t.Errorf("reaching the API server: %v, %v", err, transportErr)
	}
	p.back.Store(&httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(server) },
		Transport: transport, FlushInterval: -1, ErrorLog: p.front.Config.ErrorLog, ModifyResponse: p.inspect,
	})
	p.replicas.Store("Bearer "+config.BearerToken, replica)
	config.Host = p.front.URL
	config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.front.Certificate().Raw})
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	back := p.back.Load()
	switch {
	case isLease(r) && p.leaseCut.Load():
		refuse(w, apierrors.NewServiceUnavailable("the lease is out of reach"))
	case isLease(r), r.Method == http.MethodGet:
		back.ServeHTTP(w, r)
	default:
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		p.observe(&write{
			request: r, body: body,
			send: func() { back.ServeHTTP(w, r) },
			// Under the caller's context, its hanging up would end this in a panic, with a fault half struck.
			forward: func() { back.ServeHTTP(httptest.NewRecorder(), r.WithContext(p.t.Context())) },
			refuse:  func(err *apierrors.StatusError) { refuse(w, err) },
		})
	}
}

func (p *proxy) inspect(response *http.Response) error {
	switch r := response.Request; {
	case r.URL.Query().Has("watch"):
		response.Body = heldBody{response.Body, &p.watches}
	case isLease(r) && r.Method != http.MethodGet && response.StatusCode < http.StatusMultipleChoices:
		replica, _ := p.replicas.Load(r.Header.Get("Authorization"))
		p.leader.Store(replica.(*sandbox.Operator))
	}
	return nil
}

func (p *proxy) fromLeader(r *http.Request) bool {
	replica, _ := p.replicas.Load(r.Header.Get("Authorization"))
	return replica == p.leader.Load()
}

func isLease(r *http.Request) bool { return strings.Contains(r.URL.Path, "/leases") }

func refuse(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status)
}

// heldBody delivers what it has read only while its gate is not locked.
type heldBody struct {
	io.ReadCloser
	gate *sync.RWMutex
}

func (b heldBody) Read(into []byte) (int, error) {
	read, err := b.ReadCloser.Read(into)
	b.gate.RLock()
	defer b.gate.RUnlock()
	return read, err
}
