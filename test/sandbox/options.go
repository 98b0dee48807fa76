package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/client-go/rest"

	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/simhost"
)

const (
	// DefaultServiceCIDR is OpenShift's.
	DefaultServiceCIDR = "172.30.0.0/16"
	// MaxStartingHosts bounds each of Options.BYOH and Options.UpstreamMachines.
	MaxStartingHosts = 2000
	// MaxPayloadMB bounds Options.PayloadMB, since hosts keep their disks in memory.
	MaxPayloadMB = 2000
)

// Options describe a sandbox. The zero value is a cluster on AWS whose hosts restart in no time.
type Options struct {
	// Dir receives the sandbox's files. Bin holds what `make build` makes.
	Dir, Bin    string
	Platform    configv1.PlatformType
	Region      string
	ServiceCIDR string
	// BYOH is the number of hosts that are on, accept the key, and are not yet listed.
	BYOH int
	// Wine adds one more such host, on which the real agent, kubelet and containerd run. The process must have a network
	// namespace to itself, as wine.Isolated gives it, and the platform is None unless another is chosen.
	Wine bool
	// NoKey leaves out the Secret cloud-private-key.
	NoKey      bool
	RebootTime time.Duration
	// PayloadMB is the total size of the payload's archives.
	PayloadMB    int
	OperatorArgs []string
	// RealControllers runs kube-controller-manager, kube-scheduler and Machine API in place of their simulations.
	RealControllers bool
	// Previous starts with the previous release. An upgrade then leads to the build in Bin, and a rollback back again.
	Previous bool

	// Upstream makes it a cluster in which the Windows Machine Config Operator is installed,
	// and has joined UpstreamMachines Machines and all the BYOH hosts.
	Upstream         bool
	UpstreamMachines int
	// Install, if set, takes the place of applying the manifests.
	Install func(context.Context, *Sandbox) error
	// Host may change each host before it is first turned on. Several calls may run at once.
	Host func(*simhost.Config)
	// Route may change how a replica reaches the API server, each time before it starts.
	Route func(*Operator, *rest.Config)
}

var regionPattern = regexp.MustCompile(`^([a-z][a-z0-9-]*)?$`)

// complete fills in the defaults and refuses what cannot be simulated.
func (o *Options) complete() (err error) {
	if o.Wine {
		o.Platform = cmp.Or(o.Platform, configv1.NonePlatformType)
	}
	if o.Platform, err = openshift.ParsePlatform(string(cmp.Or(o.Platform, configv1.AWSPlatformType))); err != nil {
		return err
	}
	o.Region = cmp.Or(strings.ToLower(strings.TrimSpace(o.Region)), openshift.DefaultRegion(o.Platform))
	o.ServiceCIDR = cmp.Or(strings.Join(strings.Fields(o.ServiceCIDR), ""), DefaultServiceCIDR)
	for cidr := range strings.SplitSeq(o.ServiceCIDR, ",") {
		if _, err := netip.ParsePrefix(cidr); err != nil {
			return fmt.Errorf("the service network %q is not a CIDR such as %s", cidr, DefaultServiceCIDR)
		}
	}
	switch {
	case strings.TrimSpace(o.Dir) == "":
		return errors.New("the sandbox needs a directory for its files")
	case !regionPattern.MatchString(o.Region):
		return fmt.Errorf("the region %q is not a name such as us-east-2", o.Region)
	case o.RebootTime < 0:
		return fmt.Errorf("the reboot time %s is negative", o.RebootTime)
	case o.UpstreamMachines > 0 && o.Platform == configv1.NonePlatformType:
		return errors.New("platform None has no Machines for upstream to have joined: ask for 0 of them, and for BYOH hosts")
	}
	return errors.Join(
		o.checkWine(),
		within("the number of BYOH hosts", o.BYOH, MaxStartingHosts),
		within("the number of upstream's Machines", o.UpstreamMachines, MaxStartingHosts),
		within("the payload's size in MB", o.PayloadMB, MaxPayloadMB),
	)
}

func within(what string, value, limit int) error {
	if value < 0 || value > limit {
		return fmt.Errorf("%s is %d, and must be from 0 to %d", what, value, limit)
	}
	return nil
}
