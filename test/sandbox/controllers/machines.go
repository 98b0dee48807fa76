package controllers

import (
	"cmp"
	"context"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/test/sandbox/openshift"
)

const (
	machineFinalizer = "machine.machine.openshift.io"
	unknownZone      = "the zone does not exist"
)

// providerSpec holds the few fields, of any platform's, that the simulated cloud reads.
type providerSpec struct {
	Region    string `json:"region"`
	Zone      string `json:"zone"`
	Placement struct {
		AvailabilityZone string `json:"availabilityZone"`
	} `json:"placement"`
	UserDataSecret corev1.LocalObjectReference `json:"userDataSecret"`
}

func (c *controllers) setupMachines() error {
	machinesBesideSecret := func(ctx context.Context, secret client.Object) []reconcile.Request {
		return c.requestsFor(ctx, &machinev1beta1.MachineList{}, client.InNamespace(secret.GetNamespace()))
	}
	return ctrl.NewControllerManagedBy(c.mgr).For(&machinev1beta1.Machine{}).
		Watches(&corev1.Node{}, c.onLinked(&machinev1beta1.MachineList{})).
		Watches(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(machinesBesideSecret)).
		Complete(each(c, c.reconcileMachine))
}

func (c *controllers) reconcileMachine(ctx context.Context, machine *machinev1beta1.Machine) (reconcile.Result, error) {
	if machine.Namespace != openshift.MachineAPINamespace || c.Cluster.Platform == configv1.NonePlatformType {
		return done, nil
	}
	if machine.DeletionTimestamp != nil {
		return c.deleteMachine(ctx, machine)
	}
	if err := c.edit(ctx, machine, func() { controllerutil.AddFinalizer(machine, machineFinalizer) }); err != nil {
		return done, err
	}
	switch ptr.Deref(machine.Status.Phase, "") {
	case "", machinev1beta1.PhaseProvisioning:
		return done, c.provision(ctx, machine)
	case machinev1beta1.PhaseProvisioned, machinev1beta1.PhaseRunning:
		return done, c.link(ctx, machine)
	default:
		return done, nil
	}
}

func (c *controllers) provision(ctx context.Context, machine *machinev1beta1.Machine) error {
	if _, valid := providerSpecOf(machine); !valid {
		return c.setPhase(ctx, machine, machinev1beta1.PhaseFailed)
	}
	if c.cloudNeverAnswers(machine) {
		return c.editStatus(ctx, machine, func() {
			// Machine API stores the empty phase, as opposed to none.
			enterPhase(machine, "")
			setInstanceExists(machine, corev1.ConditionUnknown, "ErrorCheckingProvider", "Failed to check if machine exists: "+unknownZone)
		})
	}
	err := c.editStatus(ctx, machine, func() {
		enterPhase(machine, machinev1beta1.PhaseProvisioning)
		setInstanceExists(machine, corev1.ConditionFalse, "InstanceNotCreated", "Instance has not been created")
	})
	if err != nil {
		return err
	}
	instance, err := c.launch(ctx, machine)
	if err != nil {
		return err
	}
	if err := c.edit(ctx, machine, func() { c.locate(machine, instance) }); err != nil {
		return err
	}
	return c.editStatus(ctx, machine, func() {
		machine.Status.Addresses = instance.Addresses()
		enterPhase(machine, machinev1beta1.PhaseProvisioned)
		setInstanceExists(machine, corev1.ConditionTrue, "", "")
	})
}

// launch makes a Machine's instance and, for Linux, its Node.
func (c *controllers) launch(ctx context.Context, machine *machinev1beta1.Machine) (openshift.Instance, error) {
	spec, _ := providerSpecOf(machine)
	// Without a name, Machine API's own webhook would have put in that of the Linux user data.
	var userData corev1.Secret
	key := client.ObjectKey{Namespace: machine.Namespace, Name: cmp.Or(spec.UserDataSecret.Name, "worker-user-data")}
	if err := c.Get(ctx, key, &userData); err != nil {
		return openshift.Instance{}, err
	}
	script := string(userData.Data["userData"])
	windows := strings.EqualFold(machine.Labels["machine.openshift.io/os-id"], "Windows") || !strings.HasPrefix(script, `{"ignition"`)
	instance, err := c.Cloud.Launch(LaunchRequest{
		UID: machine.UID, Name: machine.Name, Zone: cmp.Or(spec.Zone, spec.Placement.AvailabilityZone), Windows: windows, UserData: script,
	})
	if err != nil || windows {
		return instance, err
	}
	return instance, client.IgnoreAlreadyExists(c.Create(ctx, c.Cluster.LinuxNode(instance, "worker")))
}

// locate writes in a Machine's metadata and spec where its instance is.
func (c *controllers) locate(machine *machinev1beta1.Machine, instance openshift.Instance) {
	machine.Spec.ProviderID = &instance.ProviderID
	if instance.Zone != "" {
		metav1.SetMetaDataLabel(&machine.ObjectMeta, "machine.openshift.io/region", c.Cluster.Region)
		metav1.SetMetaDataLabel(&machine.ObjectMeta, "machine.openshift.io/zone", instance.Zone)
	}
}

// setInstanceExists sets the one condition that the simulation keeps.
func setInstanceExists(machine *machinev1beta1.Machine, status corev1.ConditionStatus, reason, message string) {
	if conditions := machine.Status.Conditions; len(conditions) == 0 || conditions[0].Status != status {
		machine.Status.Conditions = []machinev1beta1.Condition{{
			Type: machinev1beta1.InstanceExistsCondition, Status: status, Reason: reason, Message: message, LastTransitionTime: metav1.Now(),
		}}
	}
}

// cloudNeverAnswers is the hang of a zone that GCP does not offer: the question whether the instance exists fails for
// ever, and both the first phase and the removal of the finalizer wait for its answer.
func (c *controllers) cloudNeverAnswers(machine *machinev1beta1.Machine) bool {
	spec, valid := providerSpecOf(machine)
	return c.Cluster.Platform == configv1.GCPPlatformType && valid && !openshift.GCPZoneExists(spec.Region, spec.Zone)
}

func providerSpecOf(machine *machinev1beta1.Machine) (spec providerSpec, valid bool) {
	value := machine.Spec.ProviderSpec.Value
	valid = value != nil && yaml.Unmarshal(value.Raw, &spec) == nil
	return spec, valid
}

func (c *controllers) setPhase(ctx context.Context, machine *machinev1beta1.Machine, phase string) error {
	return c.editStatus(ctx, machine, func() { enterPhase(machine, phase) })
}

func enterPhase(machine *machinev1beta1.Machine, phase string) {
	if machine.Status.Phase == nil || *machine.Status.Phase != phase {
		machine.Status.Phase, machine.Status.LastUpdated = &phase, new(metav1.Now())
	}
}
