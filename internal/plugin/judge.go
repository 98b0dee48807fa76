package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/finding"
	"github.com/winch-operator/winch/internal/guard"
	"github.com/winch-operator/winch/internal/machineset"
	"github.com/winch-operator/winch/internal/names"
)

var errNoRules = errors.New("no rule of Winch's concerns it")

// judge puts a document before the rules that its webhook would.
type judge struct {
	// stored is nil without a cluster, where every object counts as new.
	stored    client.Reader
	namespace string
	facts     machineset.Cluster
	key       ssh.PublicKey
}

func (j judge) check(ctx context.Context, d document) (finding.List, error) {
	// A near miss is refused rather than skipped, which would read as a pass.
	is := func(kind string) bool { return canonical(d.Kind) == canonical(kind) }
	switch name := canonical(d.Metadata.Name); {
	// Helm's Chart.yaml has an apiVersion, but is no object.
	case d.Kind == "" && name != "":
		return nil, errors.New("kind is missing")
	case name != d.Metadata.Name && slices.Contains([]string{names.PrivateKeySecret, names.UserDataSecret, names.InstanceList}, name):
		return nil, fmt.Errorf("write `name: %s`", name)
	case is("MachineSet") && !strings.HasPrefix(d.APIVersion, "cluster.x-k8s.io/"):
		return apply(ctx, j, d, machinev1beta1.GroupVersion.WithKind("MachineSet"), names.MachineAPINamespace, j.machineSet)
	case is("Secret") && name == names.PrivateKeySecret:
		return apply(ctx, j, d, coreKind("Secret"), j.namespace, introduced(guard.Key))
	case is("Secret") && name == names.UserDataSecret:
		return apply(ctx, j, d, coreKind("Secret"), names.MachineAPINamespace, introduced(j.userData))
	case is("ConfigMap") && name == names.InstanceList:
		return apply(ctx, j, d, coreKind("ConfigMap"), j.namespace, introduced(guard.List))
	case is("Node") && d.APIVersion == "v1":
		return apply(ctx, j, d, coreKind("Node"), "", guard.Node)
	default:
		return nil, errNoRules
	}
}

func coreKind(kind string) schema.GroupVersionKind { return corev1.SchemeGroupVersion.WithKind(kind) }

// apply decodes a document as the API server would, and judges it against the stored object, which may be nil.
func apply[T any, P interface {
	*T
	client.Object
}](ctx context.Context, j judge, d document, kind schema.GroupVersionKind, namespace string, rules func(stored, object *T) finding.List) (finding.List, error) {
	if apiVersion, name := kind.ToAPIVersionAndKind(); d.TypeMeta != (metav1.TypeMeta{APIVersion: apiVersion, Kind: name}) {
		return nil, fmt.Errorf("write `apiVersion: %s` and `kind: %s`", apiVersion, name)
	}
	object := P(new(T))
	if err := kubejson.Unmarshal(d.raw, object); err != nil {
		return nil, err
	}
	// Kustomize or `oc apply -n` may set the namespace later.
	object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
	if secret, ok := client.Object(object).(*corev1.Secret); ok {
		mergeStringData(secret)
	}
	findings := rules(nil, object)
	// Only for a Node can the stored object add a finding, so any other that has none is spared the request.
	if j.stored == nil || object.GetName() == "" || len(findings) == 0 && kind.Kind != "Node" {
		return findings, nil
	}
	stored := P(new(T))
	if err := j.stored.Get(ctx, client.ObjectKeyFromObject(object), stored); err != nil {
		return findings, client.IgnoreNotFound(err)
	}
	return rules(stored, object), nil
}

func mergeStringData(secret *corev1.Secret) {
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for key, value := range secret.StringData {
		secret.Data[key] = []byte(value)
	}
}

// introduced denies only the faults that the stored object lacks.
func introduced[T any](rules func(*T) finding.List) func(stored, object *T) finding.List {
	return func(stored, object *T) finding.List {
		if stored == nil {
			return rules(object)
		}
		return rules(object).Since(rules(stored))
	}
}

func (j judge) machineSet(stored, set *machinev1beta1.MachineSet) finding.List {
	if stored == nil {
		return machineset.Check(set, j.facts)
	}
	return machineset.CheckUpdate(stored, set, j.facts)
}

// userData accepts the script of any platform while it does not know which one is meant.
func (j judge) userData(secret *corev1.Secret) finding.List {
	candidates := platforms
	if j.facts.Platform != "" {
		candidates = []configv1.PlatformType{j.facts.Platform}
	}
	var findings finding.List
	for _, platform := range candidates {
		if findings = guard.UserData(secret, platform, j.key); len(findings) == 0 {
			break
		}
	}
	return findings
}
