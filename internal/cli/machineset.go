package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/api/v1alpha1"
	"github.com/winch-operator/winch/internal/cli/derive"
	"github.com/winch-operator/winch/internal/cli/words"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/rules/machineset"
	"github.com/winch-operator/winch/internal/rules/pool"
	"github.com/winch-operator/winch/internal/spec/render"
)

func (a *app) machineSetCommand() *cobra.Command {
	output := format{name: yamlFormat}
	var from string
	var healthCheck bool
	var options derive.Options
	var command *cobra.Command
	command = &cobra.Command{
		Use:               "machineset [NAME]",
		Short:             "Print a Windows MachineSet, derived from one of the cluster's Linux ones",
		Example:           "  oc winch machineset --replicas 2 | oc apply -f -\n  oc winch machineset win-a --image ami-0123456789abcdef0 > win-a.yaml",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, c *connection, args []string) error {
			options.Name, options.Image = strings.TrimSpace(strings.Join(args, "")), strings.TrimSpace(options.Image)
			options.Windows = strings.TrimSpace(options.Windows)
			given := command.Flags().Changed
			if healthCheck && options.Name != "" && !slices.ContainsFunc([]string{"from", "image", "windows", "instance-type", "replicas", "pool"}, given) {
				var set machinev1beta1.MachineSet
				if err := c.Get(ctx, client.ObjectKey{Namespace: names.MachineAPINamespace, Name: options.Name}, &set); client.IgnoreNotFound(err) != nil {
					return err
				}
				if inventory.ManagedSet(&set) {
					say(a.ErrOut, "MachineSet %s exists, so this is only its health check", set.Name)
					check, err := healthCheckOf(ctx, c, &set)
					if err != nil {
						return err
					}
					return output.encode(a.Out, check)
				}
			}
			set, err := a.deriveMachineSet(ctx, c, canonical(from), options, given("replicas"))
			if err != nil {
				return err
			}
			document := manifest[machinev1beta1.MachineSetSpec]{set.TypeMeta, set.ObjectMeta, set.Spec}
			if !healthCheck {
				return output.encode(a.Out, document)
			}
			check, err := healthCheckOf(ctx, c, set)
			if err != nil {
				return err
			}
			return output.encodeAll(a.Out, document, check)
		}),
	}
	output.bind(command)
	flags := command.Flags()
	flags.StringVar(&from, "from", "", "The Linux MachineSet whose zone, network and credentials to use (default: the first that suits)")
	flags.StringVar(&options.Image, "image", "", "AMI id, Azure URN or resource id, GCP image, vSphere template or Nutanix image (default on Azure and GCP: Microsoft's)")
	flags.StringVar(&options.Windows, "windows", "",
		"The image's Windows Server release: "+strings.Join(derive.Releases(), ", ")+" (default: what its name shows, or "+derive.DefaultRelease+")")
	flags.StringVar(&options.InstanceType, "instance-type", "", "Instance type on AWS, Azure or GCP (default: the Linux one)")
	flags.StringVar(&options.Pool, "pool", "", "The WindowsPool of its hosts, whose labels and taints the autoscaler is then told (default: the default pool)")
	flags.Int32Var(&options.Replicas, "replicas", 1, "Number of Machines; a MachineSet that exists keeps its own unless this is given")
	flags.BoolVar(&healthCheck, "health-check", false,
		"Add a MachineHealthCheck that spares the Machines which Winch takes down; with only the name of a MachineSet that exists, print just that")
	return command
}

// manifest is an object without the empty status that its own type would print.
type manifest[Spec any] struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     Spec              `json:"spec"`
}

func healthCheckOf(ctx context.Context, c *connection, set *machinev1beta1.MachineSet) (*manifest[machinev1beta1.MachineHealthCheckSpec], error) {
	chosen, err := findPool(ctx, c, machineset.Pool(set))
	if err != nil {
		return nil, err
	}
	var setup time.Duration
	if chosen != nil {
		setup = render.SetupTime(&chosen.Spec)
	}
	check := derive.HealthCheck(set, setup)
	return &manifest[machinev1beta1.MachineHealthCheckSpec]{check.TypeMeta, check.ObjectMeta, check.Spec}, nil
}

// findPool gives nil for a default pool that has no object, or none that this user can see.
func findPool(ctx context.Context, c *connection, name string) (*v1alpha1.WindowsPool, error) {
	pools, err := pool.List(ctx, c)
	if err != nil && (name != names.DefaultPool || !meta.IsNoMatchError(err) && !apierrors.IsForbidden(err)) {
		return nil, err
	}
	if pools[name] == nil && name != names.DefaultPool {
		return nil, fmt.Errorf("there is no WindowsPool %q, so its labels, taints and setup steps are not known: apply it first; `oc get windowspools` lists them", name)
	}
	return pools[name], nil
}

func (a *app) deriveMachineSet(ctx context.Context, c *connection, from string, options derive.Options, rescale bool) (*machinev1beta1.MachineSet, error) {
	facts, err := machineset.ReadCluster(ctx, c)
	if err != nil {
		return nil, err
	}
	options.Platform, options.ClusterName = facts.Platform, facts.Name
	var sets machinev1beta1.MachineSetList
	if err := c.List(ctx, &sets, client.InNamespace(names.MachineAPINamespace)); err != nil {
		return nil, err
	}
	options.Pool = names.Pool(canonical(options.Pool))
	chosen, err := findPool(ctx, c, options.Pool)
	if err != nil {
		return nil, err
	}
	var refused error
	for _, source := range sets.Items {
		if eligible := source.Name == from || from == "" && derive.LinuxWorkers(&source); !eligible {
			continue
		}
		set, err := derive.MachineSet(&source, options)
		if err != nil {
			return nil, err
		}
		if chosen != nil {
			pool.TellAutoscaler(set, chosen)
		}
		i := slices.IndexFunc(sets.Items, func(other machinev1beta1.MachineSet) bool { return other.Name == set.Name })
		if i >= 0 && sets.Items[i].Spec.Template.Labels[names.OSIDLabel] != names.Windows {
			return nil, fmt.Errorf("%s is a Linux MachineSet, which applying this would turn into a Windows one: give another name", set.Name)
		}
		findings := machineset.Check(set, facts)
		if denials := findings.With(finding.Deny); len(denials) > 0 {
			// Another source may do better, as when this one is Arm.
			refused = fmt.Errorf("the MachineSet derived from %s would be refused:\n%s", source.Name, lines(denials.Strings()))
			continue
		}
		say(a.ErrOut, "Derived from %s", source.Name)
		if i >= 0 {
			say(a.ErrOut, "Warning: %s", replaceExisting(set, &sets.Items[i], rescale))
			if before := machineset.Pool(&sets.Items[i]); before != options.Pool {
				say(a.ErrOut, "Warning: it also moves its hosts from the pool %s to %s; give --pool %[1]s to keep them there", before, options.Pool)
			}
		}
		if options.Image != "" && options.Windows == "" && machineset.ReleaseOf(options.Image) == "" {
			say(a.ErrOut, "The image's name shows no release, so it is taken for Windows Server %s; give --windows if it is another", derive.DefaultRelease)
		}
		for _, warning := range findings {
			say(a.ErrOut, "Warning: %s", warning)
		}
		return set, nil
	}
	switch {
	case refused != nil:
		return nil, refused
	case from != "":
		return nil, fmt.Errorf("there is no MachineSet %q: `oc get machinesets.machine.openshift.io -n %s` lists them", from, names.MachineAPINamespace)
	default:
		return nil, errors.New("this cluster has no Linux worker MachineSet to derive from: name one with --from, or list your hosts in the ConfigMap " + names.InstanceList)
	}
}

// replaceExisting keeps the size of a MachineSet that exists, unless told otherwise, and says what applying will do.
func replaceExisting(set, existing *machinev1beta1.MachineSet, rescale bool) string {
	before := ptr.Deref(existing.Spec.Replicas, 1)
	if !rescale {
		set.Spec.Replicas = &before
	}
	effect := "keeps its " + words.Count(int(before), "replica")
	if *set.Spec.Replicas != before {
		effect = fmt.Sprintf("scales it from %d to %d", before, *set.Spec.Replicas)
	}
	return fmt.Sprintf("MachineSet %s exists. Applying this replaces its template and %s; give another name for a new one", set.Name, effect)
}
