package pool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
)

var (
	noSuchPool    = finding.Declare("pool-missing", "A MachineSet, a Machine, an entry or `after` names a pool that does not exist")
	unused        = finding.Declare("pool-unused", "No host and no MachineSet names the pool")
	secretMissing = finding.Declare("pool-secret-missing", "A Secret that the pool names does not exist")
)

// Pools are by name.
type Pools map[string]*v1alpha1.WindowsPool

// List reads every pool. They may be a cache's own, so replace one instead of changing it.
func List(ctx context.Context, reader client.Reader) (Pools, error) {
	var list v1alpha1.WindowsPoolList
	if err := reader.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing pools: %w", err)
	}
	pools := Pools{}
	for i := range list.Items {
		pools[list.Items[i].Name] = &list.Items[i]
	}
	return pools, nil
}

// Cluster is what a pool is judged against besides itself.
type Cluster struct {
	Pools Pools
	// Named lists the pools that hosts and MachineSets name.
	Named []string
	// Secret reads one in Winch's namespace. It is nil offline, where Pools are only those of the files at hand.
	Secret func(name string) (*corev1.Secret, error)
}

// CheckChange judges a request: only a fault that it introduces is denied. stored is nil for a new pool.
func CheckChange(stored, pool *v1alpha1.WindowsPool, cluster Cluster) finding.List {
	return finding.Introduced(cluster.Check, stored, pool)
}

// Check judges a pool by itself and in the cluster.
func (cluster Cluster) Check(pool *v1alpha1.WindowsPool) finding.List {
	own := Check(pool)
	if slices.ContainsFunc(own, func(f finding.Finding) bool { return f.Rule == tooMany.Name }) {
		return own
	}
	own = append(own, cluster.Pools.Circles(pool)...)
	if cluster.Secret == nil {
		return own
	}
	for i, name := range After(&pool.Spec) {
		if name != pool.Name {
			own = append(own, cluster.Pools.missing(item("spec.rollout.after", i), name, "this pool takes no shared change")...)
		}
	}
	if pool.Name != names.DefaultPool && !slices.Contains(cluster.Named, pool.Name) {
		own = append(own, unused.Warn("metadata.name", pool.Name, "no host names this pool yet; label a MachineSet %s=%s, or add pool=%[2]s to an entry",
			names.PoolLabel, pool.Name))
	}
	for _, f := range cluster.secrets(pool) {
		if !slices.Contains(own, f) {
			own = append(own, f)
		}
	}
	return own
}

// Circles finds the entries of a pool's `after` that lead back to it through other pools.
func (p Pools) Circles(pool *v1alpha1.WindowsPool) (findings finding.List) {
	for i, first := range After(&pool.Spec) {
		if path := p.path(first, pool.Name, map[string]bool{}); len(path) > 1 {
			findings = append(findings, circle.Deny(item("spec.rollout.after", i), first,
				"the pools would wait for each other (%s after %s); take one out of its list", pool.Name, strings.Join(path, " after ")))
		}
	}
	return findings
}

func (p Pools) path(from, to string, seen map[string]bool) []string {
	if from == to {
		return []string{to}
	}
	if seen[from] || p[from] == nil {
		return nil
	}
	seen[from] = true
	for _, next := range After(&p[from].Spec) {
		if rest := p.path(next, to, seen); rest != nil {
			return append([]string{from}, rest...)
		}
	}
	return nil
}

// NamedByHost warns of a host's pool that does not exist.
func (p Pools) NamedByHost(field, typed string) finding.List {
	return p.missing(field, names.Pool(typed), "new hosts wait and joined ones keep what they have")
}

func (p Pools) missing(field, name, meanwhile string) finding.List {
	if name == names.DefaultPool || p[name] != nil {
		return nil
	}
	fix := "create it"
	if meant := finding.Closest(name, slices.Sorted(maps.Keys(p))); meant != "" {
		fix = "write " + meant + ", or create it"
	}
	return finding.List{noSuchPool.Warn(field, name, "there is no such WindowsPool, and until there is, %s; %s", meanwhile, fix)}
}

func (cluster Cluster) secrets(pool *v1alpha1.WindowsPool) (findings finding.List) {
	read := func(field, name, meanwhile string) *corev1.Secret {
		var c check
		if c.secretName(field, name); len(c.findings) > 0 {
			return nil
		}
		secret, err := cluster.Secret(name)
		switch {
		case err == nil:
			return secret
		case apierrors.IsNotFound(err):
			findings = append(findings, secretMissing.Warn(field, name, "there is no such Secret in Winch's namespace, and until there is, %s; create it", meanwhile))
		default:
			findings = append(findings, finding.Unchecked(field, err))
		}
		return nil
	}
	for i, step := range pool.Spec.Setup {
		field := item("spec.setup", i) + ".secret"
		if secret := read(field, step.Secret, "the pool's hosts take no revision and new ones wait"); secret != nil && secret.Type != names.SetupSecretType {
			findings = append(findings, wrongType(field, step.Secret))
		}
	}
	for i, secret := range pool.Spec.ImagePullSecrets {
		read(item("spec.imagePullSecrets", i)+".name", secret.Name, "private images are not pulled")
	}
	return findings
}
