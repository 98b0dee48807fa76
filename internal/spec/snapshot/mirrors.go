package snapshot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
)

// MirrorRule is one entry of a mirror set.
type MirrorRule struct {
	Source string
	// Mirrors are in order of priority, and never empty.
	Mirrors []string
	// ByTag says that the mirrors may resolve tags, and not only serve digests.
	ByTag              bool
	NeverContactSource bool
}

// mirrors lists digest rules and then tag rules, each by the name of their set.
func (r *reading) mirrors(ctx context.Context) error {
	var digests configv1.ImageDigestMirrorSetList
	if err := r.reader.List(ctx, &digests); err != nil {
		return fmt.Errorf("listing ImageDigestMirrorSets: %w", err)
	}
	slices.SortFunc(digests.Items, func(a, b configv1.ImageDigestMirrorSet) int { return strings.Compare(a.Name, b.Name) })
	for _, set := range digests.Items {
		for _, entry := range set.Spec.ImageDigestMirrors {
			r.addMirrors(MirrorRule{Source: entry.Source}, entry.Mirrors, entry.MirrorSourcePolicy)
		}
	}

	var tags configv1.ImageTagMirrorSetList
	if err := r.reader.List(ctx, &tags); err != nil {
		return fmt.Errorf("listing ImageTagMirrorSets: %w", err)
	}
	slices.SortFunc(tags.Items, func(a, b configv1.ImageTagMirrorSet) int { return strings.Compare(a.Name, b.Name) })
	for _, set := range tags.Items {
		for _, entry := range set.Spec.ImageTagMirrors {
			r.addMirrors(MirrorRule{Source: entry.Source, ByTag: true}, entry.Mirrors, entry.MirrorSourcePolicy)
		}
	}
	return nil
}

// addMirrors drops a rule with no mirror, whose policy the API declares void.
func (s *Snapshot) addMirrors(rule MirrorRule, mirrors []configv1.ImageMirror, policy configv1.MirrorSourcePolicy) {
	rule.NeverContactSource = policy == configv1.NeverContactSource
	for _, mirror := range mirrors {
		rule.Mirrors = append(rule.Mirrors, string(mirror))
	}
	if len(rule.Mirrors) > 0 {
		s.Mirrors = append(s.Mirrors, rule)
	}
}
