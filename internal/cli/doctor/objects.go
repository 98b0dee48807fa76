package doctor

import (
	"context"
	"fmt"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/guard"
	"github.com/winch-operator/winch/internal/rules/machineset"
)

// listMachineSets gives none for a cluster without the Machine API.
func (e *exam) listMachineSets(ctx context.Context) ([]machinev1beta1.MachineSet, error) {
	var sets machinev1beta1.MachineSetList
	if err := e.List(ctx, &sets); err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	return sets.Items, nil
}

func (e *exam) machineSets(ctx context.Context) error {
	facts, err := machineset.ReadCluster(ctx, e.Client)
	if err != nil {
		return err
	}
	sets, err := e.listMachineSets(ctx)
	if err != nil {
		return err
	}
	for _, set := range sets {
		e.relay("machinesets.machine.openshift.io", &set, machineset.Check(&set, facts))
	}
	e.otherwise("%d checked", len(sets))
	return nil
}

func (e *exam) list(ctx context.Context) error {
	var list corev1.ConfigMap
	if _, err := e.find(ctx, names.InstanceList, &list); err != nil {
		return err
	}
	e.relay("configmap", &list, guard.List(&list))
	e.otherwise("%d checked in %s", len(list.Data), names.InstanceList)
	return nil
}

// relay reports what a webhook would say if the object were new. Each finding already says what to change.
func (e *exam) relay(resource string, object client.Object, findings finding.List) {
	for _, f := range findings {
		level := Warn
		if f.Verdict == finding.Deny {
			level = Fail
		}
		e.report(level, object.GetName()+": "+f.String(),
			fmt.Sprintf("Make that change in its source, or with `oc edit %s %s -n %s`.", resource, object.GetName(), object.GetNamespace()))
	}
}
