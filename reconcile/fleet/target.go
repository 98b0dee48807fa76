package fleet

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	configv1 "github.com/openshift/api/config/v1"
	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/spec/payload"
	"github.com/winch-operator/winch/internal/ssh/remote"
)

// Target is what every host is being brought to. It never changes once it is published.
type Target struct {
	// Hold forbids all work on hosts. Note is trouble with the payload: joined hosts keep the core that they have.
	Hold, Note reason.Cause
	Platform   configv1.PlatformType
	// Spec lacks what differs from host to host.
	Spec    hostspec.Spec
	Applied record.Applied
	Agent   remote.Source
	Payload *payload.Payload
	// Logins holds the current key and then every previous one that is not retired.
	Logins []Login

	kubeletVersion string
}

// Login is a key to log in with.
type Login struct {
	Hash   string
	Signer ssh.Signer
}

// Problem gives what an administrator must put right, if anything.
func (t *Target) Problem() reason.Cause {
	if t.Hold.Reason == reason.Paused {
		return t.Note
	}
	return cmp.Or(t.Hold, t.Note)
}

func (t *Target) equal(other *Target) bool {
	return other != nil && t.Hold == other.Hold && t.Note == other.Note && t.Applied == other.Applied &&
		len(t.Logins) == len(other.Logins)
}

func digest(spec hostspec.Spec) (string, error) {
	hash := sha256.New()
	err := json.NewEncoder(hash).Encode(spec)
	return hex.EncodeToString(hash.Sum(nil)), err
}
