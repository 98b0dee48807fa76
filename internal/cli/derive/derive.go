// Package derive makes a Windows MachineSet from a Linux one.
package derive

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/machineset"
)

const worker = "worker"

// DefaultRelease is taken when neither the options nor the image's name give one.
const DefaultRelease = "2022"

// release holds the stock images of a version of Windows Server.
type release struct{ azureSKU, gcpFamily string }

var releases = map[string]release{
	"2019": {azureSKU: "2019-datacenter-gensecond"},
	"2022": {azureSKU: "2022-datacenter-g2", gcpFamily: "windows-2022-core"},
	"2025": {azureSKU: "2025-datacenter-g2", gcpFamily: "windows-2025-core"},
}

// Releases lists the values of Options.Windows.
func Releases() []string { return slices.Sorted(maps.Keys(releases)) }

// Options is what the new MachineSet does not inherit. An empty Name, Windows, Image or InstanceType gets a default.
type Options struct {
	Platform    configv1.PlatformType
	ClusterName string
	Name        string
	Replicas    int32
	Windows     string
	Image       string
	Pool        string
	// InstanceType is AWS's instance type, Azure's VM size or GCP's machine type.
	InstanceType string
}

// LinuxWorkers reports whether a MachineSet makes ordinary Linux workers.
func LinuxWorkers(set *machinev1beta1.MachineSet) bool {
	labels := set.Spec.Template.Labels
	return !strings.EqualFold(labels[names.OSIDLabel], names.Windows) && cmp.Or(labels[names.MachineRoleLabel], worker) == worker
}

// MachineSet gives a Windows MachineSet with the placement, network and credentials of a Linux one. Labels, taints
// and hooks are not inherited: they describe the other pool.
func MachineSet(linux *machinev1beta1.MachineSet, o Options) (*machinev1beta1.MachineSet, error) {
	if other := machineset.ForeignImage(o.Image, o.Platform); other != "" {
		return nil, fmt.Errorf("--image %q names an image on %s, and this cluster runs on %s", o.Image, other, o.Platform)
	}
	shown := machineset.ReleaseOf(o.Image)
	o.Windows = cmp.Or(o.Windows, shown, DefaultRelease)
	release, known := releases[o.Windows]
	if !known {
		return nil, fmt.Errorf("there are no nodes of Windows Server %q: choose one of %s", o.Windows, strings.Join(Releases(), ", "))
	}
	if shown != "" && shown != o.Windows {
		return nil, fmt.Errorf("--image %q is Windows Server %s by its name, but --windows is %s: change one of them", o.Image, shown, o.Windows)
	}
	if o.Replicas < 0 {
		return nil, fmt.Errorf("--replicas %d: it cannot be negative", o.Replicas)
	}
	name := cmp.Or(o.Name, defaultName(linux.Name, o.Platform))
	if faults := append(validation.IsDNS1123Subdomain(name), validation.IsValidLabelValue(name)...); len(faults) > 0 {
		return nil, fmt.Errorf("%q cannot name a MachineSet: %s", name, faults[0])
	}
	provider := linux.Spec.Template.Spec.ProviderSpec.Value
	if provider == nil {
		return nil, fmt.Errorf("MachineSet %s has no provider spec: choose another with --from", linux.Name)
	}
	spec, err := providerSpec(provider.Raw, o, release)
	if err != nil {
		return nil, err
	}

	selector := map[string]string{machinev1beta1.MachineClusterIDLabel: o.ClusterName, names.MachineSetLabel: name}
	labels := map[string]string{names.MachineRoleLabel: worker, names.MachineTypeLabel: worker, names.OSIDLabel: names.Windows}
	maps.Copy(labels, selector)
	// On the set and not in its template, so that changing it later moves the Machines that exist.
	ownLabels := map[string]string{machinev1beta1.MachineClusterIDLabel: o.ClusterName}
	if names.Pool(o.Pool) != names.DefaultPool {
		ownLabels[names.PoolLabel] = o.Pool
	}
	return &machinev1beta1.MachineSet{
		TypeMeta: metav1.TypeMeta{APIVersion: machinev1beta1.GroupVersion.String(), Kind: "MachineSet"},
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: names.MachineAPINamespace,
			Labels: ownLabels,
			Annotations: map[string]string{
				// A pod with a RuntimeClass selects all three.
				names.CapacityLabels: fmt.Sprintf("%s=amd64,%s=%s,%s=%s",
					corev1.LabelArchStable, corev1.LabelOSStable, corev1.Windows, corev1.LabelWindowsBuild, machineset.Builds[o.Windows]),
				// The kubelet adds this taint. Here it keeps the autoscaler from growing the pool for a Linux pod. In the
				// Machines' spec, it would keep the MachineSet from being converted to Cluster API.
				names.CapacityTaints: "os=" + names.Windows + ":" + string(corev1.TaintEffectNoSchedule),
			},
		},
		Spec: machinev1beta1.MachineSetSpec{
			Replicas: &o.Replicas,
			Selector: metav1.LabelSelector{MatchLabels: selector},
			Template: machinev1beta1.MachineTemplateSpec{
				ObjectMeta: machinev1beta1.ObjectMeta{Labels: labels},
				Spec: machinev1beta1.MachineSpec{
					ObjectMeta:   machinev1beta1.ObjectMeta{Labels: map[string]string{names.WorkerLabel: "", corev1.LabelOSStable: string(corev1.Windows)}},
					ProviderSpec: machinev1beta1.ProviderSpec{Value: &runtime.RawExtension{Raw: spec}},
				},
			},
		},
	}, nil
}

func defaultName(linux string, platform configv1.PlatformType) string {
	if platform == configv1.AzurePlatformType || platform == configv1.VSpherePlatformType {
		// Nine characters at most. The installer's names end in the number of a zone.
		number := linux[len(strings.TrimRight(linux, "0123456789")):]
		return "windows" + number[max(0, len(number)-2):]
	}
	if strings.Contains(linux, worker) {
		return strings.Replace(linux, worker, "windows", 1)
	}
	return linux + "-windows"
}
