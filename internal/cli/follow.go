package cli

import (
	"context"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/names"
)

const (
	// retryDelay is the pause after a watch ends or a look fails.
	retryDelay = time.Second
	// leaseCheck is how often the Lease is looked at anew: nothing announces that it has expired.
	leaseCheck = 10 * time.Second
	// restFactor times the length of a look is left idle after it, to spare the API server while a large fleet is busy.
	restFactor = 3
)

// follow calls look now and after each change to the hosts or the operator, until it is done or ctx ends. Each look reads afresh, so
// none sees the past. Only an error of the first look is final: a restart of the API server ends no script.
func (a *app) follow(ctx context.Context, c *connection, look func() (done bool, err error)) error {
	if done, err := look(); done || err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed := make(chan struct{}, 1)
	go signalChanges(ctx, c, changed, &machinev1beta1.MachineList{}, client.InNamespace(names.MachineAPINamespace))
	go signalChanges(ctx, c, changed, &machinev1beta1.MachineSetList{}, client.InNamespace(names.MachineAPINamespace))
	go signalChanges(ctx, c, changed, &corev1.ConfigMapList{}, client.InNamespace(c.namespace))
	go signalChanges(ctx, c, changed, &corev1.NodeList{}, inventory.WindowsNodes)
	go signalChanges(ctx, c, changed, &appsv1.DeploymentList{}, client.InNamespace(c.namespace))
	go signalChanges(ctx, c, changed, &coordinationv1.LeaseList{}, client.InNamespace(c.namespace))

	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		case <-retry:
		case <-time.After(leaseCheck):
		}
		started := time.Now()
		done, err := look()
		if done {
			return err
		}
		if err != nil && ctx.Err() == nil {
			say(a.ErrOut, "trying again: %v", err)
			retry = time.After(retryDelay)
		}
		select {
		case <-ctx.Done():
		case <-time.After(restFactor * time.Since(started)):
		}
	}
}

// signalChanges also signals whenever it has tried to start a watch, to cover the time in which there was none.
func signalChanges(ctx context.Context, c *connection, changed chan<- struct{}, kind client.ObjectList, selector client.ListOption) {
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		watch, err := c.Watch(ctx, kind, selector)
		signal()
		if err != nil {
			return
		}
		defer context.AfterFunc(ctx, watch.Stop)()
		for range watch.ResultChan() {
			signal()
		}
	}, retryDelay)
}
