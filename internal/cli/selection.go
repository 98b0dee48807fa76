package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winch-operator/winch/internal/host/inventory"
)

// selection is the hosts that a command is for: those that are named, or else those that the flags match.
type selection struct {
	names  []string
	pool   string
	labels labels.Selector
	all    bool
}

// selectHosts gives a command the flags that select hosts. The command sets the names with named or require.
func (a *app) selectHosts(command *cobra.Command) *selection {
	s := a.selectHostsByLabel(command)
	command.Flags().Func("pool", "Select the hosts of the pool with this `name`", s.setPool)
	return s
}

// selectHostsByLabel is selectHosts for a command in which --pool means something else.
func (a *app) selectHostsByLabel(command *cobra.Command) *selection {
	s := &selection{}
	command.ValidArgsFunction = a.completeHosts
	command.Flags().FuncP("selector", "l", "Select hosts by the `labels` of their Node or Machine, as in tier=web,zone!=a", s.addLabels)
	command.Flags().BoolVar(&s.all, "all", false, "Select every host")
	return s
}

// errEmptyFlag keeps a script's unset variable from selecting every host, or the whole fleet.
var errEmptyFlag = errors.New("it is empty; for every host, give --all")

func (s *selection) setPool(typed string) error {
	if s.pool != "" {
		return errors.New("give one pool at a time")
	}
	if s.pool = canonical(typed); s.pool == "" {
		return errEmptyFlag
	}
	return nil
}

func (s *selection) addLabels(typed string) (err error) {
	if strings.TrimSpace(typed) == "" {
		return errEmptyFlag
	}
	if s.labels != nil {
		typed += "," + s.labels.String()
	}
	s.labels, err = labels.Parse(typed)
	return err
}

// filters reports whether the flags may leave some hosts out.
func (s *selection) filters() bool { return s.pool != "" || s.labels != nil }

func (s *selection) byFlags() bool { return s.all || s.filters() }

// narrows reports whether the command is for fewer hosts than the whole fleet.
func (s *selection) narrows() bool { return s.filters() || len(s.names) > 0 }

// given reports whether the user has said which hosts.
func (s *selection) given() bool { return s.byFlags() || len(s.names) > 0 }

// named takes the arguments that name hosts. It is the argument check of a command that works without any.
func (s *selection) named(_ *cobra.Command, args []string) error {
	s.names = args
	switch {
	case s.byFlags() && len(args) > 0:
		return fmt.Errorf("either name hosts or give %s, not both", s)
	case s.all && s.filters():
		return errors.New("--all selects every host, so it goes with neither --pool nor -l")
	default:
		return nil
	}
}

// require is named for a command that needs hosts.
func (s *selection) require(command *cobra.Command, args []string) error {
	if err := s.named(command, args); err != nil || s.given() {
		return err
	}
	return fmt.Errorf("name a host, as in `%s`, or select some with a flag such as -l or --all; `oc winch status` lists them", command.UseLine())
}

// requireOne is require for a command that takes one host, or flags, and then perhaps one other argument.
func (s *selection) requireOne(command *cobra.Command, args []string, what string) (other *string, err error) {
	named := min(len(args), 1)
	if s.byFlags() {
		named = 0
	}
	switch rest := args[named:]; {
	case len(rest) > 1:
		return nil, fmt.Errorf("give one host, or flags that select some, and then one %s", what)
	case len(rest) == 1:
		other = &rest[0]
	}
	return other, s.require(command, args[:named])
}

// String spells the flags.
func (s *selection) String() string {
	var flags []string
	if s.all {
		flags = append(flags, "--all")
	}
	if s.pool != "" {
		flags = append(flags, "--pool "+s.pool)
	}
	if s.labels != nil {
		flags = append(flags, "-l "+s.labels.String())
	}
	return strings.Join(flags, " ")
}

// matches goes by the flags alone. A Machine's labels count too, so that a host can be selected before it has a Node.
func (s *selection) matches(host inventory.Host) bool {
	if s.pool != "" && s.pool != host.Pool {
		return false
	}
	if s.labels == nil {
		return true
	}
	has := labels.Set{}
	if host.NodeObject != nil {
		maps.Copy(has, host.NodeObject.Labels)
	}
	// A kubelet can label its own Node, so the Machine has the last word.
	maps.Copy(has, host.Object.GetLabels())
	return s.labels.Matches(has)
}

// find gives the selected hosts, or all if nothing is selected. If a name or a filter matches none it gives an error
// too, so that a typing mistake leaves no command half done.
func (s *selection) find(all inventory.Inventory) ([]inventory.Host, error) {
	if len(s.names) > 0 {
		return findAll(all, s.names)
	}
	hosts := all.Filter(s.matches)
	if len(hosts) == 0 && s.filters() {
		return nil, s.errNoMatch()
	}
	return hosts, nil
}

func (s *selection) errNoMatch() error {
	return fmt.Errorf("%w: none matches %s; `oc winch status` lists them", errNoSuchHost, s)
}

// findHosts is for a command that has nothing to do without a host.
func (c *connection) findHosts(ctx context.Context, s *selection) (inventory.Inventory, []inventory.Host, error) {
	all, err := c.inventory(ctx)
	if err != nil {
		return all, nil, err
	}
	hosts, err := s.find(all)
	if err == nil && len(hosts) == 0 {
		err = s.errNoMatch()
	}
	return all, hosts, err
}
