package record

import (
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winch-operator/winch/internal/names"
)

// Membership is a host's pool, and what that has put on its Node.
type Membership struct {
	// Name is empty until Winch has seen the host. Declared says that the pool had an object.
	Name     string `json:"name,omitempty"`
	Declared bool   `json:"declared,omitempty"`
	// Labels and Taints are the keys of those that are the pool's to change and remove.
	Labels []string `json:"labels,omitempty"`
	Taints []string `json:"taints,omitempty"`
	// Given are those that the pool last asked for, with their values. A new Node gets them while the pool is lost.
	Given Marks `json:"given,omitzero"`
}

// Covers reports whether every label and taint of another membership is also this one's.
func (m Membership) Covers(other Membership) bool {
	return sets.New(m.Labels...).HasAll(other.Labels...) && sets.New(m.Taints...).HasAll(other.Taints...)
}

// Without leaves out of marks those that are a pool's, and not people's. The worker role may outlast a pool's claim.
func (m Marks) Without(pool Membership) Marks {
	m.Labels = maps.Clone(m.Labels)
	maps.DeleteFunc(m.Labels, func(key, _ string) bool { return key != names.WorkerLabel && slices.Contains(pool.Labels, key) })
	m.Taints = slices.DeleteFunc(slices.Clone(m.Taints), func(taint corev1.Taint) bool { return slices.Contains(pool.Taints, TaintKey(taint)) })
	return m
}

// Pull is the pulling of a pool's images onto a node that is about to open.
type Pull struct {
	Since time.Time `json:"since,omitzero"`
	Ended bool      `json:"ended,omitempty"`
}

// UnderWay reports whether it has begun and not ended.
func (p Pull) UnderWay() bool { return !p.Since.IsZero() && !p.Ended }

// TaintKey gives what tells a taint from the others of its Node.
func TaintKey(taint corev1.Taint) string { return taint.Key + ":" + string(taint.Effect) }

// Defaults are the operator's flags for the pace of a pool that sets none. They are stored for `oc winch plan`.
type Defaults struct {
	MaxUnavailable string        `json:"maxUnavailable,omitempty"`
	Window         string        `json:"window,omitempty"`
	WindowLength   time.Duration `json:"windowLength,omitempty"`
}

// HaltOf gives the halt that stops a pool, if any does.
func (r Rollout) HaltOf(pool string) (Halt, bool) {
	for _, halt := range r.Halts {
		if halt.Shared || halt.Pool == pool {
			return halt, true
		}
	}
	return Halt{}, false
}

// ForgottenPools reads, from the fleet's ConfigMap, the missing pools whose loss an administrator has accepted.
func ForgottenPools(fleet metav1.Object) []string {
	pools := strings.FieldsFunc(strings.ToLower(fleet.GetAnnotations()[names.ForgottenPools]), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	slices.Sort(pools)
	return slices.Compact(pools)
}

// SetForgottenPools is the inverse of ForgottenPools.
func SetForgottenPools(fleet *corev1.ConfigMap, pools []string) {
	if delete(fleet.Annotations, names.ForgottenPools); len(pools) > 0 {
		metav1.SetMetaDataAnnotation(&fleet.ObjectMeta, names.ForgottenPools, strings.Join(pools, ","))
	}
}
