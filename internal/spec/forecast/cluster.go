// Package forecast says what the rollout will do, by running its ledger on hosts that take every change at once and well.
package forecast

import (
	"context"
	"fmt"
	"slices"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/host/instances"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/host/source"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/machineset"
	"github.com/winch-operator/winch/internal/spec/poolspec"
)

// Cluster is the hosts and pools as they are, or as they would be.
type Cluster struct {
	inventory.Inventory
	poolspec.Sources
	// Proposed counts the objects that are taken as applied.
	Proposed int
	// Quiet leaves out the warnings of drains, for one who will ask for the steps.
	Quiet bool

	sets map[string]*machinev1beta1.MachineSet
	// entries are those of a proposed list, by host. It is nil if none is proposed.
	entries map[string]instances.Entry

	reader    client.Reader
	namespace string
}

// Read looks at the cluster.
func Read(ctx context.Context, reader client.Reader, namespace string) (*Cluster, error) {
	all, err := inventory.Read(ctx, reader, namespace)
	if err != nil {
		return nil, err
	}
	var sets machinev1beta1.MachineSetList
	if err := reader.List(ctx, &sets, client.InNamespace(names.MachineAPINamespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing MachineSets: %w", err)
	}
	return Of(ctx, reader, namespace, all, sets.Items)
}

// Of is Read for one who has the hosts and the MachineSets.
func Of(ctx context.Context, reader client.Reader, namespace string, all inventory.Inventory, sets []machinev1beta1.MachineSet) (*Cluster, error) {
	sources, err := poolspec.Read(ctx, reader, namespace)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Inventory: all, Sources: sources, sets: map[string]*machinev1beta1.MachineSet{}, reader: reader, namespace: namespace}
	for i := range sets {
		if sets[i].Namespace == names.MachineAPINamespace {
			c.sets[sets[i].Name] = &sets[i]
		}
	}
	return c, nil
}

// Propose takes a pool, a setup Secret, a MachineSet or the list as if it were applied.
func (c *Cluster) Propose(ctx context.Context, object client.Object) error {
	c.Proposed++
	switch object := object.(type) {
	case *v1alpha1.WindowsPool:
		c.Objects[object.Name] = object
		return c.ReadSecrets(ctx, c.reader, c.namespace, object)
	case *machinev1beta1.MachineSet:
		c.sets[object.Name] = object
	case *corev1.Secret:
		c.Secrets[object.Name] = object
	case *corev1.ConfigMap:
		entries, _ := instances.Parse(object.Data)
		c.entries = map[string]instances.Entry{}
		for _, entry := range entries {
			c.entries[entry.Host] = entry
		}
	}
	return nil
}

// Pools gives the pools as the operator takes them.
func (c *Cluster) Pools() poolspec.Pools {
	return c.Resolve(c.Fleet.DefaultDeclared || slices.ContainsFunc(c.Hosts, func(host inventory.Host) bool { return poolspec.DefaultDeclared(host.Record) }))
}

// Problems says why hosts can be given no revision, once for each pool of which that is so.
func (c *Cluster) Problems() (problems []string) {
	pools := c.Pools()
	for _, host := range c.Hosts {
		if problem := pools.For(c.PoolNamedBy(host)).Problem.Message; problem != "" && !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	return problems
}

// PoolNamedBy gives the pool that a host names.
func (c *Cluster) PoolNamedBy(host inventory.Host) string {
	if entry, listed := c.proposedEntry(host); listed {
		return names.Pool(entry.Pool)
	}
	return source.NamedPool(host.Object, host.Record, func(name string) *machinev1beta1.MachineSet { return c.sets[name] })
}

func (c *Cluster) proposedEntry(host inventory.Host) (entry instances.Entry, listed bool) {
	if key, _ := record.KeyOf(host.Object); key.Listed {
		if entry, listed = c.entries[instances.Host(host.Name)]; !listed {
			entry, listed = c.entries[host.Address]
		}
	}
	return entry, listed
}

// NamedPools lists the pools that hosts and MachineSets name.
func (c *Cluster) NamedPools() []string {
	var named []string
	for _, host := range c.Hosts {
		named = append(named, c.PoolNamedBy(host))
	}
	for _, set := range c.sets {
		if inventory.ManagedSet(set) {
			named = append(named, machineset.Pool(set))
		}
	}
	for _, entry := range c.entries {
		named = append(named, names.Pool(entry.Pool))
	}
	slices.Sort(named)
	return slices.Compact(named)
}
