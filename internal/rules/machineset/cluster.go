package machineset

import (
	"context"
	"fmt"
	"slices"
	"sync"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
)

const (
	machineZoneLabel   = "machine.openshift.io/zone"
	machineRegionLabel = "machine.openshift.io/region"
)

// Cluster is what the rules know about a cluster. A rule whose fact is left at zero does not fire, so the zero value
// checks a file without a cluster.
type Cluster struct {
	// Platform, when empty, is taken from the provider spec's kind.
	Platform configv1.PlatformType
	// Name is the infrastructure name.
	Name   string
	Region string
	// FailureDomains are Nutanix's. They count only when Name is set.
	FailureDomains  []string
	UserDataMissing bool
	// RunsIn reports whether a Node or an instance proves that a zone exists. It is asked only about unknown zones.
	RunsIn func(zone string) (bool, error)
	// LinuxImages gives the name of a Linux MachineSet for each image that one boots.
	LinuxImages func() map[string]string
}

// ReadCluster gathers the facts. The result's functions use ctx.
func ReadCluster(ctx context.Context, reader client.Reader) (Cluster, error) {
	var infrastructure configv1.Infrastructure
	if err := reader.Get(ctx, client.ObjectKey{Name: "cluster"}, &infrastructure); err != nil {
		return Cluster{}, fmt.Errorf("reading Infrastructure cluster: %w", err)
	}
	cluster := Cluster{
		Name:   infrastructure.Status.InfrastructureName,
		RunsIn: func(zone string) (bool, error) { return runsIn(ctx, reader, zone) },
	}
	if status := infrastructure.Status.PlatformStatus; status != nil {
		cluster.Platform = status.Type
		if status.AWS != nil {
			cluster.Region = status.AWS.Region
		}
		if status.GCP != nil {
			cluster.Region = status.GCP.Region
		}
	}
	cluster.LinuxImages = sync.OnceValue(func() map[string]string { return linuxImages(ctx, reader, cluster.Platform) })
	if cluster.Platform == configv1.AzurePlatformType {
		cluster.Region = controlPlaneRegion(ctx, reader)
	}
	if nutanix := infrastructure.Spec.PlatformSpec.Nutanix; nutanix != nil {
		for _, domain := range nutanix.FailureDomains {
			cluster.FailureDomains = append(cluster.FailureDomains, domain.Name)
		}
	}
	// A reader that may not see Secrets can still judge everything else.
	err := reader.Get(ctx, client.ObjectKey{Namespace: names.MachineAPINamespace, Name: names.UserDataSecret}, &corev1.Secret{})
	cluster.UserDataMissing = apierrors.IsNotFound(err)
	return cluster, nil
}

func runsIn(ctx context.Context, reader client.Reader, zone string) (bool, error) {
	if len(validation.IsValidLabelValue(zone)) > 0 {
		return false, nil
	}
	var nodes corev1.NodeList
	if err := reader.List(ctx, &nodes, client.MatchingLabels{corev1.LabelTopologyZone: zone}, client.Limit(1)); err != nil {
		return false, err
	}
	if len(nodes.Items) > 0 {
		return true, nil
	}
	var machines machinev1beta1.MachineList
	err := reader.List(ctx, &machines, client.InNamespace(names.MachineAPINamespace), client.MatchingLabels{machineZoneLabel: zone})
	// A Machine without an instance may hold the same mistake.
	return slices.ContainsFunc(machines.Items, func(m machinev1beta1.Machine) bool { return HasInstance(&m) }), err
}

// controlPlaneRegion stands in for Infrastructure, which has no region on Azure. It is empty if the lookup fails.
func controlPlaneRegion(ctx context.Context, reader client.Reader) string {
	var machines machinev1beta1.MachineList
	err := reader.List(ctx, &machines, client.InNamespace(names.MachineAPINamespace), client.MatchingLabels{names.MachineRoleLabel: "master"})
	if err != nil || len(machines.Items) == 0 {
		return ""
	}
	return machines.Items[0].Labels[machineRegionLabel]
}

// linuxImages is empty if the lookup fails, since it serves only a warning.
func linuxImages(ctx context.Context, reader client.Reader, platform configv1.PlatformType) map[string]string {
	var sets machinev1beta1.MachineSetList
	if reader.List(ctx, &sets, client.InNamespace(names.MachineAPINamespace), client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	images := map[string]string{}
	for _, set := range sets.Items {
		if labels := set.Spec.Template.Labels; labels[names.OSIDLabel] == names.Windows || labels[names.IgnoreLabel] == "true" {
			continue
		}
		if spec, _ := decode(set.Spec.Template.Spec.ProviderSpec, platform); spec != nil && linuxUserData.MatchString(spec.userData()) {
			// A cache lists in any order, and the same fault should read the same each time.
			if _, image := spec.image(); images[image] == "" || set.Name < images[image] {
				images[image] = set.Name
			}
		}
	}
	return images
}
