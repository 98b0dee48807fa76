// Package poolspec turns WindowsPools into what hosts and the rollout need of them.
package poolspec

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/host/ledger"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/rules/finding"
	rules "github.com/winch-operator/winch/internal/rules/pool"
	"github.com/winch-operator/winch/internal/rules/window"
	"github.com/winch-operator/winch/internal/spec/render"
)

// Pool is what a pool asks of its hosts.
type Pool struct {
	Name string
	// Declared says that it has an object.
	Declared bool
	// Spec is nil for a pool that is missing or invalid, whose hosts keep all that they have.
	Spec *v1alpha1.WindowsPoolSpec
	Own  render.Pool
	// Problem says why its hosts can be given no revision, if they cannot.
	Problem reason.Cause
}

// Sources are what pools are made from.
type Sources struct {
	Objects rules.Pools
	// Secrets are the setup Secrets, by name.
	Secrets map[string]*corev1.Secret
	// Forgotten are the missing pools whose loss an administrator has accepted.
	Forgotten []string
}

// Read gathers the sources. They are a cache's own, so replace an object instead of changing it.
func Read(ctx context.Context, reader client.Reader, namespace string) (Sources, error) {
	objects, err := rules.List(ctx, reader)
	if err != nil {
		return Sources{}, err
	}
	var fleet corev1.ConfigMap
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: names.FleetConfigMap}, &fleet); client.IgnoreNotFound(err) != nil {
		return Sources{}, err
	}
	sources := Sources{Objects: objects, Secrets: map[string]*corev1.Secret{}, Forgotten: record.ForgottenPools(&fleet)}
	for _, object := range sources.Objects {
		if err := sources.ReadSecrets(ctx, reader, namespace, object); err != nil {
			return Sources{}, err
		}
	}
	return sources, nil
}

// ReadSecrets adds those of a pool's setup Secrets that exist and are not among the sources yet.
func (s Sources) ReadSecrets(ctx context.Context, reader client.Reader, namespace string, object *v1alpha1.WindowsPool) error {
	if len(rules.Check(object).With(finding.Deny)) > 0 {
		return nil
	}
	for _, step := range object.Spec.Setup {
		if s.Secrets[step.Secret] != nil {
			continue
		}
		var secret corev1.Secret
		if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: step.Secret}, &secret); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reading the Secret of the setup step %s: %w", step.Name, err)
		}
		if secret.Type == names.SetupSecretType {
			s.Secrets[step.Secret] = &secret
		}
	}
	return nil
}

// Pools are those that exist.
type Pools struct {
	ByName map[string]*Pool
	// DefaultDeclared says that the default pool has, or has lost, an object.
	DefaultDeclared bool
	forgotten       []string
}

// DefaultDeclared reports whether a host was last seen in a default pool that had an object. Machines remember that
// through a reinstall.
func DefaultDeclared(stored record.Record) bool {
	return stored.Membership.Name == names.DefaultPool && stored.Membership.Declared
}

// Resolve makes the pools. The default pool needs no object unless it has had one.
func (s Sources) Resolve(defaultWasDeclared bool) Pools {
	pools := Pools{ByName: map[string]*Pool{}}
	for name, object := range s.Objects {
		pools.ByName[name] = s.resolve(object)
	}
	pools.forgotten = slices.DeleteFunc(slices.Clone(s.Forgotten), func(name string) bool { return s.Objects[name] != nil || name == names.DefaultPool })
	pools.DefaultDeclared = s.Objects[names.DefaultPool] != nil || defaultWasDeclared && !slices.Contains(s.Forgotten, names.DefaultPool)
	if !pools.DefaultDeclared {
		pools.ByName[names.DefaultPool] = &Pool{Name: names.DefaultPool, Spec: &v1alpha1.WindowsPoolSpec{}}
	}
	return pools
}

func (s Sources) resolve(object *v1alpha1.WindowsPool) *Pool {
	pool := &Pool{Name: object.Name, Declared: true}
	if denials := rules.Check(object).With(finding.Deny); len(denials) > 0 {
		pool.Problem = reason.PoolInvalid.Because("The pool %s is not applied, so its hosts keep what they have and new ones wait: %s", pool.Name, denials[0])
		return pool
	}
	pool.Spec = &object.Spec
	scripts := map[string][]byte{}
	for _, step := range object.Spec.Setup {
		const waiting = "The setup step %s of the pool %s has no script, so its hosts take no revision and new ones wait. The Secret %s in Winch's namespace: %s"
		secret := s.Secrets[step.Secret]
		if secret == nil {
			pool.Problem = reason.SetupScriptMissing.Because(waiting, step.Name, pool.Name, step.Secret, "create it, with the type "+names.SetupSecretType+".")
			return pool
		}
		if denials := rules.Secret(secret).With(finding.Deny); len(denials) > 0 {
			pool.Problem = reason.SetupScriptMissing.Because(waiting, step.Name, pool.Name, step.Secret, denials[0])
			return pool
		}
		scripts[step.Secret] = secret.Data[names.SetupScriptField]
	}
	pool.Own = render.PoolOf(pool.Spec, scripts)
	return pool
}

// For gives the pool of the hosts that name one.
func (p Pools) For(name string) *Pool {
	if pool := p.ByName[name]; pool != nil {
		return pool
	}
	if slices.Contains(p.forgotten, name) {
		return p.For(names.DefaultPool)
	}
	return &Pool{Name: name, Problem: ledger.PoolMissing(name)}
}

// Goals gives each pool's part of the rollout's goal, from the part that they share.
func (p Pools) Goals(shared ledger.Common) map[string]ledger.PoolGoal {
	goals := map[string]ledger.PoolGoal{}
	for name, pool := range p.ByName {
		goal := ledger.PoolGoal{Policy: pool.policy(shared.Defaults), Problem: pool.Problem, Invalid: pool.Spec == nil}
		goal.After = slices.DeleteFunc(goal.After, func(other string) bool { return slices.Contains(p.forgotten, other) })
		if shared.Revision != "" && pool.Problem == (reason.Cause{}) {
			goal.Revision, goal.Services = ledger.Revision(shared.Revision, pool.Own.Digest()), pool.Own.Fingerprints(shared.Services)
		}
		goals[name] = goal
	}
	return goals
}

func (p *Pool) policy(defaults ledger.Policy) ledger.Policy {
	if p.Spec == nil {
		return ledger.Policy{}
	}
	policy, rollout := defaults, p.Spec.Rollout
	if rollout.MaxUnavailable != "" {
		policy.MaxUnavailable = rollout.MaxUnavailable.IntOrPercent()
	}
	if rollout.Window != nil {
		// The rules have parsed it.
		policy.Window, _ = window.Parse(rollout.Window.Schedule, rollout.Window.Duration.Or(0))
	}
	policy.Paused, policy.After, policy.Soak = rollout.Paused, rules.After(p.Spec), rollout.Soak.Or(0)
	return policy
}
