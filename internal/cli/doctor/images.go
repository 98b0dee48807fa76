package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/cli/words"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/registries"
	"github.com/winch-operator/winch/internal/rules/images"
)

// signaturePolicy is a ClusterImagePolicy, or an ImagePolicy with its namespace.
type signaturePolicy struct {
	name, namespace string
	scopes          []configv1.ImageScope
}

// podImage is the image of a container that runs on a Windows node.
type podImage struct {
	registries.Image
	pod client.ObjectKey
}

func (c *checker) images(ctx context.Context) error {
	objects, err := images.Read(ctx, c)
	if err != nil {
		return err
	}
	var all []checked
	for _, object := range objects {
		gvk, err := c.GroupVersionKindFor(object)
		if err != nil {
			return err
		}
		all = append(all, checked{strings.ToLower(gvk.GroupKind().String()), object, images.Check(objects, object)})
	}
	c.reportFindings(all...)

	rules := objects.Rules()
	policies, err := c.signaturePolicies(ctx)
	if err != nil {
		return err
	}
	if len(policies) > 0 || slices.ContainsFunc(rules.Registries(), func(registry registries.Registry) bool { return registry.Guarded }) {
		running, err := c.runningImages(ctx)
		if err != nil {
			return err
		}
		c.refusedImages(rules, running)
		c.unverifiedImages(policies, running)
	}
	c.pass("Windows nodes can follow the registry rules, which refuse no image that runs on them")
	return nil
}

func (c *checker) refusedImages(rules *registries.Rules, running []podImage) {
	pods := map[string][]string{}
	for _, image := range running {
		route := rules.Route(image.Image)
		cause := route.Refusal
		if len(route.OpenMirrors()) == 0 && route.Source.Barred != "" {
			cause = "it has no mirror, and " + route.Source.Barred
		}
		if cause != "" {
			text := fmt.Sprintf("Windows nodes would refuse to pull %s, since %s", image.Image, cause)
			pods[text] = append(pods[text], image.pod.String())
		}
	}
	for _, text := range slices.Sorted(maps.Keys(pods)) {
		c.report(Warn, text+". It runs in "+words.Some(slices.Compact(pods[text])),
			"Allow the image with `oc edit image.config cluster`, or mirror it, before its pods start on a node that lacks it.")
	}
}

func (c *checker) unverifiedImages(policies []signaturePolicy, running []podImage) {
	for _, policy := range policies {
		covered := map[string]bool{}
		for _, image := range running {
			inScope := slices.ContainsFunc(policy.scopes, func(scope configv1.ImageScope) bool { return registries.Covers(string(scope), image.Image) })
			if inScope && (policy.namespace == "" || policy.namespace == image.pod.Namespace) {
				covered[image.String()] = true
			}
		}
		if len(covered) > 0 {
			c.report(Warn, policy.name+" asks for signatures, which Windows nodes do not verify, on "+words.Some(slices.Sorted(maps.Keys(covered))),
				"Verify these images at admission, or name them by a digest that you have verified.")
		}
	}
}

// signaturePolicies finds none on a release that does not have them.
func (c *checker) signaturePolicies(ctx context.Context) (policies []signaturePolicy, err error) {
	var clusterWide configv1.ClusterImagePolicyList
	var namespaced configv1.ImagePolicyList
	for _, list := range []client.ObjectList{&clusterWide, &namespaced} {
		if err := c.List(ctx, list); err != nil && !meta.IsNoMatchError(err) {
			return nil, err
		}
	}
	for _, policy := range clusterWide.Items {
		policies = append(policies, signaturePolicy{"ClusterImagePolicy " + policy.Name, "", policy.Spec.Scopes})
	}
	for _, policy := range namespaced.Items {
		policies = append(policies, signaturePolicy{"ImagePolicy " + policy.Namespace + "/" + policy.Name, policy.Namespace, policy.Spec.Scopes})
	}
	return policies, nil
}

// runningImages asks node by node, since most pods of a cluster are on Linux.
func (c *checker) runningImages(ctx context.Context) (running []podImage, err error) {
	var nodes metav1.PartialObjectMetadataList
	nodes.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	if err := c.List(ctx, &nodes, inventory.WindowsNodes); err != nil {
		return nil, err
	}
	for _, node := range nodes.Items {
		var pods corev1.PodList
		if err := c.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node.Name}); err != nil {
			return nil, err
		}
		for _, pod := range pods.Items {
			ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
			for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
				if image, err := images.Parse(container.Image); err == nil && !ended {
					running = append(running, podImage{image, client.ObjectKeyFromObject(&pod)})
				}
			}
		}
	}
	return running, nil
}
