// Package record reads and writes what Winch stores about a host: annotations on its Machine or, for a listed
// host, on a ConfigMap that stands for it.
package record

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

// Format is the version of what this package stores.
const Format = 2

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

// Read gives the record on an object. It is empty when there is none, or when it was written on another object.
func Read(object metav1.Object) Record {
	annotations := object.GetAnnotations()
	memory, err := decodeMemory(annotations[names.Memory])
	if err != nil || memory.UID != object.GetUID() {
		return Record{}
	}
	// The state annotations are for people, who may edit them. The history is what counts.
	record := Record{
		Reason:  reason.Reason(annotations[names.StateReason]),
		Message: annotations[names.StateMessage],
		HostKey: annotations[names.HostKey],
	}
	if n := len(memory.History); n > 0 && memory.History[n-1].State.Valid() {
		record.State, record.Since = memory.History[n-1].State, memory.History[n-1].Since
	}
	record.Memory = memory.migrated(record.State)
	return record
}

// Newer reports whether a later version of Winch wrote the record, so that this one must leave it alone.
func (r Record) Newer() bool { return r.Format > Format }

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
	if last := len(r.History) - 1; last >= 0 && (r.History[last].Reason == "" || cause.Reason.Trouble()) {
		r.History = slices.Clone(r.History)
		r.History[last].Reason = cause.Reason
	}
}

// Unchanged says for how long both the state and the reason have been what they are.
func (r Record) Unchanged() time.Duration {
	return max(0, min(time.Since(r.Since), time.Since(r.ReasonSince)))
}

// Write puts the record on an object, in memory.
func (r Record) Write(object metav1.Object) error {
	r.Format, r.UID = Format, object.GetUID()
	memory, err := r.encodeOver(object.GetAnnotations()[names.Memory])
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
