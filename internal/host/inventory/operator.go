package inventory

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
)

// OperatorState says whether anything keeps the records current.
type OperatorState string

// The state is Unknown to a user who may not read the Lease.
const (
	Running      OperatorState = "Running"
	NotRunning   OperatorState = "NotRunning"
	NotInstalled OperatorState = "NotInstalled"
	Unknown      OperatorState = "Unknown"
)

// Operator is the operator's state, with a sentence on it unless it is Running.
type Operator struct {
	State   OperatorState `json:"state"`
	Message string        `json:"message,omitempty"`
}

// Down reports whether the operator is known not to be at work.
func (o Operator) Down() bool { return o.State == NotRunning || o.State == NotInstalled }

// ReadOperator goes by the Lease, and by the Deployment too: the Lease of a killed leader looks held for minutes.
// now gives the time on the cluster's clock.
func ReadOperator(ctx context.Context, reader client.Reader, namespace string, now func() time.Time) (Operator, error) {
	key := client.ObjectKey{Namespace: namespace, Name: names.Operator}
	var deployment appsv1.Deployment
	var lease coordinationv1.Lease
	deploymentErr, leaseErr := reader.Get(ctx, key, &deployment), reader.Get(ctx, key, &lease)
	for _, err := range []error{deploymentErr, leaseErr} {
		if client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
			return Operator{}, fmt.Errorf("looking for the operator: %w", err)
		}
	}
	notRunning := func(why string) (Operator, error) { return Operator{NotRunning, "Winch is not running: " + why}, nil }
	noPod := deployment.Status.ObservedGeneration > 0 && deployment.Status.ReadyReplicas == 0
	switch {
	case noPod && ptr.Deref(deployment.Spec.Replicas, 1) == 0:
		return notRunning("its Deployment is scaled to zero")
	case noPod:
		return notRunning("none of its pods is ready")
	case isHeld(lease.Spec, now()):
		return Operator{State: Running}, nil
	case apierrors.IsNotFound(deploymentErr):
		return Operator{NotInstalled, "Winch is not installed in " + namespace}, nil
	case apierrors.IsForbidden(leaseErr):
		return Operator{Unknown, "Winch may not be running: you may not read its Lease " + key.String()}, nil
	default:
		return notRunning("no replica holds its Lease")
	}
}

func isHeld(lease coordinationv1.LeaseSpec, now time.Time) bool {
	duration := time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0)) * time.Second
	return ptr.Deref(lease.HolderIdentity, "") != "" && lease.RenewTime != nil && now.Before(lease.RenewTime.Add(duration))
}
