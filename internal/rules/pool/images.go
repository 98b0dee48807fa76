package pool

import (
	"strings"
	"time"

	"github.com/distribution/reference"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/rules/finding"
)

const (
	maxImages = 20
	// autoscalerPatience is how long the autoscaler gives a new node.
	autoscalerPatience = 15 * time.Minute
)

var (
	badImage = finding.Declare("pool-image", "An image's name cannot be read")
	slowPull = finding.Declare("pool-pull-timeout", "Nodes may wait for their images longer than the autoscaler waits for them")
)

func (c *check) images(spec v1alpha1.WindowsPoolSpec) {
	if !c.fits("spec.images", len(spec.Images), maxImages) || !c.fits("spec.imagePullSecrets", len(spec.ImagePullSecrets), maxImages) {
		return
	}
	var earlier []string
	for i, image := range spec.Images {
		if _, err := reference.ParseNormalizedNamed(strings.TrimSpace(image)); err != nil {
			c.add(badImage.Deny(item("spec.images", i), image, "write a name in lower case, with no https://, such as registry.example.com/shop/base:2022"))
		}
		c.once(item("spec.images", i), strings.TrimSpace(image), &earlier)
	}
	for i, secret := range spec.ImagePullSecrets {
		c.secretName(item("spec.imagePullSecrets", i)+".name", secret.Name)
	}
	if len(spec.Images) == 0 && len(spec.ImagePullSecrets) > 0 {
		c.add(noEffect.Warn("spec.imagePullSecrets", "", "serves only spec.images, which is empty; pods need imagePullSecrets of their own"))
	}
	const field = "spec.imagePullTimeout"
	if c.duration(field, spec.ImagePullTimeout, time.Second, 2*time.Hour) && spec.ImagePullTimeout.Or(0) >= autoscalerPatience {
		c.add(slowPull.Warn(field, string(spec.ImagePullTimeout), "the autoscaler gives up on a new node after %s; shorten it if this pool is autoscaled",
			brief(autoscalerPatience)))
	}
}
