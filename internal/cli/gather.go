package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/internal/cli/words"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/version"
)

func (a *app) gatherCommand() *cobra.Command {
	var dest string
	query := hostspec.Query{Subject: hostspec.Everything}
	command := &cobra.Command{
		Use:   "gather [HOST...] --dest FILE.tar.gz",
		Short: "Write a support bundle of the cluster and of some hosts, or all",
		Long: "Write a support bundle: doctor, records, pools, Nodes, Events, the operator's log, and each host's logs, spec,\n" +
			"services and pod network. Secrets are left out. What cannot be had is listed, and is no failure.",
		Example:    "  oc winch gather --dest winch.tar.gz\n  oc winch gather --pool web --since 2h --dest web.tar.gz",
		SuggestFor: []string{"must-gather", "bundle"},
	}
	hosts := a.selectHosts(command)
	command.Args = func(command *cobra.Command, args []string) error {
		// The ending also keeps a slip of the hand from replacing some other file.
		if name := strings.ToLower(dest); !strings.HasSuffix(name, ".tar.gz") && !strings.HasSuffix(name, ".tgz") {
			return errors.New("name the bundle with --dest, as in --dest winch.tar.gz; it must end in .tar.gz or .tgz")
		}
		return errors.Join(hosts.named(command, args), checkQuery(query))
	}
	command.RunE = a.connected(func(ctx context.Context, c *connection, _ []string) error {
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		all, err := c.inventory(ctx)
		if err != nil {
			return err
		}
		g := &gathering{app: a, c: c, query: query}
		if g.hosts, err = hosts.find(all); err != nil {
			return err
		}
		if g.bundle, err = newBundle(dest); err != nil {
			return err
		}
		defer g.bundle.discard()
		return g.run(ctx)
	})
	command.Flags().StringVar(&dest, "dest", "", "The `file` to write. One that exists is replaced once the new bundle is whole")
	bindQuery(command, &query)
	return command
}

// gathering is one run of gather.
type gathering struct {
	*app
	c      *connection
	query  hostspec.Query
	hosts  []inventory.Host
	bundle *bundle

	mu sync.Mutex
	// unreached has a line for each host whose answer is missing or partial, and gaps one for each other thing that is.
	unreached, gaps []string
	done            int
}

func (g *gathering) run(ctx context.Context) error {
	say(g.ErrOut, "Gathering the cluster's objects and %s", words.Count(len(g.hosts), "host"))
	var cluster sync.WaitGroup
	cluster.Go(func() { g.gatherCluster(ctx) })
	err := g.gatherHosts(ctx)
	if cluster.Wait(); ctx.Err() != nil {
		return errors.New("interrupted, so no bundle is written")
	}
	slices.Sort(g.unreached)
	slices.Sort(g.gaps)
	if err = cmp.Or(err, g.bundle.add("summary.txt", g.summary())); err == nil {
		err = g.bundle.finish()
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", g.bundle.dest, err)
	}
	say(g.Out, "Wrote %s, with %d of %s", g.bundle.dest, len(g.hosts)-len(g.unreached), words.Count(len(g.hosts), "host"))
	for _, line := range g.unreached {
		say(g.Out, "Not reached: %s", line)
	}
	if len(g.gaps) > 0 {
		say(g.Out, "summary.txt in it lists what is missing from %s", words.Count(len(g.gaps), "file"))
	}
	return nil
}

func (g *gathering) summary() []byte {
	var text bytes.Buffer
	say(&text, "Gathered at %s by the plugin %s, from the namespace %s.", g.c.clock.now().UTC().Format(time.RFC3339), version.Version, g.c.namespace)
	say(&text, "%d of %s answered in full.", len(g.hosts)-len(g.unreached), words.Count(len(g.hosts), "host"))
	for _, line := range g.unreached {
		say(&text, "Not reached: %s", line)
	}
	for _, line := range g.gaps {
		say(&text, "%s", line)
	}
	return text.Bytes()
}

// noteGap says what is missing from a file of the bundle.
func (g *gathering) noteGap(file, why string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.gaps = append(g.gaps, file+": "+why)
}
