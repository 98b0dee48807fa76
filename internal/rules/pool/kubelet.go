package pool

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/rules/finding"
)

// The kubelet's own defaults, which a setting can contradict.
const (
	defaultGCHigh, defaultGCLow = 85, 80
	defaultMinimumGCAge         = 2 * time.Minute
)

const (
	kubeletPath = "spec.kubelet."
	year        = 365 * 24 * time.Hour
)

var contradiction = finding.Declare("pool-contradiction", "Two settings contradict each other, or one contradicts the default of another")

// span is the range of a quantity. Its ends catch a slip of the unit, such as 500 for 500m or 4m for 4Mi.
type span struct{ least, most, example string }

var (
	reservable = map[string]span{"cpu": {"1m", "64", "500m"}, "memory": {"1Mi", "1Ti", "4Gi"}, "ephemeral-storage": {"1Mi", "1Ti", "10Gi"}}
	signals    = map[string]span{
		"memory.available": {"1Mi", "1Ti", "500Mi or 5%"}, "nodefs.available": {"1Mi", "1Ti", "10Gi or 10%"}, "imagefs.available": {"1Mi", "1Ti", "10Gi or 15%"},
	}
	percentage = regexp.MustCompile(`^[0-9]{1,2}(\.[0-9]{1,3})?%$`)
)

func (c *check) kubelet(k v1alpha1.KubeletSettings) {
	c.number(kubeletPath+"maxPods", k.MaxPods, 1, 2500)
	isZero := func(amount v1alpha1.Amount) bool {
		quantity, err := amount.Quantity()
		return err == nil && quantity.IsZero()
	}
	c.amounts(kubeletPath+"systemReserved", k.SystemReserved, reservable, isZero)
	c.amounts(kubeletPath+"kubeReserved", k.KubeReserved, reservable, isZero)
	c.amounts(kubeletPath+"evictionHard", k.EvictionHard, signals, func(amount v1alpha1.Amount) bool {
		text, _ := amount.Percentage()
		return percentage.MatchString(text)
	})
	c.imageCollection(k)

	if k.ContainerLogMaxSize != "" {
		c.quantity(kubeletPath+"containerLogMaxSize", k.ContainerLogMaxSize, span{"1M", "10Gi", "50Mi"})
	}
	c.number(kubeletPath+"containerLogMaxFiles", k.ContainerLogMaxFiles, 2, 1000)

	c.number(kubeletPath+"maxParallelImagePulls", k.MaxParallelImagePulls, 1, 1000)
	if parallel := ptr.Deref(k.MaxParallelImagePulls, 1); parallel > 1 && ptr.Deref(k.SerializeImagePulls, false) {
		c.add(contradiction.Deny(kubeletPath+"maxParallelImagePulls", fmt.Sprint(parallel), "contradicts serializeImagePulls: true; remove one of them"))
	}
	c.number(kubeletPath+"registryPullQPS", k.RegistryPullQPS, 0, 1000)
	c.number(kubeletPath+"registryBurst", k.RegistryBurst, 1, 1000)
	if k.RegistryBurst != nil && ptr.Deref(k.RegistryPullQPS, 1) == 0 {
		c.add(noEffect.Warn(kubeletPath+"registryBurst", fmt.Sprint(*k.RegistryBurst), "has no effect while registryPullQPS is 0; remove it"))
	}
	c.duration(kubeletPath+"runtimeRequestTimeout", k.RuntimeRequestTimeout, 30*time.Second, 24*time.Hour)
}

func (c *check) imageCollection(k v1alpha1.KubeletSettings) {
	const highField, lowField = kubeletPath + "imageGCHighThresholdPercent", kubeletPath + "imageGCLowThresholdPercent"
	c.number(highField, k.ImageGCHighThresholdPercent, 1, 100)
	c.number(lowField, k.ImageGCLowThresholdPercent, 0, 99)
	switch high, low := ptr.Deref(k.ImageGCHighThresholdPercent, defaultGCHigh), ptr.Deref(k.ImageGCLowThresholdPercent, defaultGCLow); {
	case low < high:
	case k.ImageGCLowThresholdPercent == nil:
		c.add(contradiction.Deny(highField, fmt.Sprint(high), "is not above imageGCLowThresholdPercent, which is %d by default; set that lower", low))
	default:
		c.add(contradiction.Deny(lowField, fmt.Sprint(low), "is not below imageGCHighThresholdPercent, which is %d; lower it, or raise that", high))
	}

	const maximumField = kubeletPath + "imageMaximumGCAge"
	c.duration(kubeletPath+"imageMinimumGCAge", k.ImageMinimumGCAge, time.Second, year)
	minimum, maximum := k.ImageMinimumGCAge.Or(defaultMinimumGCAge), k.ImageMaximumGCAge.Or(0)
	if c.duration(maximumField, k.ImageMaximumGCAge, 0, year) && maximum > 0 && maximum <= minimum {
		c.add(contradiction.Deny(maximumField, string(k.ImageMaximumGCAge), "is not longer than imageMinimumGCAge, which is %s; lengthen it", brief(minimum)))
	}
}

// amounts checks a map of quantities. exempt tells the values that are sound though outside their span.
func (c *check) amounts(field string, amounts map[string]v1alpha1.Amount, known map[string]span, exempt func(v1alpha1.Amount) bool) {
	if !c.fits(field, len(amounts), maxLabels) {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(amounts)) {
		switch within, isKnown := known[key]; {
		case !isKnown:
			c.add(unsupported.Deny(field+"["+key+"]", string(amounts[key]), "Windows has no such thing; choose from %s",
				strings.Join(slices.Sorted(maps.Keys(known)), ", ")))
		case !exempt(amounts[key]):
			c.quantity(field+"["+key+"]", amounts[key], within)
		}
	}
}

func (c *check) quantity(field string, amount v1alpha1.Amount, within span) {
	quantity, err := amount.Quantity()
	if err != nil || quantity.Cmp(resource.MustParse(within.least)) < 0 || quantity.Cmp(resource.MustParse(within.most)) > 0 {
		c.add(badValue.Deny(field, string(amount), "write a quantity from %s to %s, such as %s", within.least, within.most, within.example))
	}
}
