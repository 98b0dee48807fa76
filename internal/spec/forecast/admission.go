package forecast

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/rules/finding"
	rules "github.com/winch-operator/winch/internal/rules/pool"
)

var drainsNodes = finding.Declare("pool-drains", "The change will drain nodes")

// Rules gives what a pool is judged against. secrets must bypass any cache, which holds only some.
func (c *Cluster) Rules(ctx context.Context, secrets client.Reader) rules.Cluster {
	return rules.Cluster{Pools: c.Objects, Named: c.NamedPools(), Secret: func(name string) (*corev1.Secret, error) {
		if known := c.Secrets[name]; known != nil {
			return known, nil
		}
		secret := &corev1.Secret{}
		return secret, secrets.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: name}, secret)
	}}
}

// CheckPool judges a request to store a pool, and warns of the drains that will follow one that passes.
func (c *Cluster) CheckPool(ctx context.Context, stored, pool *v1alpha1.WindowsPool, secrets client.Reader) finding.List {
	findings := rules.CheckChange(stored, pool, c.Rules(ctx, secrets))
	if len(findings.With(finding.Deny)) > 0 || stored != nil && reflect.DeepEqual(stored.Spec, pool.Spec) {
		return findings
	}
	return append(findings, c.warnOfDrains(ctx, "spec", pool, []string{pool.Name})...)
}

// CheckSecret is CheckPool for a setup Secret.
func (c *Cluster) CheckSecret(ctx context.Context, stored, secret *corev1.Secret) finding.List {
	findings := finding.Introduced(rules.Secret, stored, secret)
	if len(findings.With(finding.Deny)) > 0 || stored != nil && reflect.DeepEqual(stored.Data, secret.Data) {
		return findings
	}
	var users []string
	for name, pool := range c.Objects {
		if slices.ContainsFunc(pool.Spec.Setup, func(step v1alpha1.SetupStep) bool { return step.Secret == secret.Name }) {
			users = append(users, name)
		}
	}
	slices.Sort(users)
	return append(findings, c.warnOfDrains(ctx, "data", secret, users)...)
}

func (c *Cluster) warnOfDrains(ctx context.Context, field string, object client.Object, pools []string) (findings finding.List) {
	if c.Quiet || len(pools) == 0 {
		return nil
	}
	if err := c.Propose(ctx, object); err != nil {
		return finding.List{finding.Unchecked(field, err)}
	}
	steps := c.Steps(nil, time.Now())
	for _, pool := range pools {
		if drains := DrainsIn(steps, pool); drains.Nodes > 0 {
			findings = append(findings, drains.warning(field, c.Fleet.Paused))
		}
	}
	return findings
}

// Drains sums up those of one pool.
type Drains struct {
	Pool   string `json:"pool"`
	Nodes  int    `json:"nodes"`
	AtOnce int    `json:"atOnce"`
	// From is zero if the first needs to wait for no window or soak.
	From time.Time `json:"from,omitzero"`
	// Held counts the nodes that wait for an administrator, and HeldBy says for what the first does.
	Held   int    `json:"held"`
	HeldBy string `json:"heldBy,omitempty"`
	// behind says that the first drain comes after those of other pools.
	behind bool
}

// DrainsIn sums up the ordered steps of one pool.
func DrainsIn(steps []Step, pool string) Drains {
	drains, inRound := Drains{Pool: pool}, map[int]int{}
	for _, step := range steps {
		if step.Pool != pool || !step.Drain {
			continue
		}
		if drains.Nodes++; step.HeldBy != "" {
			if drains.Held++; drains.Held == 1 {
				drains.HeldBy = step.HeldBy
			}
			continue
		}
		if len(inRound) == 0 {
			drains.From, drains.behind = step.NotBefore, step.Round > 1
		}
		inRound[step.Round]++
		drains.AtOnce = max(drains.AtOnce, inRound[step.Round])
	}
	return drains
}

func (d Drains) warning(field string, fleetPaused bool) finding.Finding {
	return drainsNodes.Warn(field, "", "%s; see oc winch plan", d.Describe(fleetPaused))
}

// Describe says it in a sentence with no full stop.
func (d Drains) Describe(fleetPaused bool) string {
	text := fmt.Sprintf("Winch will drain %d nodes of the pool %s", d.Nodes, d.Pool)
	if d.Nodes == 1 {
		text = "Winch will drain 1 node of the pool " + d.Pool
	}
	from := "starting now"
	switch {
	case d.Held == d.Nodes:
		return fmt.Sprintf("%s, but not yet (%s)", text, d.HeldBy)
	case fleetPaused:
		from = "once the fleet is resumed"
	case !d.From.IsZero():
		from = "from " + d.From.UTC().Format(time.RFC3339)
	case d.behind:
		from = "after nodes of other pools"
	}
	if text = fmt.Sprintf("%s, %d at a time, %s", text, d.AtOnce, from); d.Held > 0 {
		text += fmt.Sprintf(", but %d not yet (%s)", d.Held, d.HeldBy)
	}
	return text
}
