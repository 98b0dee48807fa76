package model

import (
	"context"
	"iter"
	"time"

	"k8s.io/utils/clock"

	"github.com/winch-operator/winch/internal/host/record"
)

// worker runs the controller's operations on one host. It is a coroutine, so an operation can wait in the world's time
// while only one thing ever runs at once.
type worker struct {
	next  func() (struct{}, bool)
	stop  func()
	yield func(struct{}) bool
	// operation is nil between two.
	operation func()
	// ctx is that of the last wait, and waits counts those that have ended.
	ctx   context.Context
	waits int
}

func (w *world) background(key record.Key, operation func()) {
	h := w.hostNamed(key.Name)
	k := &h.worker
	if k.operation != nil {
		w.oracle.fail("%s has two operations in flight", key.Name)
	}
	if k.next == nil {
		k.next, k.stop = iter.Pull(func(yield func(struct{}) bool) {
			k.yield = yield
			for more := true; more; more = yield(struct{}{}) {
				k.operation()
				k.operation, h.due = nil, true
			}
		})
	}
	k.operation = operation
	w.resumeWorker(k)
}

func (w *world) resumeWorker(k *worker) {
	w.running = k
	k.waits++
	k.next()
}

// wait has the running operation stand still for a while, or until it is cancelled.
func (w *world) wait(ctx context.Context, pause time.Duration) error {
	k := w.running
	if k.ctx = ctx; ctx.Err() == nil {
		waits := k.waits
		w.after(pause, func() {
			if k.waits == waits {
				w.resumeWorker(k)
			}
		})
		k.yield(struct{}{})
	}
	return ctx.Err()
}

// endCancelled lets a host's operation notice that it has been cancelled.
func (w *world) endCancelled(h *host) {
	if k := &h.worker; k.operation != nil && k.ctx.Err() != nil {
		w.resumeWorker(k)
	}
}

// end leaves no coroutine behind.
func (w *world) end() {
	w.log = nil
	w.killOperator()
	for _, h := range w.hosts {
		if h.worker.stop != nil {
			h.worker.stop()
		}
	}
}

// worldClock is the controller's. The pause between two dials is part of a dial's time.
type worldClock struct {
	clock.Clock
	w *world
}

func (c worldClock) Now() time.Time { return c.w.now }

func (c worldClock) After(time.Duration) <-chan time.Time {
	if c.w.running.ctx.Err() != nil {
		return nil
	}
	due := make(chan time.Time)
	close(due)
	return due
}
