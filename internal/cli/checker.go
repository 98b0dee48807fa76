package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/unicode/norm"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kubejson "sigs.k8s.io/json"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/guard"
	"github.com/winch-operator/winch/internal/rules/machineset"
	"github.com/winch-operator/winch/internal/rules/placement"
)

var errNoRules = errors.New("no rule of Winch's concerns it")

// The API server reports these itself, so no webhook does.
var fieldUnknown = finding.Declare("field-unknown", "The object has a field that its kind does not")

// checker applies to a document the rules that its webhook would.
type checker struct {
	// stored is nil without a cluster, where every object counts as new.
	stored    client.Reader
	namespace string
	facts     machineset.Cluster
	// key may be nil, and user data is then judged against the key that it holds.
	key      ssh.PublicKey
	proposal proposal
}

func (k checker) check(ctx context.Context, d document) (finding.List, error) {
	findings, err := k.checkContent(ctx, d)
	// A MachineSet's rules include these.
	if misplaced := placement.Check(&d.PartialObjectMetadata, k.namespace); len(misplaced) > 0 && d.Kind != "MachineSet" {
		if findings = append(findings, misplaced...); errors.Is(err, errNoRules) {
			err = nil
		}
	}
	return findings, err
}

func (k checker) checkContent(ctx context.Context, d document) (finding.List, error) {
	// A near miss is refused rather than skipped, which would read as a pass.
	is := func(kind string) bool {
		return finding.Closest(norm.NFKC.String(canonical(d.Kind)), []string{kind}) != ""
	}
	switch name := canonical(norm.NFKC.String(d.Name)); {
	// Helm's Chart.yaml has an apiVersion, but is no object.
	case d.Kind == "" && name != "":
		return nil, errors.New("kind is missing")
	case name != d.Name && slices.Contains(placement.ObjectNames, name):
		return nil, fmt.Errorf("write `name: %s`", name)
	case is("MachineSet") && !strings.Contains(d.APIVersion, "cluster.x-k8s.io/"):
		return apply(ctx, k, d, machinev1beta1.GroupVersion.WithKind("MachineSet"), names.MachineAPINamespace, k.machineSet(ctx))
	case is("WindowsPool"):
		return apply(ctx, k, d, v1alpha1.GroupVersion.WithKind("WindowsPool"), "", k.pool(ctx))
	case is("Secret") && isSetupSecret(d):
		return apply(ctx, k, d, coreKind("Secret"), k.namespace, k.setupSecret(ctx))
	case is("Secret") && name == names.PrivateKeySecret:
		return apply(ctx, k, d, coreKind("Secret"), k.namespace, privateKey)
	case is("Secret") && name == names.UserDataSecret:
		return apply(ctx, k, d, coreKind("Secret"), names.MachineAPINamespace, k.userData)
	case is("ConfigMap") && name == names.InstanceList:
		return apply(ctx, k, d, coreKind("ConfigMap"), k.namespace, k.list(ctx, d.Namespace))
	case canonical(d.Kind) == "node" && d.APIVersion == "v1":
		return apply(ctx, k, d, coreKind("Node"), "", guard.Node)
	default:
		return nil, errNoRules
	}
}

func coreKind(kind string) schema.GroupVersionKind { return corev1.SchemeGroupVersion.WithKind(kind) }

// rules judge an object against the stored one, which is nil if there is none.
type rules[T any] func(stored, object *T) finding.List

// apply decodes a document as the API server would, and puts it before the rules.
func apply[T any, P interface {
	*T
	client.Object
}](ctx context.Context, k checker, d document, kind schema.GroupVersionKind, namespace string, check rules[T]) (finding.List, error) {
	if apiVersion, name := kind.ToAPIVersionAndKind(); d.TypeMeta != (metav1.TypeMeta{APIVersion: apiVersion, Kind: name}) {
		return nil, fmt.Errorf("write `apiVersion: %s` and `kind: %s`", apiVersion, name)
	}
	object := P(new(T))
	unknown, err := kubejson.UnmarshalStrict(d.raw, object, kubejson.DisallowUnknownFields)
	if err != nil {
		return nil, err
	}
	var findings finding.List
	for _, field := range unknown {
		findings = append(findings, fieldUnknown.Warn(kind.Kind, "", "%v; check its spelling and indentation", field))
	}
	// Kustomize or `oc apply -n` may set the namespace later.
	object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
	if secret, ok := client.Object(object).(*corev1.Secret); ok {
		mergeStringData(secret)
	}
	asNew := sync.OnceValue(func() finding.List { return check(nil, object) })
	// A repository may hold hundreds of MachineSets, and a stored one adds no finding, so a sound one is not looked up.
	if k.stored == nil || object.GetName() == "" || kind.Kind == "MachineSet" && len(asNew()) == 0 {
		return append(findings, asNew()...), nil
	}
	stored := P(new(T))
	switch err := k.stored.Get(ctx, client.ObjectKeyFromObject(object), stored); {
	case apierrors.IsNotFound(err):
		return append(findings, asNew()...), nil
	case err != nil:
		return append(append(findings, asNew()...), finding.Unchecked("the stored object", err)), nil
	default:
		return append(findings, check(stored, object)...), nil
	}
}

func mergeStringData(secret *corev1.Secret) {
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for key, value := range secret.StringData {
		secret.Data[key] = []byte(value)
	}
}

func (k checker) machineSet(ctx context.Context) rules[machinev1beta1.MachineSet] {
	return func(stored, set *machinev1beta1.MachineSet) finding.List {
		return append(machineset.CheckChange(stored, set, k.facts), k.poolOfSet(ctx, set)...)
	}
}

func privateKey(stored, secret *corev1.Secret) finding.List {
	return finding.Introduced(guard.Key, stored, secret)
}

func (k checker) list(ctx context.Context, namespace string) rules[corev1.ConfigMap] {
	readHosts := func() ([]client.Object, error) {
		// A list in another namespace removes no node.
		if k.stored == nil || cmp.Or(namespace, k.namespace) != k.namespace {
			return nil, nil
		}
		return record.Objects(ctx, machinesOptional{k.stored}, k.namespace)
	}
	return func(stored, list *corev1.ConfigMap) finding.List {
		return append(guard.ListChange(stored, list, readHosts), k.poolsOfList(ctx, list)...)
	}
}

// userData accepts the script of any platform while it does not know which one is meant.
func (k checker) userData(stored, secret *corev1.Secret) finding.List {
	candidates := platforms
	if k.facts.Platform != "" {
		candidates = []configv1.PlatformType{k.facts.Platform}
	}
	var findings finding.List
	for _, platform := range candidates {
		rule := func(secret *corev1.Secret) finding.List { return guard.UserData(secret, platform, k.key) }
		if findings = finding.Introduced(rule, stored, secret); len(findings) == 0 {
			break
		}
	}
	return findings
}
