package cli

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/statemachine"
)

// annotations is a change to an object's annotations. A nil value removes one.
type annotations map[string]*string

// present is the value of an annotation whose presence alone counts.
var present = new("true")

func (c *connection) annotate(ctx context.Context, object client.Object, change annotations) error {
	patch, err := json.Marshal(map[string]map[string]annotations{"metadata": {"annotations": change}})
	if err != nil {
		return err
	}
	return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
}

// request is one change to the annotations of some hosts.
type request struct {
	change annotations
	// refuse, if set, says why the request makes no sense for a host.
	refuse func(inventory.Host) error
	// done is printed after each host's name.
	done string
}

// ask changes no host unless the request suits them all.
func (a *app) ask(ctx context.Context, c *connection, typed []string, r request) error {
	all, hosts, err := c.findHosts(ctx, typed)
	if err != nil {
		return err
	}
	if r.refuse != nil {
		for _, host := range hosts {
			if err := r.refuse(host); err != nil {
				return fmt.Errorf("%s: %w", host.Name, err)
			}
		}
	}
	pausing := r.change[names.Paused] != nil
	for _, host := range hosts {
		if err := c.annotate(ctx, host.Object, r.change); err != nil {
			return fmt.Errorf("%s: %w", host.Name, err)
		}
		say(a.Out, "%s: %s", host.Name, r.done)
		// The patch has brought the host's object up to date.
		if !pausing && host.Annotated(names.Paused) {
			say(a.ErrOut, "%s is paused, so nothing happens until `oc winch resume %[1]s`", host.Name)
		}
	}
	if all.Fleet.Paused && !pausing {
		say(a.ErrOut, "The fleet is paused, so nothing happens until `oc winch resume`")
	}
	return nil
}

func refuseDeleting(host inventory.Host) error {
	if host.State == statemachine.Deleting {
		return fmt.Errorf("it is %s", host.State)
	}
	return nil
}

// sets ends the help of a command that wraps an annotation.
func sets(annotation, where string) string {
	return "\n\nThe annotation behind this command is " + annotation + ", on " + where + "."
}

const onRecord = "the host's record (see `oc winch describe`)"
