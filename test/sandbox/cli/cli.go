// Package cli is the command line of winch-sandbox.
package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/test/sandbox/demo"
)

// New makes the root command.
func New() *cobra.Command {
	root := &cobra.Command{
		Use:           "winch-sandbox",
		Short:         "Run Winch in a local cluster with simulated Windows hosts",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(upCommand(), hostCommand(), operatorCommand(), demoCommand())
	return root
}

func demoCommand() *cobra.Command {
	var onWine bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Show a bad MachineSet being refused and a good one becoming Windows nodes",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			bin, err := ownDirectory()
			if err != nil {
				return err
			}
			if onWine {
				return demo.RunOnWine(cmd.Context(), bin, os.Stdout)
			}
			return demo.Run(cmd.Context(), bin, os.Stdout)
		},
	}
	cmd.Flags().BoolVar(&onWine, "wine", false, "show instead the real kubelet and containerd becoming a node under Wine; needs 'unshare -rn'")
	return cmd
}

// ownDirectory is where the other programs are, wherever bin/ has been copied to.
func ownDirectory() (string, error) {
	executable, err := os.Executable()
	return filepath.Dir(executable), err
}

func addDirFlag(cmd *cobra.Command, dir *string) {
	cmd.PersistentFlags().StringVar(dir, "dir", "", "directory of the sandbox's files")
	cobra.CheckErr(cmd.MarkPersistentFlagRequired("dir"))
}
