package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// raceRetry is usually ample for the cache to show the write that won.
	raceRetry = 100 * time.Millisecond
	// raceLimit is how long a pass may keep losing races before that counts as an error.
	raceLimit = 15 * time.Second
	// After stormStart passes in quick succession, a singleton makes stormPasses a second.
	stormStart, stormPasses = 30, 4
)

// Quiet is QuietEach for a singleton's pass. That may read every host, so in a storm of events one pass answers many.
func Quiet(pass func(context.Context) (time.Duration, error)) reconcile.Func {
	pace := rate.NewLimiter(stormPasses, stormStart)
	return QuietEach(func(ctx context.Context, _ reconcile.Request) (time.Duration, error) {
		if err := pace.Wait(ctx); err != nil {
			return 0, err
		}
		return pass(ctx)
	})
}

// QuietEach makes a reconciler of a pass over one key, which says how soon it wants another. Being shut down is no
// error. Nor is losing a race with another writer, unless it lasts: the retries slow down, and then it is logged.
func QuietEach[K comparable](pass func(context.Context, K) (time.Duration, error)) reconcile.TypedFunc[K] {
	// losingSince holds when each key's unbroken run of lost races began.
	var losingSince sync.Map
	return func(ctx context.Context, key K) (reconcile.Result, error) {
		again, err := pass(ctx, key)
		switch {
		case err == nil, errors.Is(ctx.Err(), context.Canceled):
			losingSince.Delete(key)
			return reconcile.Result{RequeueAfter: again}, nil
		case !lostRace(err):
			losingSince.Delete(key)
			return reconcile.Result{}, err
		}
		since, _ := losingSince.LoadOrStore(key, time.Now())
		lasted := time.Since(since.(time.Time))
		if lasted >= raceLimit {
			return reconcile.Result{}, fmt.Errorf("still failing after %s: %w", lasted.Round(time.Second), err)
		}
		return reconcile.Result{RequeueAfter: max(raceRetry, min(lasted, raceLimit-lasted))}, nil
	}
}

// Refused reports whether a write failed for a cause that trying again at once would not mend.
func Refused(err error) bool {
	return err != nil && !lostRace(err) && !errors.Is(err, context.Canceled)
}

// lostRace reports whether a stale cache explains all of an error. One conflict must not hide what it is joined with.
func lostRace(err error) bool {
	switch err := err.(type) { //nolint:errorlint // This walks the tree itself.
	case interface{ Unwrap() []error }:
		return !slices.ContainsFunc(err.Unwrap(), func(part error) bool { return !lostRace(part) })
	case interface{ Unwrap() error }:
		return lostRace(err.Unwrap())
	}
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}
