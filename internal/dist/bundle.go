package dist

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/release"
	"github.com/winch-operator/winch/internal/spec/render"
	"github.com/winch-operator/winch/manifests"
)

// plainKinds are those of Winch's manifests that OLM installs as they are.
var plainKinds = []string{
	"ClusterRole", "ClusterRoleBinding", "ConfigMap", "CustomResourceDefinition", "NetworkPolicy", "PodDisruptionBudget",
	"Role", "RoleBinding", "Service", "ServiceAccount",
}

// bundle is Winch with the payload of one release.
type bundle struct {
	release release.Release
	csv     *olm.ClusterServiceVersion
	files   files
	image   image
}

// bundleVersion orders the bundles of one version of Winch by their release, so that a later channel is an upgrade.
func (p *packer) bundleVersion(r release.Release) semver.Version {
	separator := "-"
	if len(p.version.Pre) > 0 {
		separator = "."
	}
	return semver.MustParse(p.Version + separator + "ocp." + r.Name())
}

// csvVersion sets the FIPS build just after the ordinary one: OLM takes two bundles of one name for the same.
func (p *packer) csvVersion(r release.Release, fips bool) semver.Version {
	v := p.bundleVersion(r)
	if fips {
		v.Pre = append(v.Pre, semver.PRVersion{VersionStr: "fips"})
	}
	return v
}

func (p *packer) newBundle(r release.Release, defaultChannel string) (*bundle, error) {
	images := []types.Image{{Name: placeholderImage, NewName: p.image.repository, Digest: p.image.digest.String()}}
	if r.Digest != "" {
		images = append(images, types.Image{Name: release.PayloadRepository, Digest: r.Digest})
	}
	objects, err := p.build(r.Overlay(), images...)
	if err != nil {
		return nil, err
	}
	b := &bundle{release: r, csv: newCSV(p.csvVersion(r, p.operator.fips()), r), files: files{}}
	b.csv.Annotations["containerImage"] = p.image.byDigest()
	b.csv.Spec.RelatedImages = []olm.RelatedImage{
		{Name: "operator", Image: p.image.byDigest()}, {Name: "payload", Image: payloadImage(r)}, {Name: "pause", Image: render.PauseImage},
	}
	rest, err := b.takePermissions(objects.Resources())
	if err != nil {
		return nil, err
	}
	for _, object := range rest {
		if err := b.add(object); err != nil {
			return nil, fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	b.grantOLMDuties()
	labels := map[string]string{"com.redhat.openshift.versions": "v" + r.Name() + "-v" + r.Last()}
	for key, value := range map[string]string{
		"mediatype": "registry+v1", "manifests": "manifests/", "metadata": "metadata/",
		"package": names.Operator, "channels": r.Channel(), "channel.default": defaultChannel,
	} {
		labels["operators.operatorframework.io.bundle."+key+".v1"] = value
	}
	var csvErr error
	b.files["manifests/"+names.Operator+".clusterserviceversion.yaml"], csvErr = yaml.Marshal(b.csv)
	b.files["metadata/annotations.yaml"], err = yaml.Marshal(map[string]map[string]string{"annotations": labels})
	b.image = p.sideImage("bundle", p.bundleVersion(r).String(), labels, b.files.entries(""))
	return b, errors.Join(csvErr, err)
}

func decode[T any](object *resource.Resource) (typed T, err error) {
	text, err := object.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(text, &typed)
	}
	return typed, err
}

// takePermissions moves each role that is bound to one of Winch's own accounts into the ClusterServiceVersion, since
// only OLM knows the namespace that they will be in. It gives the objects that are left.
func (b *bundle) takePermissions(objects []*resource.Resource) ([]*resource.Resource, error) {
	byName := map[string]*resource.Resource{}
	for _, object := range objects {
		byName[object.GetKind()+"/"+object.GetName()] = object
	}
	taken, strategy := map[*resource.Resource]bool{}, &b.csv.Spec.InstallStrategy.StrategySpec
	for _, object := range objects {
		granted := map[string]*[]olm.StrategyDeploymentPermissions{
			"RoleBinding": &strategy.Permissions, "ClusterRoleBinding": &strategy.ClusterPermissions,
		}[object.GetKind()]
		if granted == nil {
			continue
		}
		binding, err := decode[rbacv1.RoleBinding](object)
		if err != nil {
			return nil, err
		}
		for _, subject := range binding.Subjects {
			account, roleObject := byName[subject.Kind+"/"+subject.Name], byName[binding.RoleRef.Kind+"/"+binding.RoleRef.Name]
			if account == nil {
				continue
			}
			if roleObject == nil || len(binding.Subjects) > 1 {
				return nil, fmt.Errorf("%s %s: a bundle needs it to bind one of Winch's own roles to one account", object.GetKind(), object.GetName())
			}
			role, err := decode[rbacv1.Role](roleObject)
			if err != nil {
				return nil, err
			}
			*granted = append(*granted, olm.StrategyDeploymentPermissions{ServiceAccountName: subject.Name, Rules: role.Rules})
			taken[object], taken[account], taken[roleObject] = true, true, true
		}
	}
	return slices.DeleteFunc(objects, func(object *resource.Resource) bool { return taken[object] }), nil
}

// add puts an object where OLM can take it, and refuses a kind for which there is no such place.
func (b *bundle) add(object *resource.Resource) (err error) {
	kind := schema.FromAPIVersionAndKind(object.GetApiVersion(), object.GetKind())
	switch {
	case kind.Kind == "Namespace":
		template, err := object.MarshalJSON()
		maps.Copy(b.csv.Annotations, map[string]string{
			"operatorframework.io/suggested-namespace": object.GetName(), "operatorframework.io/suggested-namespace-template": string(template),
		})
		return err
	case kind.Kind == "Deployment":
		deployment, err := decode[appsv1.Deployment](object)
		strategy := &b.csv.Spec.InstallStrategy.StrategySpec
		strategy.DeploymentSpecs = append(strategy.DeploymentSpecs, olm.StrategyDeploymentSpec{Name: deployment.Name, Label: deployment.Labels, Spec: deployment.Spec})
		return err
	case manifests.IsAdmission(kind):
		// The operator applies it. OpenShift lets only those who may delete an object change its owners.
		plural, _ := meta.UnsafeGuessKindToResource(kind)
		b.grant(
			rbacv1.PolicyRule{APIGroups: []string{kind.Group}, Resources: []string{plural.Resource}, Verbs: []string{"list", "watch"}},
			rbacv1.PolicyRule{APIGroups: []string{kind.Group}, Resources: []string{plural.Resource}, ResourceNames: []string{object.GetName()},
				Verbs: []string{"create", "patch", "delete"}})
		return nil
	case !slices.Contains(plainKinds, kind.Kind):
		return errors.New("this kind has no place in a bundle")
	case kind.Kind == "CustomResourceDefinition":
		if err := b.own(object); err != nil {
			return err
		}
	}
	if err := object.SetNamespace(""); err != nil {
		return err
	}
	b.files["manifests/"+object.GetName()+"."+strings.ToLower(kind.Kind)+".yaml"], err = object.AsYAML()
	return err
}

// own declares a CRD, with an example for the console.
func (b *bundle) own(object *resource.Resource) error {
	crd, err := decode[apiextensionsv1.CustomResourceDefinition](object)
	if err != nil {
		return err
	}
	var examples []json.RawMessage
	if err := json.Unmarshal([]byte(b.csv.Annotations[examplesAnnotation]), &examples); err != nil {
		return err
	}
	for _, served := range crd.Spec.Versions {
		kind := crd.Spec.Names.Kind
		b.csv.Spec.CustomResourceDefinitions.Owned = append(b.csv.Spec.CustomResourceDefinitions.Owned, olm.CRDDescription{
			Name: crd.Name, Version: served.Name, Kind: kind, DisplayName: kind, Description: cmp.Or(served.Schema.OpenAPIV3Schema.Description, kind),
		})
		examples = append(examples, fmt.Appendf(nil, `{"apiVersion":"%s/%s","kind":%q,"metadata":{"name":"example"},"spec":{}}`, crd.Spec.Group, served.Name, kind))
	}
	text, err := json.Marshal(examples)
	b.csv.Annotations[examplesAnnotation] = string(text)
	return err
}

// grantOLMDuties lets the operator find the owners of what it applies. OLM itself grants it its OperatorCondition.
func (b *bundle) grantOLMDuties() {
	b.grant(rbacv1.PolicyRule{APIGroups: []string{rbacv1.GroupName}, Resources: []string{"clusterroles"}, Verbs: []string{"list", "watch"}})
}

func (b *bundle) grant(rules ...rbacv1.PolicyRule) {
	granted := b.csv.Spec.InstallStrategy.StrategySpec.ClusterPermissions
	at := slices.IndexFunc(granted, func(p olm.StrategyDeploymentPermissions) bool { return p.ServiceAccountName == names.Operator })
	granted[at].Rules = append(granted[at].Rules, rules...)
}
