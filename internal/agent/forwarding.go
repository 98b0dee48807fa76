package agent

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/winch-operator/winch/internal/agent/forwarder"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/registries"
)

// accessFile is where the service tells the agent's other processes how its forwarder is reached.
const (
	accessFile     = stateDir + `\forwarder.json`
	maxAccessBytes = 1 << 10
)

var errNoForwarder = errors.New("the agent's service does not listen for containerd's pulls")

// forwarderAccess is new at each start of the service. Any user may take a port that the service has left,
// and would be sent the secret that went with it, so that secret must open nothing.
type forwarderAccess struct {
	Address string `json:"address"`
	Secret  string `json:"secret" secret:"true"`
}

func needsForwarder(file hostspec.File) bool {
	return file.Template && bytes.Contains(file.Content, []byte(hostspec.ForwarderAddress))
}

// publishedAccess is empty if no forwarder has been started.
func (d disk) publishedAccess() (access forwarderAccess) {
	data, err := d.read(accessFile, maxAccessBytes)
	if err != nil || json.Unmarshal(data, &access) != nil {
		return forwarderAccess{}
	}
	return access
}

// startForwarder runs a forwarder until ctx ends, unless this process has one. It needs no lock.
func (h *host) startForwarder(ctx context.Context) error {
	if h.ownAccess != (forwarderAccess{}) {
		return nil
	}
	listener, err := net.Listen("tcp4", forwarder.Loopback+":0")
	if err != nil {
		return errors.Join(wrap("listening for containerd's pulls", err), h.removeFile(accessFile))
	}
	h.ownAccess = forwarderAccess{Address: listener.Addr().String(), Secret: rand.Text()}
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, Handler: forwarder.New(forwarder.Options{
		Secret: h.ownAccess.Secret, Rules: (&rulesFile{disk: h.disk}).current, Proxy: h.containerdsProxy, Log: h.log,
	})}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	return h.publishAccess()
}

func (h *host) publishAccess() error {
	data, err := json.Marshal(h.ownAccess)
	if err == nil {
		_, err = h.fill(accessFile, bytes.NewReader(data))
	}
	return err
}

// repairAccess reads a file, and so needs the lock.
func (h *host) repairAccess() error {
	if h.publishedAccess() == h.ownAccess {
		return nil
	}
	return h.publishAccess()
}

// containerdsProxy goes by containerd's own settings, so that a new proxy is tried, and taken back, with the core.
func (h *host) containerdsProxy(request *http.Request) (*url.URL, error) {
	service, _, err := h.lookup(containerdService)
	if err != nil {
		return nil, err
	}
	var config httpproxy.Config
	for _, entry := range service.Environment {
		switch name, value, _ := strings.Cut(entry, "="); name {
		case "HTTP_PROXY":
			config.HTTPProxy = value
		case "HTTPS_PROXY":
			config.HTTPSProxy = value
		case "NO_PROXY":
			config.NoProxy = value
		}
	}
	return config.ProxyFunc()(request.URL)
}

// rulesFile is looked at for each request, as containerd does with hosts.toml, so the two never disagree for long.
// A pull cannot wait for the lock, and Windows replaces no open file, so the file is opened only once after each change.
type rulesFile struct {
	disk
	mu    sync.Mutex
	stamp knownHash
	rules *registries.Rules
}

// current gives the last rules that could be read: a file that is missing or damaged does not lift them.
func (f *rulesFile) current() (*registries.Rules, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.load(); f.rules == nil {
		return nil, err
	}
	return f.rules, nil
}

func (f *rulesFile) load() error {
	info, err := f.files.Stat(hostspec.RegistryRulesPath)
	if err != nil || stamped(info, "") == f.stamp {
		return err
	}
	data, err := f.read(hostspec.RegistryRulesPath, hostspec.MaxRequestBytes)
	if err != nil {
		return err
	}
	var rules registries.Rules
	if json.Unmarshal(data, &rules) != nil { // The error could quote a password.
		return errors.New("the file " + hostspec.RegistryRulesPath + " is damaged")
	}
	f.rules, f.stamp = &rules, stamped(info, "")
	return nil
}
