package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/winch-operator/winch/internal/cli/words"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/hostspec"
)

// mostFollowed leaves half of one replica's reads to others.
const mostFollowed = 32

func (a *app) logsCommand() *cobra.Command {
	query := hostspec.Query{Subject: "kubelet"}
	command := &cobra.Command{
		Use:   "logs HOST [SERVICE]",
		Short: "Read a service's log, the agent's, or Windows' events, with or without a kubelet",
		Long: "Read a log through the operator. That needs no SSH key, no route to the host and no kubelet.\n\n" +
			"SERVICE is kubelet unless you give one of " + strings.Join(logNames(), ", ") + ".\n" +
			"With --pool, -l or --all in place of HOST, each line starts with its host's name.",
		Example:    "  oc winch logs win-1 --tail 50\n  oc winch logs win-1 System --since 2h\n  oc winch logs --pool web containerd -f",
		SuggestFor: []string{"node-logs", "events"},
	}
	hosts := a.selectHosts(command)
	command.Args = func(command *cobra.Command, args []string) error {
		service, err := hosts.requireOne(command, args, "service")
		if err == nil && service != nil {
			query.Subject, err = findLog(*service)
		}
		return errors.Join(err, checkQuery(query))
	}
	command.ValidArgsFunction = func(command *cobra.Command, given []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(given) == 0 && !hosts.byFlags() {
			return a.completeHosts(command, given, prefix)
		}
		return logNames(), cobra.ShellCompDirectiveNoFileComp
	}
	command.RunE = a.connected(func(ctx context.Context, c *connection, _ []string) error {
		_, found, err := c.findHosts(ctx, hosts)
		switch {
		case err != nil:
			return err
		case query.Follow && len(found) > mostFollowed:
			return fmt.Errorf("%s selects %d hosts, and at most %d can be followed at once", hosts, len(found), mostFollowed)
		}
		return (&logPrinter{app: a, query: query, prefixed: hosts.byFlags()}).printAll(ctx, c, found)
	})
	bindQuery(command, &query)
	command.Flags().BoolVarP(&query.Follow, "follow", "f", false, "Go on to print new lines, for up to an hour")
	return command
}

func bindQuery(command *cobra.Command, query *hostspec.Query) {
	command.Flags().IntVar(&query.Tail, "tail", hostspec.AllLines, "Only this many of a log's last lines; -1 is all")
	command.Flags().DurationVar(&query.Since, "since", 0, "Only lines younger than this, such as 10m or 2h, by the host's clock")
}

func checkQuery(query hostspec.Query) error {
	switch {
	case query.Tail < hostspec.AllLines:
		return fmt.Errorf("--tail is %d: give a number of lines, or -1 for all", query.Tail)
	case query.Since != 0 && query.Since < time.Millisecond:
		return fmt.Errorf("--since is %s: give how far to go back, such as 10m", query.Since)
	default:
		return nil
	}
}

func logNames() (all []string) {
	for _, source := range hostspec.LogSources {
		all = append(all, source.Name)
	}
	return all
}

// findLog also takes the name of the overlay's folder, and windows-exporter as its Service is spelt.
func findLog(typed string) (string, error) {
	spelling := func(name string) string {
		return strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-"), "-node")
	}
	all := logNames()
	if i := slices.IndexFunc(all, func(name string) bool { return spelling(name) == spelling(typed) }); i >= 0 {
		return all[i], nil
	}
	return "", fmt.Errorf("%q has no log that Winch reads: choose one of %s", typed, strings.Join(all, ", "))
}

// logPrinter prints one log of some hosts.
type logPrinter struct {
	*app
	query    hostspec.Query
	prefixed bool
	// mu keeps the lines of hosts that are followed together whole.
	mu sync.Mutex
}

// printAll goes on past a host that fails. Unless it follows them, it takes the hosts in turn, so that their lines stay together.
func (p *logPrinter) printAll(ctx context.Context, c *connection, hosts []inventory.Host) error {
	if !p.prefixed {
		return p.print(ctx, c, hosts[0])
	}
	group, ctx := errgroup.WithContext(ctx)
	if !p.query.Follow {
		group.SetLimit(1)
	}
	failed := 0
	for _, host := range hosts {
		group.Go(func() error {
			err := p.print(ctx, c, host)
			if err == nil || errors.Is(err, errMayNotRead) || ctx.Err() != nil {
				return err
			}
			p.mu.Lock()
			defer p.mu.Unlock()
			failed++
			say(p.ErrOut, "%v", err)
			return nil
		})
	}
	if err := group.Wait(); err != nil || failed == 0 {
		return err
	}
	return fmt.Errorf("%d of %s could not be read", failed, words.Count(len(hosts), "host"))
}

func (p *logPrinter) print(ctx context.Context, c *connection, host inventory.Host) error {
	var prefix string
	if p.prefixed {
		prefix = "[" + printable(host.Name) + "] "
	}
	err := c.ask(ctx, host, p.query, func(frame hostspec.Frame) error {
		if frame.Error != "" {
			return errors.New(frame.Error)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if frame.Note != "" {
			say(p.ErrOut, "%s: %s", host.Name, frame.Note)
		}
		_, err := p.Out.Write(appendPrintable(nil, prefix, frame.Text))
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", host.Name, err)
	}
	return nil
}
