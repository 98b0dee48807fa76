package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/openshift"
)

const (
	readyFile      = "ready"
	machineSetFile = "machineset.yaml"
)

func upCommand() *cobra.Command {
	var options sandbox.Options
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run a sandbox until SIGINT or SIGTERM",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Bin, err = ownDirectory(); err != nil {
				return err
			}
			options.Upstream = cmd.Flags().Changed("upstream")
			return up(cmd.Context(), options, cmd.OutOrStdout())
		},
	}
	addDirFlag(cmd, &options.Dir)
	flags := cmd.Flags()
	flags.StringVar((*string)(&options.Platform), "platform", "", fmt.Sprint("one of ", openshift.Platforms, " (default AWS, or None with --wine)"))
	flags.StringVar(&options.Region, "region", "", "the cluster's region (default by platform: us-east-2, centralus, us-central1)")
	flags.StringVar(&options.ServiceCIDR, "service-cidr", sandbox.DefaultServiceCIDR, "service network in the cluster's Network objects")
	flags.IntVar(&options.BYOH, "byoh", 0, "number of hosts that are on, accept the key, and are not yet listed")
	flags.BoolVar(&options.Wine, "wine", false, "add a host that runs the real kubelet and containerd under Wine; needs 'unshare -rn'")
	flags.BoolVar(&options.NoKey, "no-key", false, "do not create cloud-private-key")
	flags.DurationVar(&options.RebootTime, "reboot-time", time.Second, "how long a restarting host refuses connections")
	flags.IntVar(&options.PayloadMB, "payload-mb", 0, "total size of the stand-in payload (default tiny)")
	flags.StringArrayVar(&options.OperatorArgs, "operator-arg", nil, "extra operator argument; repeatable")
	flags.BoolVar(&options.RealControllers, "real-controllers", false, "run the real kube-controller-manager, kube-scheduler and Machine API")
	flags.IntVar(&options.UpstreamMachines, "upstream", 0, "start with upstream installed, and this many Machines and the BYOH hosts joined by it")
	return cmd
}

func up(ctx context.Context, options sandbox.Options, out io.Writer) error {
	control, err := listen(ctx, options.Dir)
	if err != nil {
		return err
	}
	defer control.close()
	ready := filepath.Join(options.Dir, readyFile)
	if err := os.RemoveAll(ready); err != nil {
		return err
	}
	s, err := sandbox.Start(ctx, options)
	if err != nil {
		if ctx.Err() != nil {
			// Being told to stop while starting is no failure.
			return nil //nolint:nilerr
		}
		return err
	}
	defer s.Close()
	control.sandbox.Store(s)

	err = os.WriteFile(s.Path("metrics-address"), fmt.Appendln(nil, s.Operator.MetricsAddress), 0o600)
	if s.Platform != configv1.NonePlatformType {
		err = errors.Join(err, os.WriteFile(s.Path(machineSetFile), s.WindowsMachineSet("win", 2), 0o600))
	}
	if err != nil {
		return err
	}
	printUsage(out, s, options.Bin)
	if err := os.WriteFile(ready, nil, 0o600); err != nil {
		return err
	}
	<-ctx.Done()
	return os.RemoveAll(ready)
}

func printUsage(out io.Writer, s *sandbox.Sandbox, bin string) {
	fmt.Fprintf(out, "The sandbox is up, on platform %s. Ctrl-C stops it. In another terminal:\n\n", s.Platform)
	if s.Wine != nil {
		fmt.Fprintf(out, "  nsenter --target %d --user --net --preserve-credentials\n", os.Getpid())
	}
	fmt.Fprintf(out, "  export KUBECONFIG=%s PATH=%s:\"$PATH\"\n", quote(s.Path("kubeconfig")), quote(bin))
	if s.Platform != configv1.NonePlatformType {
		fmt.Fprintf(out, "  kubectl apply -f %s\n", quote(s.Path(machineSetFile)))
	}
	if s.Wine != nil {
		fmt.Fprintf(out, "  kubectl apply -f %s\n", quote(s.Path(sandbox.WineList)))
	} else if len(s.BYOH) > 0 {
		fmt.Fprintf(out, "  kubectl -n %s create configmap windows-instances --from-literal=%s=username=Administrator\n", sandbox.Namespace, s.BYOH[0].IP())
	}
	fmt.Fprintf(out, "  oc-winch status -w\n  winch-sandbox host --dir %s ADDRESS show\n", quote(s.Dir))
}

// quote makes a path safe to paste into a shell.
func quote(path string) string { return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'" }
