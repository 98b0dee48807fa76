// Package images reads the objects that say where images come from, and finds what in them Windows nodes cannot follow.
package images

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/registries"
)

// Kinds are those of Objects.
func Kinds() []client.Object {
	return []client.Object{
		&configv1.Image{}, &configv1.ImageDigestMirrorSet{}, &configv1.ImageTagMirrorSet{}, &operatorv1alpha1.ImageContentSourcePolicy{},
	}
}

// Objects are a cluster's Image, mirror sets and ImageContentSourcePolicies.
type Objects []client.Object

// Read lists them by name.
func Read(ctx context.Context, reader client.Reader) (Objects, error) {
	var objects Objects
	for _, list := range []client.ObjectList{
		&configv1.ImageList{}, &configv1.ImageDigestMirrorSetList{}, &configv1.ImageTagMirrorSetList{}, &operatorv1alpha1.ImageContentSourcePolicyList{},
	} {
		err := reader.List(ctx, list)
		if err == nil {
			err = meta.EachListItem(list, func(item runtime.Object) error {
				objects = append(objects, item.(client.Object))
				return nil
			})
		}
		if err != nil {
			return nil, fmt.Errorf("reading %T: %w", list, err)
		}
	}
	slices.SortStableFunc(objects, func(a, b client.Object) int { return strings.Compare(a.GetName(), b.GetName()) })
	return objects, nil
}

// Name gives an object's kind and name.
func Name(object client.Object) string {
	_, kind, _ := strings.Cut(fmt.Sprintf("%T", object), ".")
	return kind + " " + object.GetName()
}

// With gives the objects as they are once one is stored.
func (o Objects) With(object client.Object) Objects {
	return append(o.Without(object), object)
}

// Without gives the objects as they are once one is deleted.
func (o Objects) Without(object client.Object) Objects {
	return slices.DeleteFunc(slices.Clone(o), func(other client.Object) bool { return Name(other) == Name(object) })
}

// Settings is Image cluster, or nil.
func (o Objects) Settings() *configv1.Image {
	for _, object := range o {
		if image, ok := object.(*configv1.Image); ok && image.Name == names.ImageSettings {
			return image
		}
	}
	return nil
}

// Direct reports whether an administrator has asked that pulls do without the agent.
func (o Objects) Direct() bool {
	settings := o.Settings()
	return settings != nil && isTrue(settings.Annotations[names.DirectPulls])
}

func isTrue(value string) bool { return strings.EqualFold(strings.TrimSpace(value), "true") }

// Rules gives what the objects say, without logins.
func (o Objects) Rules() *registries.Rules {
	var config registries.Config
	if settings := o.Settings(); settings != nil {
		sources := settings.Spec.RegistrySources
		config.Insecure, config.Blocked, config.Allowed = sources.InsecureRegistries, sources.BlockedRegistries, sources.AllowedRegistries
	}
	for _, object := range o {
		_, rules := mirrorRules(object)
		config.Mirrors = append(config.Mirrors, rules...)
	}
	return config.Rules()
}

// Digest identifies what the objects ask of hosts, so that the plugin can tell whether the operator has seen it.
func (o Objects) Digest() string {
	rules, _ := json.Marshal(o.Rules()) // Text and flags always encode.
	return fmt.Sprintf("%.8x", sha256.Sum256(strconv.AppendBool(rules, o.Direct())))
}

// mirrorRules gives an object's rules, and the field that lists them.
func mirrorRules(object client.Object) (field string, rules []registries.MirrorRule) {
	add := func(source string, mirrors []configv1.ImageMirror, policy configv1.MirrorSourcePolicy, byTag bool) {
		rule := registries.MirrorRule{Source: source, ByTag: byTag, NeverContactSource: policy == configv1.NeverContactSource}
		for _, mirror := range mirrors {
			rule.Mirrors = append(rule.Mirrors, string(mirror))
		}
		rules = append(rules, rule)
	}
	switch object := object.(type) {
	case *configv1.ImageDigestMirrorSet:
		field = "spec.imageDigestMirrors"
		for _, entry := range object.Spec.ImageDigestMirrors {
			add(entry.Source, entry.Mirrors, entry.MirrorSourcePolicy, false)
		}
	case *configv1.ImageTagMirrorSet:
		field = "spec.imageTagMirrors"
		for _, entry := range object.Spec.ImageTagMirrors {
			add(entry.Source, entry.Mirrors, entry.MirrorSourcePolicy, true)
		}
	case *operatorv1alpha1.ImageContentSourcePolicy:
		field = "spec.repositoryDigestMirrors"
		for _, entry := range object.Spec.RepositoryDigestMirrors {
			rules = append(rules, registries.MirrorRule{Source: entry.Source, Mirrors: entry.Mirrors})
		}
	}
	return field, rules
}
