package controllers

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var (
	configMaps = corev1.Resource("configmaps")
	conflict   = apierrors.NewConflict(configMaps, "host", errors.New("changed"))
)

func TestALastingRaceSlowsDownAndBecomesAnError(t *testing.T) {
	for _, race := range []error{conflict, apierrors.NewAlreadyExists(configMaps, "host"), fmt.Errorf("saving: %w", apierrors.NewNotFound(configMaps, "host"))} {
		synctest.Test(t, func(t *testing.T) {
			outcome := race
			r := QuietEach(func(context.Context, string) (time.Duration, error) { return 0, outcome })
			result, err := r(t.Context(), "stuck")
			require.NoError(t, err)
			for passes := 1; err == nil; passes++ {
				require.Less(t, passes, 15)
				time.Sleep(result.RequeueAfter)
				result, err = r(t.Context(), "stuck")
			}
			require.ErrorIs(t, err, race)

			_, err = r(t.Context(), "another")
			require.NoError(t, err, "each key has its own run")
			for _, outcome = range []error{nil, race} {
				result, err = r(t.Context(), "stuck")
				require.NoError(t, err, "a success ends the run")
			}
			require.Equal(t, 100*time.Millisecond, result.RequeueAfter)
		})
	}
}

func TestARaceHidesNoOtherError(t *testing.T) {
	refused := apierrors.NewForbidden(configMaps, "other", errors.New("no"))
	_, err := Quiet(func(context.Context) (time.Duration, error) { return 0, errors.Join(conflict, refused) })(t.Context(), reconcile.Request{})
	require.ErrorIs(t, err, refused)
}
