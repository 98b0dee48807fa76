package simhost

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
)

// Cloud says which metadata service a host has. Any other value means none.
type Cloud string

// The clouds whose metadata names a node, spelt as OpenShift spells its platforms.
const (
	AWS Cloud = "AWS"
	GCP Cloud = "GCP"
)

// metadataAddress is only ever compared: requests are answered in memory.
const metadataAddress = "169.254.169.254"

var errNoRoute = errors.New("no route to host")

// Reach implements agent.Network. Nothing is dialled.
func (p *Process) Reach(_ context.Context, hostPort string) error {
	name, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		return err
	}
	return p.call(func(h *Host) error {
		known, _, _ := net.SplitHostPort(h.config.APIServer)
		switch {
		case h.knobs.APIUnresolvable || (known != "" && known != name):
			return &net.OpError{Op: "dial", Net: "tcp", Err: &net.DNSError{Err: "no such host", Name: name, IsNotFound: true}}
		case h.knobs.APIUnreachable || (known != "" && h.config.APIServer != hostPort):
			return &net.OpError{Op: "dial", Net: "tcp", Err: errors.New("the target machine actively refused it")}
		}
		return nil
	})
}

// RestoreMetadataRoute implements agent.Network.
func (p *Process) RestoreMetadataRoute(context.Context) error {
	return p.call(func(h *Host) error {
		h.metadataRouteLost = false
		h.notify()
		return nil
	})
}

// HasMetadataRoute is false on an AWS host that has lost the way to its metadata service.
func (h *Host) HasMetadataRoute() bool {
	h.mu.Lock()
	defer h.unlock()
	return !h.metadataRouteLost
}

// Metadata implements agent.Network.
func (p *Process) Metadata() http.RoundTripper { return metadata{p} }

type metadata struct{ process *Process }

func (m metadata) RoundTrip(request *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	if err := m.process.call(func(h *Host) error {
		var (
			status int
			body   string
		)
		switch server := request.URL.Scheme + "://" + request.URL.Host; {
		case h.config.Cloud == AWS && server == "http://"+metadataAddress && !h.metadataRouteLost:
			status, body = h.answerAsAWS(request)
		case h.config.Cloud == GCP && (server == "http://"+metadataAddress || server == "http://metadata.google.internal"):
			status, body = h.answerAsGCP(request)
		default:
			return &net.OpError{Op: "dial", Net: "tcp", Err: errNoRoute}
		}
		reply.WriteHeader(status)
		_, err := io.WriteString(reply, body)
		return err
	}); err != nil {
		return nil, err
	}
	return reply.Result(), nil
}

// answerAsAWS requires IMDSv2.
func (h *Host) answerAsAWS(request *http.Request) (status int, body string) {
	token := "token-" + h.boot.id
	switch route := request.Method + " " + request.URL.Path; {
	case route == "PUT /latest/api/token" && request.Header.Get("X-aws-ec2-metadata-token-ttl-seconds") == "":
		return http.StatusBadRequest, "Bad Request"
	case route == "PUT /latest/api/token":
		return http.StatusOK, token
	case request.Header.Get("X-aws-ec2-metadata-token") != token:
		return http.StatusUnauthorized, "Unauthorized"
	case route == "GET /latest/meta-data/local-hostname":
		return http.StatusOK, h.config.CloudHostname
	}
	return http.StatusNotFound, "Not Found"
}

func (h *Host) answerAsGCP(request *http.Request) (status int, body string) {
	switch {
	case request.Header.Get("Metadata-Flavor") != "Google":
		return http.StatusForbidden, "Missing Metadata-Flavor:Google header."
	case request.Method+" "+request.URL.Path == "GET /computeMetadata/v1/instance/hostname":
		return http.StatusOK, h.config.CloudHostname
	}
	return http.StatusNotFound, "Not Found"
}
