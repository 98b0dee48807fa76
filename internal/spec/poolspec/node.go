package poolspec

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
)

// Claim gives what a host's record must say before its Node is marked: the pool's labels and taints, and those that
// the Node still has from before. Only the record tells them from other people's, since a kubelet can write its
// Node's annotations. fixed are the labels that the host's Machine sets, which a pool leaves alone.
func (p *Pool) Claim(last record.Membership, node *corev1.Node, fixed map[string]string) record.Membership {
	next := last
	if next.Name = p.Name; p.Spec == nil {
		return next
	}
	isFixed := labels.Set(fixed).Has
	next.Declared = p.Declared
	next.Given = record.Marks{Labels: p.labels()}
	maps.DeleteFunc(next.Given.Labels, func(key, _ string) bool { return isFixed(key) })
	next.Labels, next.Taints = slices.Collect(maps.Keys(next.Given.Labels)), nil
	for _, taint := range p.Spec.Taints {
		next.Given.Taints = append(next.Given.Taints, taint.OnNode())
		next.Taints = append(next.Taints, record.TaintKey(taint.OnNode()))
	}
	if node != nil {
		for _, key := range last.Labels {
			// A listed host has the worker role from its join, so that is not the pool's to take away.
			fromJoin := key == names.WorkerLabel && node.Labels[names.BYOHLabel] == "true"
			if _, has := node.Labels[key]; has && !isFixed(key) && !fromJoin {
				next.Labels = append(next.Labels, key)
			}
		}
		for _, taint := range node.Spec.Taints {
			if key := record.TaintKey(taint); slices.Contains(last.Taints, key) {
				next.Taints = append(next.Taints, key)
			}
		}
	}
	next.Labels, next.Taints = sortedSet(next.Labels), sortedSet(next.Taints)
	return next
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// Mark brings the claimed labels and taints of a Node, in memory, to what the pool says.
func (p *Pool) Mark(node *corev1.Node, claimed record.Membership) {
	if p.Spec == nil {
		return
	}
	given := p.labels()
	for _, key := range claimed.Labels {
		if value, wanted := given[key]; wanted {
			metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
		} else {
			delete(node.Labels, key)
		}
	}
	var wanted []corev1.Taint
	for _, taint := range p.Spec.Taints {
		wanted = append(wanted, taint.OnNode())
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return slices.Contains(claimed.Taints, record.TaintKey(taint)) && !slices.Contains(wanted, taint)
	})
	for _, taint := range wanted {
		if slices.Contains(claimed.Taints, record.TaintKey(taint)) && !slices.Contains(node.Spec.Taints, taint) {
			node.Spec.Taints = append(node.Spec.Taints, taint)
		}
	}
}

// Marked reports whether a Node has just the labels and taints that the pool wants of it.
func (p *Pool) Marked(node *corev1.Node, last record.Membership, fixed map[string]string) bool {
	marked := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: maps.Clone(node.Labels)}, Spec: corev1.NodeSpec{Taints: slices.Clone(node.Spec.Taints)}}
	p.Mark(marked, p.Claim(last, node, fixed))
	return maps.Equal(marked.Labels, node.Labels) && slices.Equal(marked.Spec.Taints, node.Spec.Taints)
}

func (p *Pool) labels() labels.Set {
	return labels.Merge(p.Spec.Labels, labels.Set{names.PoolLabel: p.Name})
}
