// Package ledger decides who may be disturbed, and with what. It holds a line for every host and answers under one
// lock, never from a cache, which may lag. It does no I/O and reads no clock.
package ledger

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

// Ledger is the leader's view of the whole fleet.
type Ledger struct {
	mu sync.Mutex
	// loaded says that status and members hold what the last leader left.
	loaded bool
	goal   *Goal
	// early holds the hosts that asked before there was a goal.
	early []record.Key
	// status is to be stored. saved holds the attempts that have been, which a host waits for before it takes a
	// revision. unsaved says why storing fails.
	status  record.Fleet
	saved   map[string]record.Attempt
	unsaved reason.Cause

	members map[record.Key]Member
	owners  map[string]record.Key
	pools   map[string]*pool
	// trying holds the members that have a turn for a revision, or have one unproved.
	trying sets.Set[record.Key]
	// elected is the host that is next to try a change: by pool, and under "" for the change that pools share.
	elected map[string]record.Key
	// costs say how dear each node is to drain. They are nil until they have been measured for the present targets.
	costs map[string]int

	// agents counts the hosts that run each agent, and canary is the one that is trying a new one.
	agents        map[string]int
	canary        record.Key
	awaitingAgent sets.Set[record.Key]

	patches patches

	hostListener                func(record.Key)
	statusChanged, proofChanged func()
}

// New gives a ledger that is not Ready yet.
func New() *Ledger {
	return &Ledger{
		members: map[record.Key]Member{}, owners: map[string]record.Key{}, pools: map[string]*pool{},
		trying: sets.New[record.Key](), elected: map[string]record.Key{},
		agents: map[string]int{}, awaitingAgent: sets.New[record.Key](), patches: newPatches(),
		hostListener: func(record.Key) {}, statusChanged: func() {}, proofChanged: func() {},
	}
}

// OnHostChange sets the function that is told which host to look at again. It must not block.
func (l *Ledger) OnHostChange(listener func(record.Key)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hostListener = listener
	l.wakeAll()
}

// OnStatusChange sets the function to call when the status may have changed. It must not block.
func (l *Ledger) OnStatusChange(listener func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.statusChanged = listener
}

// OnProofChange sets the function to call when it is first known what is proved, and when more is. It must not block.
func (l *Ledger) OnProofChange(listener func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.proofChanged = listener
}

// Load fills the ledger with what is stored.
func (l *Ledger) Load(status record.Fleet, members map[record.Key]Member) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status, l.saved, l.loaded = status.Clone(), maps.Clone(status.Taking), true
	if l.status.Pools == nil {
		l.status.Pools = map[string]record.Pool{}
	}
	if l.status.Taking == nil {
		l.status.Taking = map[string]record.Attempt{}
	}
	l.status.Patching, l.patches.saved = map[string]record.PatchAttempt{}, maps.Clone(status.Patching)
	maps.Copy(l.status.Patching, status.Patching)
	for key, member := range members {
		if member.Node == "" {
			// A blank record does not say that an attempt has ended. It is rebuilt in the host's first pass.
			member.Progress = l.recall(key)
		}
		l.count(key, member, 1)
	}
	l.proofChanged()
}

// Loaded reports whether Load has been called.
func (l *Ledger) Loaded() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.loaded
}

// Status gives what is to be stored.
func (l *Ledger) Status() record.Fleet {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.status.Clone()
}

// Saved says that a status is now stored.
func (l *Ledger) Saved(status record.Fleet) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.saved
	l.saved = status.Taking
	for key := range l.trying {
		if name := key.String(); before[name] != l.saved[name] {
			l.wake(key)
		}
	}
	l.savedPatches(status.Patching)
	l.setUnsaved(reason.Cause{})
}

// SaveFailed says why the status cannot be stored. Until it is, no host takes a revision: a failure could be forgotten.
func (l *Ledger) SaveFailed(cause reason.Cause) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.setUnsaved(cause)
}

func (l *Ledger) setUnsaved(cause reason.Cause) {
	if cause != l.unsaved {
		l.unsaved = cause
		l.wakeAll()
	}
}

// Unsaved says why the status cannot be stored, if it cannot.
func (l *Ledger) Unsaved() reason.Cause {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unsaved
}

// SetPaused follows the pause of the whole fleet.
func (l *Ledger) SetPaused(paused bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if paused != l.status.Paused {
		l.status.Paused = paused
		l.wakeAll()
	}
}

// Paused reports whether the whole fleet is paused.
func (l *Ledger) Paused() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.status.Paused
}

// Update enters a host's line.
func (l *Ledger) Update(key record.Key, member Member, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.update(key, member, now)
}

// Remove takes out a host whose record is gone.
func (l *Ledger) Remove(key record.Key, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if member, known := l.members[key]; known {
		l.update(key, Member{Pool: member.Pool, Deleting: true, Leaving: true}, now)
		l.count(key, l.members[key], -1)
	}
}

// Grant lets a host move to the progress that starts or widens its turn, unless another host was quicker.
// It gives the progress that it has entered for the host.
func (l *Ledger) Grant(key record.Key, next statemachine.Progress, now time.Time) (entered statemachine.Progress, granted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	member, d := l.members[key], next.Disruption
	if d.Revocable() && d.Revision != "" && l.revisionWait(key, now).Waits() || d.Slot && l.slotWait(key, now).Waits() {
		return entered, false
	}
	if d.Revocable() && d.Patch != "" && l.patchWait(key, now).Waits() {
		return entered, false
	}
	// A slot that the turn no longer needs is freed only once the node is open again.
	next.Disruption.Slot = d.Slot || member.Disruption.Slot
	member.Progress, member.Queue = next, statemachine.NotQueued
	l.update(key, member, now)
	return next, true
}

func (l *Ledger) update(key record.Key, member Member, now time.Time) {
	before, known := l.members[key]
	if known && before == member {
		return
	}
	if known {
		l.count(key, before, -1)
	}
	l.count(key, member, 1)
	if l.goal == nil {
		return
	}
	l.followCanary(key, before, member)
	l.followPatch(key, before, member)
	if settled, moved := l.followAttempt(key, member, now), l.followPool(before, member, now); settled || moved {
		l.review(now)
		l.wakeBehind()
	}
	l.followElection(key, before, member, now)
	if known && before.Pool != member.Pool {
		l.dispatch(before.Pool)
	}
	if before.out() || member.out() || before.Queue != member.Queue || before.counts() != member.counts() {
		l.dispatch(member.Pool)
	}
}

// ClaimNode gives a node name to a host, unless another has it. It returns the name's owner.
func (l *Ledger) ClaimNode(key record.Key, node string) record.Key {
	l.mu.Lock()
	defer l.mu.Unlock()
	if owner, taken := l.owners[node]; taken {
		return owner
	}
	member, known := l.members[key]
	if known {
		l.count(key, member, -1)
	}
	member.Node = node
	l.count(key, member, 1)
	return key
}

// Owner gives the host that has claimed a node name.
func (l *Ledger) Owner(node string) (record.Key, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key, ok := l.owners[node]
	return key, ok
}

func (l *Ledger) wake(keys ...record.Key) {
	for _, key := range keys {
		l.hostListener(key)
	}
}

func (l *Ledger) wakeAll() { l.wake(slices.Collect(maps.Keys(l.members))...) }

func (l *Ledger) wakeBehind() {
	for key, member := range l.members {
		if l.behind(member) {
			l.wake(key)
		}
	}
}
