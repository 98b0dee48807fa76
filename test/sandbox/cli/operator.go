package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/test/sandbox"
)

type operatorOrder struct {
	Action  string
	Upgrade sandbox.Upgrade
}

func operatorCommand() *cobra.Command {
	var dir string
	var upgrade sandbox.Upgrade
	cmd := &cobra.Command{
		Use:   "operator",
		Short: "Stop, kill, start or upgrade the operator's process",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("expected stop, kill, start, upgrade or rollback")
		},
	}
	addDirFlag(cmd, &dir)
	add := func(action, help string) *cobra.Command {
		sub := &cobra.Command{Use: action, Short: help, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			return send(cmd.Context(), dir, order{Operator: &operatorOrder{action, upgrade}}, cmd.OutOrStdout())
		}}
		cmd.AddCommand(sub)
		return sub
	}
	add("stop", "Send SIGTERM and wait for the exit")
	add("kill", "Send SIGKILL and wait for the exit")
	add("start", "Start it, and return once the webhooks answer")
	add("rollback", "Restart as the version before the last upgrade")
	flags := add("upgrade", "Restart as a new version, with a new agent").Flags()
	flags.StringArrayVar(&upgrade.Change, "change", nil, "payload file that gets new bytes, such as kubelet.exe; repeatable")
	flags.StringVar(&upgrade.KubeletVersion, "kubelet-version", "", "version of the payload's kubelet and kube-proxy")
	flags.BoolVar(&upgrade.BrokenAgent, "broken-agent", false, "ship an agent whose service does not start")
	flags.BoolVar(&upgrade.BrokenKubelet, "broken-kubelet", false, "ship a kubelet that does not start")
	flags.BoolVar(&upgrade.BrokenCNI, "broken-cni", false, "ship a CNI plugin that fails every new pod")
	return cmd
}

func (o operatorOrder) carryOut(ctx context.Context, s *sandbox.Sandbox) (err error) {
	switch o.Action {
	case "stop":
		s.Operator.Stop()
	case "kill":
		s.Operator.Kill()
	case "start":
		err = s.Operator.Start(ctx)
	case "upgrade":
		err = s.Upgrade(ctx, o.Upgrade)
	case "rollback":
		err = s.Rollback(ctx)
	}
	return err
}
