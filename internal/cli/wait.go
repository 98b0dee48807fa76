package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/winch-operator/winch/internal/cli/words"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/statemachine"
)

// goal is the value of --for: a state, or one of the two below.
type goal string

const (
	inMaintenance goal = "maintenance"
	gone          goal = "gone"
)

func goals() []string {
	all := []string{string(inMaintenance), string(gone)}
	for _, state := range statemachine.States {
		all = append(all, string(state))
	}
	return all
}

func (g *goal) String() string { return string(*g) }
func (*goal) Type() string     { return "goal" }

// Set also takes the spellings of `oc wait`.
func (g *goal) Set(typed string) error {
	typed = strings.ToLower(strings.TrimSpace(typed))
	typed = strings.TrimPrefix(strings.TrimPrefix(typed, "condition="), "state=")
	if typed == "delete" {
		typed = string(gone)
	}
	all := goals()
	i := slices.IndexFunc(all, func(name string) bool { return strings.EqualFold(name, typed) })
	if i < 0 {
		return fmt.Errorf("choose one of %s", strings.Join(all, ", "))
	}
	*g = goal(all[i])
	return nil
}

func (a *app) waitCommand() *cobra.Command {
	wanted := goal(statemachine.Ready)
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "wait [HOST...]",
		Short: "Wait until some hosts, or all, are Ready",
		Long: "Wait until some hosts, or all, reach a goal.\n\n" +
			"Ready means that Winch is running and has nothing left to do:\n" +
			"the host is up to date and in no trouble, its Node is Ready, and no reboot or\n" +
			"maintenance is asked for. With no host named, it also means that every replica and list entry has a host.",
		Example: "  oc winch wait --timeout 1h\n  oc winch wait 10.0.0.7 --for gone",
	}
	hosts := a.selectHosts(command)
	command.Args = hosts.named
	command.RunE = a.connected(func(ctx context.Context, c *connection, _ []string) error {
		return a.wait(ctx, c, hosts, wanted, timeout)
	})
	command.Flags().Var(&wanted, "for", "One of "+strings.Join(goals(), ", "))
	command.Flags().DurationVar(&timeout, "timeout", 30*time.Minute, "When to give up; 0 checks once")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("for", cobra.FixedCompletions(goals(), cobra.ShellCompDirectiveNoFileComp)))
	return command
}

func (a *app) wait(ctx context.Context, c *connection, hosts *selection, wanted goal, timeout time.Duration) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var state waitState
	var remaining []string
	first, matched := true, map[string]bool{}
	err := a.follow(limited, c, func() (bool, error) {
		// The first look always finishes, so that a timeout can say what is left.
		within := limited
		if first {
			within = ctx
		}
		latest, err := readWaitState(within, c)
		if err == nil && first && wanted == gone {
			err = c.requireExisted(within, latest, hosts)
		}
		latest.matched = matched
		if err != nil {
			return false, err
		}
		if latest.operator != state.operator && latest.operator.State != inventory.Running {
			say(a.ErrOut, "%s", staleWarning(latest.operator))
		}
		state = latest
		if remaining, err = state.remaining(hosts, wanted); first && timeout > 0 {
			a.sayAwaited(remaining)
		}
		first = false
		return err != nil || len(remaining) == 0, err
	})
	if errors.Is(err, context.DeadlineExceeded) && remaining != nil {
		return fmt.Errorf("gave up after %s, waiting for:\n%s", timeout, lines(remaining))
	}
	if err == nil {
		a.sayReached(state, hosts, wanted)
	}
	return err
}

// sayAwaited shows a typing mistake at once, and not only at the timeout.
func (a *app) sayAwaited(remaining []string) {
	for i, line := range remaining {
		if i == words.Shown {
			say(a.ErrOut, "Waiting for %d more", len(remaining)-i)
			return
		}
		say(a.ErrOut, "Waiting: %s", line)
	}
}

func (a *app) sayReached(state waitState, hosts *selection, wanted goal) {
	switch {
	case len(hosts.names) > 0:
		say(a.Out, "%s: %s", words.Some(hosts.names), wanted)
	case hosts.filters():
		say(a.Out, "The hosts of %s: %s", hosts, wanted)
	case len(state.Hosts) == 0:
		say(a.Out, "Winch manages no host, so there is nothing to wait for")
	default:
		say(a.Out, "All hosts: %s", wanted)
	}
	if unmanaged := state.Unmanaged(); !hosts.narrows() && len(unmanaged) > 0 {
		say(a.ErrOut, "That leaves out %s that Winch does not manage; see `oc winch status`", words.Count(len(unmanaged), "Windows Node"))
	}
	// Winch lifts no cordon but its own, so one of somebody else's does not hold the command.
	awaited, _ := hosts.find(state.Inventory)
	for _, host := range awaited {
		if wanted == goal(statemachine.Ready) && !inventory.Serves(host.NodeObject) {
			say(a.ErrOut, "%s takes no pods: its Node is %s", host.Name, host.NodeStatus())
		}
	}
}
