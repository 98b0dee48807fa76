package lifecycle

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/kube/prepull"
	"github.com/winch-operator/winch/statemachine"
)

func (c *Controller) pullerKey(_ context.Context, pod client.Object) []record.Key {
	if key, ok := c.Ledger.Owner(pod.(*corev1.Pod).Spec.NodeName); ok {
		return []record.Key{key}
	}
	return nil
}

// wantsImages reports whether the node is new, or closed for a revision, and its pool has images.
func (p *pass) wantsImages() bool {
	d, spec := p.record.Disruption, p.target.Pool.Spec
	upgraded := d.Phase == statemachine.Proving && d.Revision != "" && d.Slot
	return spec != nil && len(spec.Images) > 0 && p.node != nil && p.fate() == statemachine.Stays && (upgraded || record.Tainted(p.node))
}

// followPull keeps the pods of a pull that is under way, and no others, and ends the pull when it is done or late.
func (p *pass) followPull(ctx context.Context) (err error) {
	puller := prepull.Puller{Client: p.Client, Namespace: p.options.Namespace}
	if !p.wantsImages() || p.paused() {
		p.record.Pull = record.Pull{}
	}
	if !p.record.Pull.UnderWay() {
		return puller.Clear(ctx, p.record.Node)
	}
	if p.pulled, err = puller.Pull(ctx, p.node, p.target.Pool.Spec); err != nil {
		return err
	}
	p.record.Pull.Ended = p.pulled.Ended || p.reachedOrWake(p.pullDeadline())
	if p.record.Pull.Ended && len(p.pulled.Missing) > 0 {
		p.warn(ctx, "ImagesNotPulled", fmt.Sprintf("The Node %s opens without some images of the pool %s, which its first pods must then wait "+
			"for. Check the names and imagePullSecrets, or raise imagePullTimeout: %s", p.record.Node, p.pool(), strings.Join(p.pulled.Missing, "; ")))
	}
	return nil
}

func (p *pass) pullDeadline() time.Time {
	return prepull.Deadline(p.target.Pool.Spec, p.node, p.record.Pull.Since)
}

// describePull is empty once the pull is over.
func (p *pass) describePull() string {
	if !p.record.Pull.UnderWay() {
		return ""
	}
	message := fmt.Sprintf("The Node %s has %d of the %d images of the pool %s, and opens by %s at the latest.", p.record.Node,
		p.pulled.Pulled, len(p.target.Pool.Spec.Images), p.pool(), p.pullDeadline().UTC().Format(time.RFC3339))
	if len(p.pulled.Missing) > 0 {
		message += " Still to come: " + strings.Join(p.pulled.Missing, "; ")
	}
	return message
}
