package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
)

// errBadDelivery has the operator send the agent and the request again.
var errBadDelivery = errors.New("what the operator sent did not arrive whole")

// inbox is the folder into which the operator uploads, and from which it runs the agent.
type inbox struct {
	disk
	dir        string
	executable string
	// agent is the hash of the executable, as its name gives it.
	agent string
}

func inboxOf(sys System) (inbox, error) {
	executable := sys.Executable()
	hash := strings.TrimSuffix(strings.TrimPrefix(base(executable), hostspec.AgentPrefix), hostspec.AgentSuffix)
	if !hostspec.IsSHA256(hash) {
		return inbox{}, fmt.Errorf("%s is not an agent that the operator sent", executable)
	}
	return inbox{disk: disk{sys}, dir: parent(executable), executable: executable, agent: hash}, nil
}

func (b inbox) blob(hash string) string { return join(b.dir, hash+hostspec.BlobSuffix) }

// takeRequest reads the request and deletes it, as it holds secrets. One with another hash may be a newer
// command's, and stays.
func (b inbox) takeRequest(hash string) (request hostspec.Request, err error) {
	path := join(b.dir, hostspec.RequestFile)
	data, err := b.read(path, hostspec.MaxRequestBytes)
	if err != nil {
		return request, fmt.Errorf("%w: %w", errBadDelivery, err)
	}
	if hashOf(data) != hash {
		return request, fmt.Errorf("%w: the request is damaged, or a newer one has replaced it", errBadDelivery)
	}
	_ = b.removeFile(path) // A cut SFTP session may still hold it. The next request then takes its place.
	// An agent of another version must not act on half of an order.
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return request, wrap("this version of the agent cannot read the request", decoder.Decode(&request))
}

// tidyInbox deletes other versions of the agent, and blobs that the operator no longer asks for.
// It runs only once this agent is the service, so the inbox keeps the service's agent when a newer one fails.
func (c *command) tidyInbox(ctx context.Context) {
	b, core := c.inbox, c.request.Spec.Core
	b.sweep(b.dir, func(name string) bool {
		if hash, isBlob := strings.CutSuffix(strings.TrimSuffix(name, hostspec.PartSuffix), hostspec.BlobSuffix); isBlob {
			return core == nil || slices.Contains(blobHashes(core), hash)
		}
		if name == base(b.executable) || !strings.HasPrefix(name, hostspec.AgentPrefix) {
			return true
		}
		// A command whose connection was cut may still be waiting at a gate.
		return c.sys.EndProcesses(ctx, join(b.dir, name)) != nil
	})
}
