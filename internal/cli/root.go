// Package cli is `oc winch`. Each command has a file of its own name.
package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/winch-operator/winch/internal/version"
)

// Main runs a command line, program name included, and gives the exit code.
func Main(ctx context.Context, commandLine []string, streams genericiooptions.IOStreams) int {
	// The libraries would log what the commands already report.
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	flags := genericclioptions.NewConfigFlags(true)
	app := &app{IOStreams: streams, flags: flags, dial: dialer(flags)}
	return app.run(ctx, commandLine)
}

// app is what all commands share.
type app struct {
	genericiooptions.IOStreams
	flags *genericclioptions.ConfigFlags
	dial  func() (*connection, error)
}

func (a *app) run(ctx context.Context, commandLine []string) int {
	program, args := filepath.Base(commandLine[0]), commandLine[1:]
	// oc and kubectl ask a program named like oc_complete-winch for a plugin's completions.
	if strings.Contains(program, "_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root := a.rootCommand(program)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	prefix := "error: "
	for line := range strings.Lines(err.Error()) {
		// Cobra indents its suggestions with a tab.
		fmt.Fprintln(a.ErrOut, prefix+printable(strings.Trim(line, "\t\n")))
		prefix = "  "
	}
	return 1
}

func (a *app) rootCommand(program string) *cobra.Command {
	shownAs := "oc winch"
	if strings.HasPrefix(program, "kubectl") {
		shownAs = "kubectl winch"
	}
	root := &cobra.Command{
		Use:   strings.TrimSuffix(program, ".exe"),
		Short: "See and operate the Windows nodes that Winch manages",
		Long: "See and operate the Windows nodes that Winch manages.\n\n" +
			"HOST is a Machine's name, a node's name, an entry of windows-instances or an address, in any letter case.",
		Version:       version.Version,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: shownAs},
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.ErrOut)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, command.CommandPath())
	})
	a.flags.AddFlags(root.PersistentFlags())
	root.PersistentFlags().Lookup("namespace").Usage = "Winch's namespace (default: wherever its Deployment is)"
	root.AddCommand(
		a.statusCommand(), a.describeCommand(), a.logsCommand(), a.gatherCommand(),
		a.doctorCommand(), a.machineSetCommand(), a.validateCommand(), a.planCommand(),
		a.rebootCommand(), a.patchCommand(), a.maintenanceCommand(), a.pauseCommand(), a.resumeCommand(), a.forgetCommand(),
		a.trustHostKeyCommand(), a.retireKeyCommand(), a.waitCommand(), a.versionCommand(),
	)
	return root
}

// connected makes a command's body of a function that needs the cluster.
func (a *app) connected(run func(ctx context.Context, c *connection, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c, err := a.connect(command.Context())
		if err != nil {
			return err
		}
		return run(command.Context(), c, args)
	}
}
