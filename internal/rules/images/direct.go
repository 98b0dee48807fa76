package images

import (
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/registries"
	"github.com/winch-operator/winch/internal/rules/finding"
)

// checkDirect names the mirror rules that containerd cannot follow by itself: those of an object, or those of all
// objects as direct-pulls is switched on.
func checkDirect(stored Objects, object client.Object) (findings finding.List) {
	after := stored.With(object)
	if !after.Direct() {
		return nil
	}
	rules := after.Rules()
	if stored.Direct() {
		return lostRules(rules, object, "")
	}
	for _, other := range after {
		findings = append(findings, lostRules(rules, other, Name(other)+": ")...)
	}
	return findings
}

func lostRules(all *registries.Rules, object client.Object, owner string) (findings finding.List) {
	list, rules := mirrorRules(object)
	for i, rule := range rules {
		lose := func(field, value, why string) {
			findings = append(findings, directPulls.Warn(fmt.Sprintf("%s%s[%d].%s", owner, list, i, field), value, "under direct-pulls, Windows nodes %s", why))
		}
		scope, _ := registries.Scope(rule.Source)
		if _, inForce := all.Sources[scope]; !inForce {
			continue
		}
		registry := registries.OwnRegistry(scope)
		if registry == "" {
			lose("source", rule.Source, "ignore this rule")
			continue
		}
		for j, entry := range rule.Mirrors {
			if mirror, valid := registries.Scope(entry); valid && !keepsPath(scope, mirror) {
				lose(fmt.Sprintf("mirrors[%d]", j), entry, "leave out this mirror, since it renames the source's path")
			}
		}
		if rule.NeverContactSource && (!all.Sources[registry].NeverContact || !hasDirectMirror(all, registry)) {
			lose("source", rule.Source, "contact this source in spite of NeverContactSource")
		}
	}
	return findings
}

func keepsPath(scope, mirror string) bool {
	_, ok := registries.MirrorPrefix(scope, mirror)
	return ok
}

func hasDirectMirror(all *registries.Rules, registry string) bool {
	for scope, source := range all.Sources {
		usable := func(mirror string) bool { return keepsPath(scope, mirror) }
		if registries.OwnRegistry(scope) == registry && slices.ContainsFunc(slices.Concat(source.ByTag, source.ByDigest), usable) {
			return true
		}
	}
	return false
}
