// Package forwarder applies the cluster's registry rules to containerd's pulls. containerd's own hosts.toml knows only
// whole registries, a fixed path prefix and a fixed header, so it names the forwarder for a registry that has rules.
// The forwarder streams, stores nothing and serves only GET and HEAD.
package forwarder

import (
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-logr/logr"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/registries"
)

// Options are what a forwarder takes from its host.
type Options struct {
	// Secret is the bearer token without which it serves nobody.
	Secret string
	// Rules gives the rules in force: the same pointer for as long as they are the same.
	Rules func() (*registries.Rules, error)
	Proxy func(*http.Request) (*url.URL, error)
	// Roots verify mirrors. Nil stands for the machine's.
	Roots *x509.CertPool
	Log   logr.Logger
}

// Forwarder is an HTTP handler for the endpoints that hostspec lists.
type Forwarder struct {
	Options
	verified, insecure *http.Transport
	patience           patience
	memory             memory
}

// patience is how long a registry may take to show that it is there, and then to find an image.
type patience struct{ withAlternative, asLastHope, toResolve time.Duration }

// New makes a forwarder.
func New(options Options) *Forwarder {
	transport := func(config *tls.Config) *http.Transport {
		return &http.Transport{
			Proxy:               options.Proxy,
			DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
			TLSClientConfig:     config,
			TLSHandshakeTimeout: 30 * time.Second,
			// A mirror that is a cache may fetch a whole layer before it answers.
			ResponseHeaderTimeout: 30 * time.Minute,
			IdleConnTimeout:       30 * time.Second,
			DisableCompression:    true,
		}
	}
	return &Forwarder{
		Options:  options,
		verified: transport(&tls.Config{RootCAs: options.Roots}),
		insecure: transport(&tls.Config{InsecureSkipVerify: true}),
		patience: patience{withAlternative: 5 * time.Second, asLastHope: 30 * time.Second, toResolve: time.Minute},
	}
}

// ServeHTTP never answers 401, to which containerd would reply with the pod's own login.
func (f *Forwarder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+f.Secret)) != 1 {
		refuse(w, http.StatusForbidden, "only containerd may pull through winch-agent")
		return
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		refuse(w, http.StatusMethodNotAllowed, "winch-agent only pulls")
		return
	}
	asked, ok := parse(r)
	if !ok {
		refuse(w, http.StatusBadRequest, "winch-agent cannot read the image's name")
		return
	}
	rules, err := f.Rules()
	if err != nil {
		refuse(w, http.StatusServiceUnavailable, "winch-agent cannot read the cluster's registry rules: "+err.Error())
		return
	}
	route := rules.Route(asked.image)
	switch {
	case route.Refusal != "":
		refuse(w, http.StatusForbidden, fmt.Sprintf("%s may not be pulled: %s", asked.image, route.Refusal))
	case asked.endpoint == hostspec.MirrorsEndpoint:
		f.memory.keepFor(rules)
		f.serveFromMirrors(w, asked, route)
	default:
		f.sendToSource(w, asked, route.Source)
	}
}

func (f *Forwarder) transport(endpoint registries.Endpoint) *http.Transport {
	if endpoint.Insecure {
		return f.insecure
	}
	return f.verified
}

// refuse puts the cause in the status line. That is all that containerd shows of an answer to HEAD, and the kubelet
// passes it on to the pod's events.
func refuse(w http.ResponseWriter, status int, cause string) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		w.WriteHeader(status)
		return
	}
	defer conn.Close()
	cause = strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return ' '
		}
		return r
	}, hostspec.Text(cause))
	_, _ = fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", status, cause)
}
