package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/wine"
)

const hostActions = `  show               the host's name, files, services, keys and totals, as JSON
  cat PATH           print a file
  write PATH         overwrite a file from standard input
  off, on            cut the power; bring it back
  reboot             restart unasked, as Windows Update does
  reimage            boot from a blank disk, with a new host key
  stop-service NAME  crash a service
  offer-update       give Windows Update one more security update, which needs a restart
  pend-restart       leave a restart pending, as an update from WSUS does
  pull IMAGE         ask containerd for an image; only the Wine host can`

type hostOrder struct {
	Address, Action, Argument string
	Content                   []byte
}

func hostCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "host --dir DIR ADDRESS ACTION",
		Short: "Look at a host, or do something to it",
		Long:  "ADDRESS may also be a host's DNS name, or the name of its Machine or Node. The actions are:\n\n" + hostActions,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var o hostOrder
			switch {
			case len(args) == 2 && slices.Contains([]string{"show", "off", "on", "reboot", "reimage", "offer-update", "pend-restart"}, args[1]):
			case len(args) == 3 && slices.Contains([]string{"cat", "write", "stop-service", "pull"}, args[1]):
				o.Argument = args[2]
			default:
				return fmt.Errorf("expected an address and one of these, not %q:\n%s", args, hostActions)
			}
			if o.Address, o.Action = args[0], args[1]; o.Action == "write" {
				if o.Content, err = io.ReadAll(cmd.InOrStdin()); err != nil {
					return err
				}
			}
			return send(cmd.Context(), dir, order{Host: &o}, cmd.OutOrStdout())
		},
	}
	addDirFlag(cmd, &dir)
	return cmd
}

func (o hostOrder) carryOut(ctx context.Context, s *sandbox.Sandbox) (output []byte, err error) {
	if s.IsWine(o.Address) {
		return o.carryOutOnWine(ctx, s.Wine)
	}
	host, err := s.Host(o.Address)
	if err != nil {
		return nil, err
	}
	switch o.Action {
	case "show":
		output, err = indented(host.Show())
	case "cat":
		output, err = host.ReadFile(o.Argument)
	case "write":
		err = host.WriteFile(o.Argument, o.Content)
	case "off":
		host.Off()
	case "on":
		err = host.On()
	case "reboot":
		host.Reboot()
	case "reimage":
		err = host.Reimage()
	case "offer-update":
		host.OfferUpdate()
	case "pend-restart":
		host.PendRestart()
	case "stop-service":
		err = host.CrashService(o.Argument)
	case "pull":
		err = errors.New("a simulated host pulls no images: that takes the host of `up --wine`")
	}
	return output, err
}

func (o hostOrder) carryOutOnWine(ctx context.Context, host *wine.Host) ([]byte, error) {
	switch o.Action {
	case "show":
		shown, err := host.Show()
		if err != nil {
			return nil, err
		}
		return indented(shown)
	case "cat":
		return host.ReadFile(o.Argument)
	case "write":
		return nil, host.WriteFile(o.Argument, o.Content)
	case "reboot":
		return nil, host.Reboot()
	case "stop-service":
		return nil, host.CrashService(o.Argument)
	case "pull":
		return nil, host.Pull(ctx, o.Argument)
	}
	return nil, fmt.Errorf("the Wine host has no %s: it has show, cat, write, reboot, stop-service and pull", o.Action)
}

func indented(value any) ([]byte, error) {
	text, err := json.MarshalIndent(value, "", "  ")
	return append(text, '\n'), err
}
