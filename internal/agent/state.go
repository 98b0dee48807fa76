package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

// stateFiles hold the same state twice, so that damage to one loses nothing. The first is written first.
var stateFiles = []string{stateDir + `\state.json`, stateDir + `\state-copy.json`}

const maxStateBytes = 2 * hostspec.MaxRequestBytes

var errStateDamaged = errors.New("the state is damaged")

// state is all that the agent remembers. A field may be added without a new format; a field's meaning may not change.
type state struct {
	// Core and Live are the applied spec, stored before any of it is acted on.
	Core *hostspec.Core `json:"core,omitempty"`
	Live hostspec.Live  `json:"live"`
	Node node           `json:"node"`
	// Previous is the last good core, kept until the operator says that the applied one is proved.
	Previous *previous         `json:"previous,omitempty"`
	Hold     hostspec.HoldKind `json:"hold,omitempty"`
	// Staged are the blobs of the core that was last asked for.
	Staged []string `json:"staged,omitempty"`
	// Agent is the hash of the last agent that ran as the service.
	Agent string `json:"agent,omitempty"`

	// Rejoin, Adopting and Leaving are work that was ordered and is not finished.
	Rejoin   bool           `json:"rejoin,omitempty"`
	Adopting bool           `json:"adopting,omitempty"`
	Leaving  *hostspec.Core `json:"leaving,omitempty"`
	Setup    setupState     `json:"setup,omitzero"`
	// FeatureBoot is the boot in which the Containers feature was installed and asked for a restart.
	FeatureBoot string `json:"featureBoot,omitempty"`
	// Attempts are the boots in which a change was made that has yet to survive a restart.
	Attempts []string `json:"attempts,omitempty"`

	// Started holds the fingerprint with which each service was last started.
	Started map[string]string `json:"started"`
	Boot    boot              `json:"boot,omitzero"`
	Repairs []hostspec.Repair `json:"repairs,omitempty"`
	// Certified says that the kubelet has had a certificate since it was started.
	Certified  bool         `json:"certified,omitempty"`
	Network    builtNetwork `json:"network,omitzero"`
	KeyOptions keyOptions   `json:"keyOptions,omitzero"`
	Inventory  inventory    `json:"inventory"`
	// Forwarder is the access that containerd's files were last written with.
	Forwarder forwarderAccess `json:"forwarder,omitzero"`
	// Hashes spares reading a file whose size and time are unchanged. Its keys are paths in lower case.
	Hashes map[string]knownHash `json:"hashes"`
}

// boot is what the agent's processes know together about the current boot.
type boot struct {
	ID string `json:"id"`
	// Runs has the services that have run and that the agent has not stopped. So one that is here and is stopped
	// has crashed, or an administrator has stopped it.
	Runs map[string]run `json:"runs,omitempty"`
	// Installing says that the Containers feature's installer was started and has not answered.
	Installing bool `json:"installing,omitempty"`
	// NetworkDue is set while the overlay owes a pod network, and says when to stop waiting for it.
	NetworkDue time.Time `json:"networkDue,omitzero"`
	// Begun is the last pod network that was seen half made.
	Begun string `json:"begun,omitempty"`
	// HNSProcess is the one to which kube-proxy gave its policies.
	HNSProcess uint32 `json:"hnsProcess,omitempty"`
	// AddressLost is since when the host has lacked the node's address.
	AddressLost time.Time `json:"addressLost,omitzero"`
	// Setbacks are the changes that failed and that the node can do without.
	Setbacks []setback `json:"setbacks,omitempty"`
}

// inventory is what the agent added to the host. Services are known by their mark instead.
type inventory struct {
	Files       []string        `json:"files,omitempty"`
	Directories []string        `json:"directories,omitempty"`
	Roots       [][]byte        `json:"roots,omitempty"`
	Ports       []hostspec.Port `json:"ports,omitempty"`
	Exclusions  []string        `json:"exclusions,omitempty"`
}

// envelope is a state file.
type envelope struct {
	Format int             `json:"format"`
	SHA256 string          `json:"sha256"`
	State  json.RawMessage `json:"state"`
}

func newState() state { return state{Started: map[string]string{}, Hashes: map[string]knownHash{}} }

func encodeState(s state) ([]byte, error) {
	body, err := json.Marshal(s)
	return fmt.Appendf(nil, `{"format":%d,"sha256":%q,"state":%s}`+"\n", hostspec.Format, hashOf(body), body), err
}

func decodeState(data []byte) (state, error) {
	var file envelope
	if json.Unmarshal(data, &file) != nil || file.SHA256 != hashOf(file.State) {
		return state{}, errStateDamaged
	}
	if file.Format > hostspec.Format {
		return state{}, fmt.Errorf("a newer Winch wrote this host's state in format %d, and this one reads up to %d: "+
			"go back to that version, or delete %s on the host to have the state rebuilt",
			file.Format, hostspec.Format, strings.Join(stateFiles, " and "))
	}
	s := newState()
	if json.Unmarshal(file.State, &s) != nil || s.Started == nil || s.Hashes == nil {
		return state{}, errStateDamaged
	}
	return s, nil
}

// load reads the state if it has changed. With no sound copy it starts afresh: the host is then left as it is
// until the operator sends a core.
func (h *host) load() (changed bool, err error) {
	stamp := h.stateStamp()
	if stamp == h.stamp {
		return false, nil
	}
	loaded, repair := newState(), false
	for i, path := range stateFiles {
		data, err := h.read(path, maxStateBytes)
		var s state
		if err == nil {
			s, err = decodeState(data)
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errStateDamaged) || errors.Is(err, errTooLong) {
			continue
		}
		if err != nil {
			return false, err
		}
		other, _ := h.read(stateFiles[1-i], maxStateBytes)
		loaded, repair = s, !bytes.Equal(data, other)
		break
	}
	h.state, h.stamp, h.unsaved = loaded, stamp, repair
	return true, nil
}

// stateStamp includes each file's head, which holds its checksum: two saves can share a size and a clock tick.
func (h *host) stateStamp() string {
	var stamp []byte
	for _, path := range stateFiles {
		stamp = append(stamp, '|')
		if info, err := h.sys.Stat(path); err == nil {
			stamp = fmt.Append(stamp, info.Size(), info.ModTime().UnixNano())
		}
		if file, err := h.sys.Open(path); err == nil {
			var head [64]byte
			n, _ := io.ReadFull(file, head[:])
			stamp = append(stamp, head[:n]...)
			_ = file.Close()
		}
	}
	return string(stamp)
}

// update changes the state durably or not at all.
func (h *host) update(change func(*state)) error {
	before, err := encodeState(h.state)
	if err != nil {
		return err
	}
	change(&h.state)
	after, err := encodeState(h.state)
	if err == nil && bytes.Equal(before, after) {
		return nil
	}
	if err == nil {
		err = h.store(after)
	}
	if err != nil {
		h.state, _ = decodeState(before)
	}
	return err
}

// flush saves what was noted with unsaved: facts whose loss costs only some repeated work.
func (h *host) flush() error {
	if !h.unsaved || !h.trusted {
		return nil
	}
	data, err := encodeState(h.state)
	if err != nil {
		return err
	}
	return h.store(data)
}

func (h *host) store(data []byte) error {
	if _, err := h.write(stateFiles[0], bytes.NewReader(data), ""); err != nil {
		return wrap("saving the agent's state", err)
	}
	// The state is now safe, so a failed copy only needs another try.
	_, err := h.write(stateFiles[1], bytes.NewReader(data), "")
	h.unsaved = err != nil
	h.stamp = h.stateStamp()
	return nil
}
