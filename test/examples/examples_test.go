// Package examples tests the overlays in manifests/examples.
package examples

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/release"
	"github.com/winch-operator/winch/test/tools"
)

func build(t *testing.T, path ...string) string {
	objects, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), filepath.Join(tools.Root(), filepath.Join(path...)))
	require.NoError(t, err)
	text, err := objects.AsYaml()
	require.NoError(t, err)
	return string(text)
}

func TestAnotherNamespaceLeavesNoTraceOfTheDefault(t *testing.T) {
	out := build(t, "manifests/examples/namespace")
	assert.NotContains(t, out, names.DefaultNamespace)
	assert.Regexp(t, `kind: ServiceAccount\n +name: winch\n +namespace: openshift-winch\n`, out)
	assert.Contains(t, out, "kubernetes.io/metadata.name: openshift-winch\n  policyName: winch-logs\n")
	assert.Regexp(t, `name: prometheus-k8s\n +namespace: openshift-monitoring\n`, out)
}

func TestADisconnectedInstallPullsOnlyFromTheMirror(t *testing.T) {
	images := regexp.MustCompile(`image: (\S+)`).FindAllStringSubmatch(build(t, "manifests/examples/disconnected"), -1)
	require.Len(t, images, 2)
	for _, image := range images {
		assert.Regexp(t, `^mirror\.example\.com/.+:v?\d`, image[1])
	}
}

func TestArgoCDIsPointedAtAnInstallThatHoldsNothingTheOperatorWrites(t *testing.T) {
	path := regexp.MustCompile(`path: (\S+)`).FindStringSubmatch(build(t, "manifests/examples/argocd"))
	require.NotNil(t, path)
	out := build(t, path[1])
	assert.Contains(t, out, "kind: Deployment")
	assert.NotContains(t, out, "caBundle")
}

func TestThePayloadIsAnImageThatUpstreamPublished(t *testing.T) {
	const image = ":v10.21.1@sha256:057432b4ec5d874c7283c1a9a7df68e2a4acc9642fa3e286fde70d8962992832"
	for _, overlay := range []string{"manifests", "manifests/examples/disconnected", "manifests/examples/cert-manager"} {
		assert.Contains(t, build(t, overlay), image, overlay)
	}
}

func TestEachReleasesOverlayHasItsPayloadAndNoOtherDigest(t *testing.T) {
	for _, r := range release.All {
		assert.Contains(t, build(t, r.Overlay()), "image: "+r.Image()+"\n")
	}
}

func TestNetworkPoliciesOpenOnlyThePortsOfWebhooksAndMetrics(t *testing.T) {
	var pod corev1.PodTemplateSpec
	var policies []networkingv1.NetworkPolicySpec
	for document := range strings.SplitSeq(build(t, "manifests"), "\n---\n") {
		switch object, _, _ := scheme.Codecs.UniversalDeserializer().Decode([]byte(document), nil, nil); object := object.(type) {
		case *appsv1.Deployment:
			pod = object.Spec.Template
		case *networkingv1.NetworkPolicy:
			policies = append(policies, object.Spec)
		}
	}
	portNames := map[int32]string{}
	for _, port := range pod.Spec.Containers[0].Ports {
		portNames[port.ContainerPort] = port.Name
	}
	openTo := func(podLabels labels.Set) (open []string) {
		isolated := false
		for _, policy := range policies {
			assert.Equal(t, []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}, policy.PolicyTypes)
			if !labels.SelectorFromSet(policy.PodSelector.MatchLabels).Matches(podLabels) {
				continue
			}
			isolated = true
			for _, rule := range policy.Ingress {
				assert.NotEmpty(t, rule.Ports, "a rule without ports opens all")
				for _, port := range rule.Ports {
					open = append(open, portNames[port.Port.IntVal])
				}
			}
		}
		assert.True(t, isolated)
		return open
	}
	assert.ElementsMatch(t, []string{"webhook", "metrics"}, openTo(pod.Labels))
	assert.Empty(t, openTo(labels.Set{names.ProbeLabel: "true"}))
}

func TestTheClustersDefaultNodeSelectorDoesNotApply(t *testing.T) {
	for _, overlay := range []string{"manifests", "manifests/examples/namespace"} {
		assert.Contains(t, build(t, overlay), "kind: Namespace\nmetadata:\n  annotations:\n    openshift.io/node-selector: \"\"\n", overlay)
	}
}
