package controllers

import (
	"cmp"
	"context"
	"errors"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/winch-operator/winch/test/sandbox/openshift"
)

const parallelCreates = 16

func (c *controllers) setupMachineSets() error {
	if c.Cluster.Platform == configv1.NonePlatformType {
		return nil
	}
	existing := each(c, c.reconcileMachineSet)
	return ctrl.NewControllerManagedBy(c.mgr).For(&machinev1beta1.MachineSet{}).Owns(&machinev1beta1.Machine{}).
		Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			if err := c.collectMachines(ctx, request.NamespacedName); err != nil {
				return done, err
			}
			return existing.Reconcile(ctx, request)
		}))
}

func (c *controllers) reconcileMachineSet(ctx context.Context, set *machinev1beta1.MachineSet) (reconcile.Result, error) {
	if set.Namespace != openshift.MachineAPINamespace {
		return done, nil
	}
	machines, err := machinesOf(ctx, c.Client, set, client.MatchingFields{byOwner: set.Name}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return done, err
	}
	if set.DeletionTimestamp != nil {
		return done, c.finalizeMachineSet(ctx, set, machines)
	}
	if len(machines) != int(ptr.Deref(set.Spec.Replicas, 1)) {
		if err := c.scale(ctx, set); err != nil {
			return done, err
		}
	}
	running := slices.DeleteFunc(slices.Clone(machines), func(m *machinev1beta1.Machine) bool { return m.Status.NodeRef == nil })
	return done, c.editStatus(ctx, set, func() {
		set.Status.ObservedGeneration = set.Generation
		set.Status.Replicas, set.Status.FullyLabeledReplicas = int32(len(machines)), int32(len(machines))
		set.Status.ReadyReplicas, set.Status.AvailableReplicas = int32(len(running)), int32(len(running))
	})
}

// scale counts again past the cache, which may not have the Machines of the last pass yet.
func (c *controllers) scale(ctx context.Context, set *machinev1beta1.MachineSet) error {
	machines, err := machinesOf(ctx, c.live, set)
	if err != nil {
		return err
	}
	wanted := max(0, int(ptr.Deref(set.Spec.Replicas, 1)))
	if len(machines) > wanted {
		slices.SortFunc(machines, func(a, b *machinev1beta1.Machine) int {
			return cmp.Or(cmp.Compare(expendability(a), expendability(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
		})
		return c.deleteMachines(ctx, machines[wanted:])
	}
	var group errgroup.Group
	group.SetLimit(parallelCreates)
	for range wanted - len(machines) {
		group.Go(func() error { return c.Create(ctx, newMachine(set)) })
	}
	return group.Wait()
}

func expendability(machine *machinev1beta1.Machine) int {
	switch {
	case machine.Annotations["machine.openshift.io/delete-machine"] != "":
		return 2
	case machine.Status.NodeRef == nil:
		return 1
	default:
		return 0
	}
}

func newMachine(set *machinev1beta1.MachineSet) *machinev1beta1.Machine {
	template := set.Spec.Template.DeepCopy()
	return &machinev1beta1.Machine{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: set.Name + "-", Namespace: set.Namespace,
			Labels: template.Labels, Annotations: template.Annotations, Finalizers: []string{machineFinalizer},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, machinev1beta1.GroupVersion.WithKind("MachineSet"))},
		},
		Spec: template.Spec,
	}
}

// machinesOf leaves out Machines that are going away.
func machinesOf(ctx context.Context, from client.Reader, set *machinev1beta1.MachineSet, options ...client.ListOption) ([]*machinev1beta1.Machine, error) {
	var list machinev1beta1.MachineList
	err := from.List(ctx, &list, append(options, client.InNamespace(set.Namespace))...)
	var machines []*machinev1beta1.Machine
	for i := range list.Items {
		if machine := &list.Items[i]; machine.DeletionTimestamp == nil && metav1.IsControlledBy(machine, set) {
			machines = append(machines, machine)
		}
	}
	return machines, err
}

func (c *controllers) deleteMachines(ctx context.Context, machines []*machinev1beta1.Machine) error {
	var err error
	for _, machine := range machines {
		err = errors.Join(err, client.IgnoreNotFound(c.Delete(ctx, machine)))
	}
	return err
}
