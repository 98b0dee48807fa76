package forwarder

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/registries"
)

const (
	secret = "the-secret"
	source = "source.test"
	digest = "sha256:abcd"
)

// server notes the requests that it gets, but for greetings.
type server struct {
	*httptest.Server
	host string
	mu   sync.Mutex
	seen []string
}

func (s *server) took() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := s.seen
	s.seen = nil
	return seen
}

// rig is a forwarder, and containerd's side of it.
type rig struct {
	t testing.TB
	*Forwarder
	url   string
	rules atomic.Pointer[registries.Rules]
	proxy *url.URL
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t}
	r.Forwarder = New(Options{
		Secret: secret, Roots: x509.NewCertPool(),
		Rules: func() (*registries.Rules, error) { return r.rules.Load(), nil },
		Proxy: func(*http.Request) (*url.URL, error) { return r.proxy, nil },
	})
	front := httptest.NewServer(r.Forwarder)
	t.Cleanup(front.Close)
	r.url = front.URL
	r.use(registries.Config{}, nil)
	return r
}

func (r *rig) use(config registries.Config, logins map[string]registries.Login) {
	rules := config.Rules()
	rules.SetLogins(logins)
	r.rules.Store(rules)
}

// mirrorTags sends the source's tags to mirrors.
func mirrorTags(mirrors ...string) registries.Config {
	return registries.Config{Mirrors: []registries.MirrorRule{{Source: source, Mirrors: mirrors, ByTag: true}}}
}

func (r *rig) start(start func(http.Handler) *httptest.Server, handler http.HandlerFunc) *server {
	s := &server{}
	s.Server = start(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/v2/" {
			return
		}
		who := request.Header.Get("Authorization")
		if name, password, ok := request.BasicAuth(); ok {
			who = name + ":" + password
		}
		s.mu.Lock()
		s.seen = append(s.seen, strings.TrimSpace(fmt.Sprintln(request.Method, request.URL.Path, who)))
		s.mu.Unlock()
		handler(w, request)
	}))
	r.t.Cleanup(s.Close)
	s.host = s.Listener.Addr().String()
	return s
}

// serve starts a server whose certificate the forwarder trusts.
func (r *rig) serve(handler http.HandlerFunc) *server {
	s := r.start(httptest.NewTLSServer, handler)
	r.Roots.AddCert(s.Certificate())
	return s
}

func holding(content string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Docker-Content-Digest", digest)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}
}

// answer is closed when its test ends.
type answer struct{ *http.Response }

// send makes a request such as "HEAD /mirrors/v2/app/manifests/1", for the source unless it says otherwise.
func (r *rig) send(line string, header ...string) answer {
	r.t.Helper()
	method, target, _ := strings.Cut(line, " ")
	path, query, _ := strings.Cut(target, "?")
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path+"?"+cmp.Or(query, "ns="+source), nil)
	require.NoError(r.t, err)
	request.Header.Set("Authorization", "Bearer "+secret)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = response.Body.Close() })
	return answer{response}
}

func (r *rig) resolve(repository string) answer {
	r.t.Helper()
	return r.send("HEAD /mirrors/v2/" + repository + "/manifests/1")
}

func (r *rig) layer(repository string, header ...string) string {
	r.t.Helper()
	body, err := io.ReadAll(r.send("GET /mirrors/v2/"+repository+"/blobs/"+digest, header...).Body)
	require.NoError(r.t, err)
	return string(body)
}
