// Package record reads and writes what Winch stores about a host: annotations on its Machine or, for a listed
// host, on a ConfigMap that stands for it.
package record

import (
	"encoding/json"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

// Format is the version of what this package stores.
const Format = 1

// historyLength covers a join and a few upgrades.
const historyLength = 12

// Record is what is stored about one host.
type Record struct {
	State   statemachine.State
	Reason  reason.Reason
	Message string
	Since   time.Time
	// HostKey is the pinned SSH host key, in base64 of its wire form.
	HostKey string
	Memory
}

// Memory is what a restarted operator needs to go on.
type Memory struct {
	Format int `json:"format"`
	// UID is that of the object which this was written on. It tells a clone or a restored copy from the original.
	UID     types.UID `json:"uid"`
	Address string    `json:"address,omitempty"`
	Node    string    `json:"node,omitempty"`
	// Names and Addresses are the host's own, as it reported them.
	Names     []string `json:"names,omitempty"`
	Addresses []string `json:"addresses,omitempty"`
	// BootID is the boot that an ordered restart is meant to end.
	BootID string `json:"bootID,omitempty"`
	// Applied is what the host last converged to.
	Applied Applied `json:"applied,omitzero"`
	// Pending names the changes that wait for a drain.
	Pending []string `json:"pending,omitempty"`
	// Slot says that the host holds a place in the disruption budget.
	Slot bool `json:"slot,omitempty"`
	// Cordoned says that the Node's cordon is Winch's, and so Winch's to lift.
	Cordoned bool `json:"cordoned,omitempty"`
	// OfferedHostKey is the fingerprint of a host key that differs from the pin.
	OfferedHostKey string `json:"offeredHostKey,omitempty"`
	// JoinKey is the hash of the login key that a Machine first accepted.
	JoinKey string `json:"joinKey,omitempty"`
	// ReasonSince is when the reason last changed.
	ReasonSince time.Time `json:"reasonSince,omitzero"`
	// History lists the latest states, oldest first, ending in the current one.
	History []Visit `json:"history,omitempty"`
}

// Applied identifies what a host runs.
type Applied struct {
	Spec    string `json:"spec,omitempty"`
	Payload string `json:"payload,omitempty"`
	Agent   string `json:"agent,omitempty"`
	// Key is the hash of the login key, in the form of the pub-key-hash annotation.
	Key     string `json:"key,omitempty"`
	Version string `json:"version,omitempty"`
}

// Visit is one stay in a state.
type Visit struct {
	State  statemachine.State `json:"state"`
	Since  time.Time          `json:"since"`
	Reason reason.Reason      `json:"reason,omitempty"`
}

// Read gives the record on an object. It is empty when there is none, or when it was written on another object.
func Read(object metav1.Object) Record {
	annotations := object.GetAnnotations()
	var memory Memory
	if json.Unmarshal([]byte(annotations[names.Memory]), &memory) != nil || memory.UID != object.GetUID() {
		return Record{}
	}
	// The state annotations are for people, who may edit them. The history is what counts.
	record := Record{
		Reason:  reason.Reason(annotations[names.StateReason]),
		Message: annotations[names.StateMessage],
		HostKey: annotations[names.HostKey],
		Memory:  memory,
	}
	if n := len(memory.History); n > 0 && memory.History[n-1].State.Valid() {
		record.State, record.Since = memory.History[n-1].State, memory.History[n-1].Since
	}
	return record
}

// Restored reports whether an object bears a record that is not its own, as a copy from a backup does.
func Restored(object metav1.Object) bool {
	_, bears := object.GetAnnotations()[names.Memory]
	return bears && Read(object).Format == 0
}

// Enter moves the record to a state.
func (r *Record) Enter(state statemachine.State, now time.Time) {
	r.State, r.Since = state, now.UTC().Truncate(time.Millisecond)
	kept := r.History[max(0, len(r.History)-historyLength+1):]
	r.History = append(kept[:len(kept):len(kept)], Visit{State: state, Since: r.Since})
}

// Explain gives the record a cause. A new message for the same reason does not restart its clock.
func (r *Record) Explain(cause reason.Cause, since time.Time) {
	if cause.Reason != r.Reason {
		r.ReasonSince = since.UTC().Truncate(time.Second)
	}
	r.Reason, r.Message = cause.Reason, cause.Message
}

// Unchanged says for how long both the state and the reason have been what they are.
func (r Record) Unchanged() time.Duration {
	return max(0, min(time.Since(r.Since), time.Since(r.ReasonSince)))
}

// Write puts the record on an object, in memory.
func (r Record) Write(object metav1.Object) error {
	r.Format, r.UID = Format, object.GetUID()
	memory, err := json.Marshal(r.Memory)
	if err != nil {
		return err
	}
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	annotations[names.State] = string(r.State)
	annotations[names.StateReason] = string(r.Reason)
	annotations[names.StateMessage] = r.Message
	annotations[names.StateSince] = r.Since.Format(time.RFC3339)
	annotations[names.Memory] = string(memory)
	annotations[names.HostKey] = r.HostKey
	if r.HostKey == "" {
		delete(annotations, names.HostKey)
	}
	object.SetAnnotations(annotations)
	return nil
}
