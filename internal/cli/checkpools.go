package cli

import (
	"context"
	"encoding/json"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/machineset"
	"github.com/winch-operator/winch/internal/rules/pool"
	"github.com/winch-operator/winch/internal/spec/forecast"
)

// proposal is the cluster as it would be after the documents that have been checked so far.
type proposal struct {
	// cluster is nil offline. It reads the cluster the first time that it is called.
	cluster func() (*forecast.Cluster, error)
	// offline holds the pools of the files, where there is no cluster.
	offline pool.Pools
	// takesAll has every MachineSet and list taken in, and not only those that name a pool.
	takesAll bool
}

// propose applies a rule that needs the cluster, if there is one, and then takes the object as applied.
func (k checker) propose(ctx context.Context, object client.Object, rule func(*forecast.Cluster) finding.List) finding.List {
	if k.proposal.cluster == nil {
		return nil
	}
	cluster, err := k.proposal.cluster()
	if err != nil {
		return finding.List{finding.Unchecked("pools", err)}
	}
	findings := rule(cluster)
	if err := cluster.Propose(ctx, object); err != nil {
		findings = append(findings, finding.Unchecked("spec.setup", err))
	}
	return findings
}

func (k checker) hasPools() bool {
	if k.proposal.cluster == nil {
		return false
	}
	_, err := k.proposal.cluster()
	return err == nil
}

func (k checker) pool(ctx context.Context) rules[v1alpha1.WindowsPool] {
	return func(stored, object *v1alpha1.WindowsPool) (findings finding.List) {
		if !k.hasPools() {
			findings = pool.CheckChange(stored, object, pool.Cluster{Pools: k.proposal.offline})
			k.proposal.offline[object.Name] = object
		}
		return append(findings, k.propose(ctx, object, func(c *forecast.Cluster) finding.List { return c.CheckPool(ctx, stored, object, k.stored) })...)
	}
}

func (k checker) setupSecret(ctx context.Context) rules[corev1.Secret] {
	return func(stored, secret *corev1.Secret) (findings finding.List) {
		if k.namespace != "" && secret.Namespace != k.namespace {
			return finding.List{pool.SecretElsewhere(secret.Namespace, k.namespace)}
		}
		if !k.hasPools() {
			findings = finding.Introduced(pool.Secret, stored, secret)
		}
		return append(findings, k.propose(ctx, secret, func(c *forecast.Cluster) finding.List { return c.CheckSecret(ctx, stored, secret) })...)
	}
}

func (k checker) poolOfSet(ctx context.Context, set *machinev1beta1.MachineSet) finding.List {
	if !inventory.ManagedSet(set) || machineset.Pool(set) == names.DefaultPool && !k.proposal.takesAll {
		return nil
	}
	return k.propose(ctx, set, func(c *forecast.Cluster) finding.List { return c.Objects.CheckSet(set) })
}

func (k checker) poolsOfList(ctx context.Context, list *corev1.ConfigMap) finding.List {
	if namesNone := len(pool.Pools{}.CheckList(list)) == 0; list.Namespace != k.namespace || namesNone && !k.proposal.takesAll {
		return nil
	}
	return k.propose(ctx, list, func(c *forecast.Cluster) finding.List { return c.Objects.CheckList(list) })
}

func isSetupSecret(d document) bool {
	var secret struct {
		Type string `json:"type"`
	}
	return json.Unmarshal(d.raw, &secret) == nil && secret.Type == names.SetupSecretType
}
