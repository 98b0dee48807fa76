package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/names"
)

const howToReadHostKey = "on the host's console, `ssh-keygen -lf` prints it for each C:\\ProgramData\\ssh\\ssh_host_*_key.pub"

// fingerprintPattern finds a fingerprint, alone or in a whole line of ssh-keygen's.
var fingerprintPattern = regexp.MustCompile(`(?:^|\s)(?i:SHA256:)?([A-Za-z0-9+/]{43})=?(?:\s|$)`)

// findFingerprint gives the fingerprint in some text as ssh-keygen spells it, or "".
func findFingerprint(text string) string {
	if match := fingerprintPattern.FindStringSubmatch(text); match != nil {
		return "SHA256:" + match[1]
	}
	return ""
}

func (a *app) trustHostKeyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "trust-host-key HOST FINGERPRINT",
		Short: "Accept the new SSH host key of a rebuilt host",
		Long: "Accept the new SSH host key of a rebuilt host. Take the fingerprint from the host itself:\n" + howToReadHostKey + "." +
			sets(names.TrustHostKey, onRecord),
	}
	hosts := a.selectHosts(command)
	var typed *string
	command.Args = func(command *cobra.Command, args []string) (err error) {
		typed, err = hosts.requireOne(command, args, "fingerprint")
		return err
	}
	command.RunE = a.connected(func(ctx context.Context, c *connection, _ []string) error {
		var fingerprint string
		if typed != nil {
			if fingerprint = findFingerprint(*typed); fingerprint == "" {
				return fmt.Errorf("%q is not a SHA256 fingerprint: %s", *typed, howToReadHostKey)
			}
		}
		return a.annotateHosts(ctx, c, hosts, request{
			annotation: names.TrustHostKey, value: &fingerprint,
			refuse: func(host inventory.Host) error {
				return refuseFingerprint(fingerprint, host.OfferedHostKey, hosts.byFlags())
			},
			done: "will accept the host key " + fingerprint, unchanged: "that host key is already to be accepted",
		})
	})
	return command
}

// refuseFingerprint lets a key be trusted in advance only for a host that was named.
func refuseFingerprint(given, offered string, byFlags bool) error {
	switch {
	case offered == "" && (given == "" || byFlags):
		return errors.New("it has offered no new host key")
	case given == "":
		return fmt.Errorf("it offers %s: check that, then give it as the second argument; %s", offered, howToReadHostKey)
	case offered != "" && given != offered:
		return fmt.Errorf("it offers %s, not %s: if none of the host's keys has that fingerprint, another machine answers at its address", offered, given)
	default:
		return nil
	}
}
