package main

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/winch-operator/winch/certs"
	"github.com/winch-operator/winch/internal/kube/leader"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/pool"
	"github.com/winch-operator/winch/internal/rules/window"
	"github.com/winch-operator/winch/internal/version"
	"github.com/winch-operator/winch/reconcile/lifecycle"
	"github.com/winch-operator/winch/reconcile/target"
)

// settings come from the command line and the environment.
type settings struct {
	namespace                     string
	target                        target.Options
	lifecycle                     lifecycle.Options
	certs                         certs.Options
	lease                         leader.Timing
	resolver                      string
	machineGrace                  time.Duration
	metricsAddress, healthAddress string
	profilingAddress              string
	logLevel                      slog.Level
	// unknownVariables look like settings and are none.
	unknownVariables []string
}

func parseFlags(flags *flag.FlagSet, args []string) (*settings, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s := &settings{lifecycle: lifecycle.Options{SSHPort: 22}}
	s.target.Policy.MaxUnavailable = intstr.FromInt32(1)
	flags.StringVar(&s.namespace, "namespace", names.DefaultNamespace, "the operator's own namespace")
	flags.StringVar(&s.target.PayloadDir, "payload-dir", "/payload", "directory that holds the node's programs")
	flags.StringVar(&s.target.AgentPath, "agent", filepath.Join(filepath.Dir(executable), "winch-agent.exe"), "the agent's executable")
	flags.StringVar(&s.target.Version, "operator-version", version.Version, "version to put on Nodes")
	flags.Func("max-unavailable", "nodes that may be drained, cordoned or down at once: a count or a percentage (default 1)", s.setMaxUnavailable)
	opens := flags.String("maintenance-window", "", "cron expression for when drains may start, in UTC unless it starts with CRON_TZ=")
	length := flags.Duration("maintenance-duration", 0, "how long the maintenance window stays open")
	flags.BoolVar(&s.lifecycle.ProbePods, "probe-pods", true, "prove each new or changed node by starting a pod on it")
	flags.DurationVar(&s.lifecycle.VerifyTimeout, "verify-timeout", 10*time.Minute, "how long a changed node has to be proved before it goes back")
	flags.Func("host-cidrs", "comma-separated ranges that may be dialled (default any unicast address that is not link-local)", s.addHostCIDRs)
	flags.Func("ssh-port", "the hosts' SSH port (default 22)", s.setSSHPort)
	flags.Func("resolver", "DNS server, as address or address:port, for listed names (default the pod's)", s.setResolver)
	flags.DurationVar(&s.machineGrace, "machine-grace-period", 5*time.Minute, "how long a Machine in a zone that does not exist may stay without a phase")
	flags.StringVar(&s.certs.BindAddress, "webhook-bind-address", ":9443", "where to serve the webhooks")
	flags.StringVar(&s.certs.CertDir, "webhook-cert-dir", "", "directory with tls.crt and tls.key (default Winch's own CA)")
	flags.StringVar(&s.metricsAddress, "metrics-bind-address", ":8443", "where to serve metrics")
	flags.StringVar(&s.healthAddress, "health-bind-address", ":8081", "where to serve /healthz and /readyz")
	flags.StringVar(&s.profilingAddress, "pprof-bind-address", "", "where to serve Go's profiles, with no authentication (default nowhere)")
	flags.Func("log-level", "debug, info or error (default info)", s.setLogLevel)
	s.target.Render.Bind(flags)
	s.lease.Bind(flags)
	if err := s.read(flags, args); err != nil {
		return nil, err
	}
	if s.lifecycle.VerifyTimeout < time.Second {
		return nil, fmt.Errorf("--verify-timeout is %s: want a duration of at least 1s, such as 10m", s.lifecycle.VerifyTimeout)
	}
	s.target.Namespace, s.lifecycle.Namespace, s.certs.Namespace = s.namespace, s.namespace, s.namespace
	s.target.Policy.Window, err = window.Parse(*opens, *length)
	return s, err
}

func (s *settings) setMaxUnavailable(text string) error {
	value := intstr.Parse(strings.Join(strings.Fields(text), ""))
	if !pool.IsBudget(value) {
		return errors.New("want a count from 1, or a percentage from 1% to 100%; to stop all drains, pause the fleet")
	}
	s.target.Policy.MaxUnavailable = value
	return nil
}

func (s *settings) addHostCIDRs(text string) error {
	for field := range strings.SplitSeq(text, ",") {
		cidr, err := netip.ParsePrefix(strings.TrimSpace(field))
		if err != nil {
			return fmt.Errorf("%q is not a range such as 10.0.0.0/16", field)
		}
		s.lifecycle.HostCIDRs = append(s.lifecycle.HostCIDRs, cidr)
	}
	return nil
}

func (s *settings) setLogLevel(text string) error {
	if s.logLevel.UnmarshalText([]byte(text)) != nil {
		return errors.New("want debug, info or error")
	}
	return nil
}

func (s *settings) setSSHPort(text string) error {
	port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil || port == 0 {
		return errors.New("want a port from 1 to 65535")
	}
	s.lifecycle.SSHPort = uint16(port)
	return nil
}

func (s *settings) setResolver(text string) error {
	s.resolver = strings.TrimSpace(text)
	if _, err := netip.ParseAddr(s.resolver); err == nil {
		s.resolver = net.JoinHostPort(s.resolver, "53")
	}
	if _, err := netip.ParseAddrPort(s.resolver); err != nil {
		return errors.New("want an IP address, with or without a port")
	}
	return nil
}
