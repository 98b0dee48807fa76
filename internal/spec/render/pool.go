package render

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/hostspec"
)

const defaultStepTimeout = 10 * time.Minute

// Pool is the part of a core that is a pool's own. Its zero value leaves the core as all pools share it.
type Pool struct {
	// Kubelet is a JSON merge patch of the kubelet's configuration, with only what differs from Winch's defaults.
	Kubelet json.RawMessage      `json:"kubelet,omitempty"`
	Setup   []hostspec.SetupStep `json:"setup,omitempty"`
}

// PoolOf renders a spec that the rules admit. scripts are by the name of their Secret.
func PoolOf(spec *v1alpha1.WindowsPoolSpec, scripts map[string][]byte) Pool {
	pool := Pool{Kubelet: kubeletPatch(spec.Kubelet)}
	for _, step := range spec.Setup {
		script := scripts[step.Secret]
		pool.Setup = append(pool.Setup, hostspec.SetupStep{
			Name: step.Name, SHA256: fmt.Sprintf("%x", sha256.Sum256(script)), Timeout: step.Timeout.Or(defaultStepTimeout), Script: script,
		})
	}
	return pool
}

// SetupTime is how long a pool's setup steps may take in all. The spec may be nil.
func SetupTime(spec *v1alpha1.WindowsPoolSpec) (total time.Duration) {
	if spec == nil {
		return 0
	}
	for _, step := range spec.Setup {
		total += step.Timeout.Or(defaultStepTimeout)
	}
	return total
}

// Digest is empty for a pool that changes nothing.
func (p Pool) Digest() string {
	if len(p.Kubelet)+len(p.Setup) == 0 {
		return ""
	}
	return fmt.Sprintf("%.6x", sha256.Sum256(must(json.Marshal(p))))
}

// Core gives the pool's core, from the one that pools share.
func (p Pool) Core(shared hostspec.Core) hostspec.Core {
	core := shared
	core.Setup = p.Setup
	if len(p.Kubelet) > 0 {
		core.Files = slices.Clone(shared.Files)
		config := &core.Files[slices.IndexFunc(core.Files, func(file hostspec.File) bool { return file.Path == kubeletConfigPath })]
		config.Content = indentedJSON(json.RawMessage(must(jsonpatch.MergePatch(config.Content, p.Kubelet))))
	}
	return core
}

// Fingerprints gives those of the pool's core, from those of the one that pools share.
func (p Pool) Fingerprints(shared hostspec.Fingerprints) hostspec.Fingerprints {
	return shared.WithPool(hostspec.PoolFingerprints(kubeletService, p.Kubelet, p.Setup))
}

// kubeletPatch gives each value one spelling, so that writing 4096Mi for 4Gi, or a default, drains no node.
func kubeletPatch(typed v1alpha1.KubeletSettings) json.RawMessage {
	settings := typed.DeepCopy()
	for _, amounts := range []map[string]v1alpha1.Amount{settings.SystemReserved, settings.KubeReserved, settings.EvictionHard} {
		for name, amount := range amounts {
			amounts[name] = plainAmount(amount, name == "cpu")
		}
	}
	settings.ContainerLogMaxSize = plainAmount(settings.ContainerLogMaxSize, false)
	for _, duration := range []*v1alpha1.Duration{&settings.ImageMinimumGCAge, &settings.ImageMaximumGCAge, &settings.RuntimeRequestTimeout} {
		if *duration != "" {
			*duration = v1alpha1.Duration(duration.Or(0).String())
		}
	}
	defaults := new(builder).kubeletConfig()
	patch := must(jsonpatch.CreateMergePatch(defaults, must(jsonpatch.MergePatch(defaults, must(json.Marshal(settings))))))
	if string(patch) == "{}" {
		return nil
	}
	return patch
}

// plainAmount makes a size a whole number of its unit: the kubelet refuses to start with a log size of 1.5Gi.
func plainAmount(amount v1alpha1.Amount, fractional bool) v1alpha1.Amount {
	quantity, err := amount.Quantity()
	switch {
	case err != nil:
		percentage, _ := amount.Percentage()
		return v1alpha1.Amount(percentage)
	case fractional:
		return v1alpha1.Amount(resource.NewMilliQuantity(quantity.MilliValue(), resource.DecimalSI).String())
	default:
		return v1alpha1.Amount(resource.NewQuantity(quantity.Value(), resource.BinarySI).String())
	}
}
