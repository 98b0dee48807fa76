// Package controllers simulates the controllers of Kubernetes and OpenShift that a Windows node depends on.
// They share no constants with the product, so a name that it misspells has no effect here either.
package controllers

import (
	"context"
	"errors"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/sandbox/pki"
)

// Cloud holds the instances behind Machines.
type Cloud interface {
	// Launch makes a Machine's instance, or finds the one that it has.
	Launch(request LaunchRequest) (openshift.Instance, error)
	Describe(machine types.UID) (openshift.Instance, bool)
	Terminate(machine types.UID)
	// InstanceOf finds the instance on which a Node's kubelet runs.
	InstanceOf(nodeName, address string) (openshift.Instance, bool)
}

// LaunchRequest is what a cloud is told of a Machine.
type LaunchRequest struct {
	UID        types.UID
	Name, Zone string
	Windows    bool
	UserData   string
}

// Config is what the controllers work with.
type Config struct {
	Cluster openshift.Cluster
	Cloud   Cloud
	// CA is the one that the API server trusts.
	CA, ServiceCA *pki.Authority
	// BesideReal leaves out the work that kube-controller-manager and Machine API do.
	BesideReal bool
}

type controllers struct {
	Config
	client.Client
	mgr ctrl.Manager
	// live reads past the cache.
	live         client.Reader
	publicRoot   []byte
	subnetsGiven atomic.Uint32
}

// Setup adds all the controllers to a manager.
func Setup(ctx context.Context, mgr ctrl.Manager, config Config) error {
	c := &controllers{
		Config: config, Client: mgr.GetClient(), mgr: mgr, live: mgr.GetAPIReader(),
		publicRoot: pki.NewAuthority("Sandbox Public Root").PEM(),
	}
	err := errors.Join(
		c.setupIndexes(ctx), c.setupNodes(), c.setupCertificateRequests(), c.setupServiceCA(), c.setupProxy(), c.setupTrustBundles(),
		c.setupPodCollector(),
	)
	if c.BesideReal {
		return errors.Join(err, c.setupLinuxPods())
	}
	return errors.Join(err, c.setupMachineSets(), c.setupMachines(), c.setupNamespaces(), c.setupTokens(), c.setupDisruptionBudgets())
}

// each reconciles objects that exist.
func each[T client.Object](c *controllers, step func(context.Context, T) (reconcile.Result, error)) reconcile.Reconciler {
	return reconcile.AsReconciler(c.Client, objectStep[T](step))
}

type objectStep[T client.Object] func(context.Context, T) (reconcile.Result, error)

// Reconcile drops a conflict, since the write that won brings the object back.
func (step objectStep[T]) Reconcile(ctx context.Context, object T) (reconcile.Result, error) {
	result, err := step(ctx, object)
	if apierrors.IsConflict(err) {
		return done, nil
	}
	return result, client.IgnoreNotFound(err)
}

var done reconcile.Result

// edit stores what change does to an object, if anything, provided that nobody else has written it since it was read.
func (c *controllers) edit(ctx context.Context, object client.Object, change func()) error {
	patch, changed := patchOf(object, change)
	if !changed {
		return nil
	}
	return c.Patch(ctx, object, patch)
}

// editStatus is edit for the status subresource.
func (c *controllers) editStatus(ctx context.Context, object client.Object, change func()) error {
	patch, changed := patchOf(object, change)
	if !changed {
		return nil
	}
	return c.Status().Patch(ctx, object, patch)
}

func patchOf(object client.Object, change func()) (client.Patch, bool) {
	before := object.DeepCopyObject().(client.Object)
	change()
	return client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), !equality.Semantic.DeepEqual(before, object)
}

// requestsFor names the cached objects that match.
func (c *controllers) requestsFor(ctx context.Context, list client.ObjectList, options ...client.ListOption) []reconcile.Request {
	var requests []reconcile.Request
	if c.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...) == nil {
		_ = meta.EachListItem(list, func(item runtime.Object) error {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(item.(client.Object))})
			return nil
		})
	}
	return requests
}
