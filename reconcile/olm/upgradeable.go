package olm

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/kube/controllers"
	"github.com/winch-operator/winch/internal/names"
)

// recheck is how often the hosts are looked at. A pass for each write to a record would read them all each time.
const recheck = 2 * time.Second

var operatorCondition = schema.GroupVersionKind{Group: "operators.coreos.com", Version: "v2", Kind: "OperatorCondition"}

// conditionSpec is the part of an OperatorCondition that its operator writes. OLM's own type would link all its API.
type conditionSpec struct {
	Spec struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"spec"`
}

type upgradeable struct {
	client client.Client
	key    client.ObjectKey
	// reported is the reason that the OperatorCondition had at reportedAt.
	reported   string
	reportedAt time.Time
}

func setupUpgradeable(mgr ctrl.Manager, namespace, name string) error {
	u := &upgradeable{client: mgr.GetClient(), key: client.ObjectKey{Namespace: namespace, Name: name}}
	return controllers.Singleton(mgr, "olm-upgradeable", &corev1.ConfigMap{}).
		WithEventFilter(predicate.NewPredicateFuncs(func(object client.Object) bool { return object.GetName() == names.FleetConfigMap })).
		Complete(controllers.Quiet(func(ctx context.Context) (time.Duration, error) { return recheck, u.reconcile(ctx) }))
}

func (u *upgradeable) reconcile(ctx context.Context) error {
	all, err := inventory.Read(ctx, u.client, u.key.Namespace)
	if err != nil {
		return err
	}
	wanted := condition(all)
	// OLM lets an operator get its OperatorCondition but not watch it, so it is read again from time to time.
	if wanted.Reason == u.reported && time.Since(u.reportedAt) < time.Minute {
		return nil
	}
	if err := u.report(ctx, wanted); err != nil {
		return err
	}
	u.reported, u.reportedAt = wanted.Reason, time.Now()
	return nil
}

// condition holds an upgrade back only while a rollout moves. A new version may be the way out of one that does not.
func condition(all inventory.Inventory) metav1.Condition {
	moving := !all.Fleet.Paused && all.Fleet.Halt() == "" && slices.ContainsFunc(all.Hosts, func(host inventory.Host) bool {
		return host.Joined() && host.Disruption.Revision != "" && host.Condition() == inventory.Working
	})
	if moving {
		return metav1.Condition{Type: "Upgradeable", Status: metav1.ConditionFalse, Reason: "RolloutInProgress",
			Message: "Windows nodes are taking a change. `oc winch status` shows how far it has come."}
	}
	return metav1.Condition{Type: "Upgradeable", Status: metav1.ConditionTrue, Reason: "NoRolloutInProgress", Message: "No Windows node is taking a change."}
}

func (u *upgradeable) report(ctx context.Context, wanted metav1.Condition) error {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(operatorCondition)
	if err := u.client.Get(ctx, u.key, object); err != nil {
		return err
	}
	var stored conditionSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &stored); err != nil {
		return err
	}
	if !meta.SetStatusCondition(&stored.Spec.Conditions, wanted) {
		return nil
	}
	patch, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	return u.client.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
}
