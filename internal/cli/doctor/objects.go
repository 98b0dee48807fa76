package doctor

import (
	"context"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/cli/words"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/guard"
	"github.com/winch-operator/winch/internal/rules/machineset"
)

// listMachineSets gives none for a cluster without the Machine API.
func (c *checker) listMachineSets(ctx context.Context) ([]machinev1beta1.MachineSet, error) {
	var sets machinev1beta1.MachineSetList
	if err := c.List(ctx, &sets); err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	return sets.Items, nil
}

func (c *checker) machineSets(ctx context.Context) error {
	facts, err := machineset.ReadCluster(ctx, c.Client)
	if err != nil {
		return err
	}
	sets, err := c.listMachineSets(ctx)
	if err != nil {
		return err
	}
	var all []checked
	for _, set := range sets {
		all = append(all, checked{"machinesets.machine.openshift.io", &set, machineset.Check(&set, facts)})
	}
	c.reportFindings(all...)
	c.pass("%d checked", len(sets))
	return nil
}

func (c *checker) list(ctx context.Context) error {
	var list corev1.ConfigMap
	if _, err := c.find(ctx, names.InstanceList, &list); err != nil {
		return err
	}
	c.reportFindings(checked{"configmap", &list, guard.List(&list)})
	c.pass("%d checked in %s", len(list.Data), names.InstanceList)
	return nil
}

// checked is a stored object, with what a webhook would say if it were new.
type checked struct {
	resource string
	object   client.Object
	findings finding.List
}

// reportFindings reports each finding once, with all the objects that have it. A finding already says what to change.
func (c *checker) reportFindings(objects ...checked) {
	var order finding.List
	having := map[finding.Finding][]checked{}
	for _, object := range objects {
		for _, f := range object.findings {
			if having[f] == nil {
				order = append(order, f)
			}
			having[f] = append(having[f], object)
		}
	}
	for _, f := range order {
		level := Warn
		if f.Verdict == finding.Deny {
			level = Fail
		}
		var objectNames []string
		for _, each := range having[f] {
			objectNames = append(objectNames, each.object.GetName())
		}
		first := having[f][0]
		edit := "oc edit " + first.resource + " " + first.object.GetName()
		if namespace := first.object.GetNamespace(); namespace != "" {
			edit += " -n " + namespace
		}
		c.report(level, words.Some(objectNames)+": "+f.String(), "Make that change in its source, or with `"+edit+"`.")
	}
}
