package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/statemachine"
)

// writesAtOnce is the only bound on the load that a request for many hosts puts on the API server: the client has no rate limit.
const writesAtOnce = 16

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

// request sets or removes one annotation on some hosts. The operator does the work, so done claims no more than that.
type request struct {
	annotation string
	// value is nil to remove the annotation.
	value *string
	// onNodeToo also removes the annotation from the host's Node.
	onNodeToo bool
	// refuse, if set, says why the request makes no sense for a host.
	refuse func(inventory.Host) error
	// done is printed after the name of a host that was changed, and unchanged after that of one which was so already.
	done, unchanged string
}

const nowUsage = "Do not wait for the maintenance window. The disruption budget still holds"

// drainRequest asks for something that closes the node. Asking again without --now leaves an urgent request as it is.
func drainRequest(annotation, what string, now bool) request {
	value := present
	if now {
		value, what = new(names.Now), what+" ahead of the window"
	}
	return request{annotation: annotation, value: value, refuse: refuseDeleting, done: what + " requested", unchanged: what + " is already requested"}
}

func (r request) changesNode(host inventory.Host) bool {
	return r.onNodeToo && host.NodeAnnotated(r.annotation)
}

func (r request) changes(host inventory.Host) bool {
	if r.changesNode(host) {
		return true
	}
	if r.value == nil || r.value == present {
		return host.Annotated(r.annotation) != (r.value == present)
	}
	return host.Object.GetAnnotations()[r.annotation] != *r.value
}

// delay says what a request that stands on a host is waiting for, if anything.
func (r request) delay(host inventory.Host) string {
	drains := r.value != nil && (r.annotation == names.RebootRequired || r.annotation == names.Maintenance || r.annotation == names.Patch)
	switch {
	case r.annotation == names.Paused:
		return ""
	case host.Annotated(names.Paused):
		return fmt.Sprintf("is paused, so nothing happens until `oc winch resume %s`", host.Name)
	case r.annotation == names.RebootRequired && host.Annotated(names.Maintenance):
		return fmt.Sprintf("is in maintenance, so the reboot waits until `oc winch maintenance %s --end`; you may restart it yourself meanwhile", host.Name)
	case drains && r.annotation == names.Patch && host.Annotated(names.Maintenance):
		return fmt.Sprintf("is in maintenance, so the patch waits until `oc winch maintenance %s --end`", host.Name)
	case !drains && r.annotation == names.Patch && host.Disruption.Patch != "" && host.Disruption.Begun():
		return "may have begun to install, and then finishes that and restarts"
	case drains && !host.Joined():
		return "has not joined, so nothing happens until it has"
	case drains && host.Condition() == inventory.Trouble:
		return fmt.Sprintf("has the reason %s, which may hold this up: see `oc winch describe %s`", host.Reason, host.Name)
	case r.annotation == names.TrustHostKey && host.OfferedHostKey == "":
		return "has offered no new host key so far"
	default:
		return ""
	}
}

func (r request) refusal(host inventory.Host) error {
	if r.refuse == nil {
		return nil
	}
	return r.refuse(host)
}

// suited gives the hosts that a request suits. One that was named must be among them; one that a flag matched is passed over.
func (a *app) suited(s *selection, hosts []inventory.Host, r request) (suited []inventory.Host, err error) {
	for _, host := range hosts {
		switch err := r.refusal(host); {
		case err == nil:
			suited = append(suited, host)
		case s.byFlags():
			say(a.ErrOut, "%s is left out: %v", host.Name, err)
		default:
			return nil, fmt.Errorf("%s: %w", host.Name, err)
		}
	}
	if len(suited) == 0 {
		return nil, fmt.Errorf("every host that %s selects is left out", s)
	}
	return suited, nil
}

func (c *connection) submit(ctx context.Context, host inventory.Host, r request) error {
	change := annotations{r.annotation: r.value}
	if r.changesNode(host) {
		// A patch overwrites its object, and two hosts may point to one Node.
		if err := c.annotate(ctx, host.NodeObject.DeepCopy(), change); err != nil {
			return fmt.Errorf("the request is an annotation on its Node: %w", err)
		}
	}
	holder := record.Holder(host.Object, c.namespace)
	if err := c.annotate(ctx, holder, change); err != nil {
		return err
	}
	// The host may have moved on since it was read. The patch gives back the record as the request found it.
	host.Record = record.ReadOn(holder, host.Object)
	return r.refusal(host)
}

// submission is what came of a request for one host.
type submission struct {
	needed bool
	err    error
}

// submitAll returns at once, so that a command which is interrupted has already told of its first hosts.
// Each host's channel gives one value, and until then its object must not be read.
func (c *connection) submitAll(ctx context.Context, hosts []inventory.Host, r request) []chan submission {
	results := make([]chan submission, len(hosts))
	for i := range results {
		results[i] = make(chan submission, 1)
	}
	go func() {
		var group errgroup.Group
		group.SetLimit(writesAtOnce)
		for i, host := range hosts {
			group.Go(func() error {
				result := submission{needed: r.changes(host)}
				if result.needed {
					result.err = c.submit(ctx, host, r)
				}
				results[i] <- result
				return nil
			})
		}
	}()
	return results
}

// annotateHosts changes no host unless the request suits all that are named. A write that fails stops no other,
// so which hosts are changed does not depend on which write was first.
func (a *app) annotateHosts(ctx context.Context, c *connection, s *selection, r request) error {
	operator, err := c.installedOperator(ctx)
	if err != nil {
		return err
	}
	all, hosts, err := c.findHosts(ctx, s)
	if err != nil {
		return err
	}
	if hosts, err = a.suited(s, hosts, r); err != nil {
		return err
	}
	var failures []error
	for i, pending := range c.submitAll(ctx, hosts, r) {
		host, result := hosts[i], <-pending
		switch {
		case result.err != nil:
			failures = append(failures, fmt.Errorf("%s: %w", host.Name, result.err))
			continue
		case result.needed:
			say(a.Out, "%s: %s", host.Name, r.done)
		default:
			say(a.Out, "%s: %s, so there is nothing to do", host.Name, r.unchanged)
		}
		if delay := r.delay(host); delay != "" && (result.needed || r.value != nil) {
			say(a.ErrOut, "%s %s", host.Name, delay)
		}
	}
	if pausing := r.annotation == names.Paused && r.value != nil; all.Fleet.Paused && !pausing {
		say(a.ErrOut, "The fleet is paused, so nothing happens until `oc winch resume`")
	}
	if resuming := r.annotation == names.Paused && r.value == nil; resuming && all.Fleet.Halt() != "" {
		say(a.ErrOut, "The rollout is halted until `oc winch resume`, with no host named")
	}
	if r.annotation == names.Patch && all.Fleet.PatchHalt != "" {
		say(a.ErrOut, "%s", all.Fleet.PatchHalt)
	}
	a.warnIfDown(operator)
	return errors.Join(failures...)
}

// warnIfDown follows a request.
func (a *app) warnIfDown(operator inventory.Operator) {
	if operator.Down() {
		say(a.ErrOut, "%s. Nothing happens until it runs; `oc winch doctor` says more", operator.Message)
	}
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
