// Package invalidzone ends the wait of a Machine whose zone does not exist. Machine API asks the cloud about such a Machine
// for ever, so it gets no phase and, once deleted, never loses its finalizer.
package invalidzone

import (
	"context"
	"strings"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/winch-operator/winch/internal/kube/notice"
	"github.com/winch-operator/winch/internal/kube/upstream"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/rules/machineset"
)

// failedByWinch starts the error message of a Machine that Winch failed, as opposed to Machine API.
const failedByWinch = "Winch failed this Machine before any instance was asked for: "

type reconciler struct {
	namespace   string
	client      client.Client
	notices     *notice.Recorder
	gracePeriod time.Duration
	now         func() time.Time
}

func (r *reconciler) pass(ctx context.Context, request reconcile.Request) (time.Duration, error) {
	var machine machinev1beta1.Machine
	if err := r.client.Get(ctx, request.NamespacedName, &machine); err != nil || !candidate(&machine) {
		return 0, client.IgnoreNotFound(err)
	}
	if _, installed, err := upstream.Find(ctx, r.client, r.namespace); err != nil || installed {
		return 0, err
	}
	return r.step(ctx, &machine)
}

// step takes one step with the Machine, whose write brings the next.
func (r *reconciler) step(ctx context.Context, machine *machinev1beta1.Machine) (time.Duration, error) {
	phase := ptr.Deref(machine.Status.Phase, "")
	switch recorded := machineset.NeverCreated(machine); {
	case recorded && phase == machinev1beta1.PhaseProvisioning:
		// Someone has revived it, so an instance may now be asked for.
		return 0, r.patch(ctx, machine, func() { delete(machine.Annotations, names.NeverCreated) })
	case recorded && machine.DeletionTimestamp != nil:
		return 0, r.release(ctx, machine)
	case !recorded && phase == machinev1beta1.PhaseFailed && strings.HasPrefix(ptr.Deref(machine.Status.ErrorMessage, ""), failedByWinch):
		return 0, r.markNeverCreated(ctx, machine)
	}

	message, denied := machineset.ZoneDenial(ctx, r.client, machine)
	if !denied {
		return 0, nil
	}
	if err := r.notices.Warn(ctx, machine, string(reason.InvalidZone), message); err != nil || phase != "" {
		return 0, err
	}
	if wait := machine.CreationTimestamp.Add(r.gracePeriod).Sub(r.now()); wait > 0 {
		return wait, nil
	}
	return 0, r.fail(ctx, machine, message)
}

// fail sets the first phase that the Machine has ever had. The lock proves that, so it comes before the annotation.
func (r *reconciler) fail(ctx context.Context, machine *machinev1beta1.Machine, message string) error {
	patch := lockedPatch(machine)
	machine.Status.Phase = new(machinev1beta1.PhaseFailed)
	machine.Status.ErrorReason = new(machinev1beta1.InvalidConfigurationMachineError)
	machine.Status.ErrorMessage = new(failedByWinch + message)
	if err := r.client.Status().Patch(ctx, machine, patch); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Failed a Machine whose zone does not exist")
	return r.markNeverCreated(ctx, machine)
}

// markNeverCreated keeps what the status will not: Machine API overwrites that when the Machine is deleted. It takes
// no lock, so that such a deletion cannot come between.
func (r *reconciler) markNeverCreated(ctx context.Context, machine *machinev1beta1.Machine) error {
	patch := client.MergeFrom(machine.DeepCopy())
	metav1.SetMetaDataAnnotation(&machine.ObjectMeta, names.NeverCreated, string(machine.UID))
	return r.client.Patch(ctx, machine, patch)
}

func (r *reconciler) release(ctx context.Context, machine *machinev1beta1.Machine) error {
	if !controllerutil.ContainsFinalizer(machine, machinev1beta1.MachineFinalizer) {
		return nil
	}
	if err := r.patch(ctx, machine, func() { controllerutil.RemoveFinalizer(machine, machinev1beta1.MachineFinalizer) }); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Released the finalizer of a Machine that never had an instance")
	return nil
}

func (r *reconciler) patch(ctx context.Context, machine *machinev1beta1.Machine, change func()) error {
	patch := lockedPatch(machine)
	change()
	return r.client.Patch(ctx, machine, patch)
}

func lockedPatch(machine *machinev1beta1.Machine) client.Patch {
	return client.MergeFromWithOptions(machine.DeepCopy(), client.MergeFromWithOptimisticLock{})
}
