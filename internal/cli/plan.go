package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/winch-operator/winch/internal/cli/words"
	"github.com/winch-operator/winch/internal/kube/drain"
	"github.com/winch-operator/winch/internal/rules/finding"
	"github.com/winch-operator/winch/internal/spec/forecast"
)

type planView struct {
	Steps  []stepView        `json:"steps"`
	Drains []forecast.Drains `json:"drains"`
	// Paused is the pause of the whole fleet, which the steps take to be over.
	Paused bool `json:"paused"`
	// Problems say why a pool's hosts take no revision.
	Problems []string `json:"problems,omitempty"`
}

type stepView struct {
	forecast.Step
	// BlockedBy names the disruption budgets that allow no eviction of a pod on the node just now.
	BlockedBy []string `json:"blockedBy,omitempty"`
}

func (a *app) planCommand() *cobra.Command {
	var output format
	var paths []string
	command := &cobra.Command{
		Use:   "plan [-f PATH]",
		Short: "Show, host by host and in order, what the rollout will do",
		Long: "Show what is still to happen to each joined host, by running the rollout's own code on hosts that take every change well.\n" +
			"With -f, the pools, setup Secrets, MachineSets and list in those files count as applied. It writes nothing.",
		Example: "  oc winch plan\n  oc winch plan -f pools.yaml",
		RunE: a.connected(func(ctx context.Context, c *connection, more []string) error {
			if len(paths) == 0 && len(more) > 0 {
				return errors.New("name a file or folder with -f")
			}
			view, err := a.plan(ctx, c, append(paths, more...))
			if err != nil {
				return err
			}
			if output.structured() {
				return output.encode(a.Out, view)
			}
			return view.print(a.Out)
		}),
	}
	output.bind(command)
	command.Flags().StringArrayVarP(&paths, "filename", "f", nil, "A file, a folder, or - for standard input; repeatable")
	return command
}

func (a *app) plan(ctx context.Context, c *connection, paths []string) (planView, error) {
	operator, err := c.installedOperator(ctx)
	if err != nil {
		return planView{}, err
	}
	cluster, err := forecast.Read(ctx, machinesOptional{c}, c.namespace)
	if err != nil {
		return planView{}, err
	}
	if err := a.proposeFiles(ctx, c, cluster, paths); err != nil {
		return planView{}, err
	}
	loads, err := drain.Survey(ctx, c)
	if err != nil {
		return planView{}, err
	}
	if warning := staleWarning(operator); warning != "" {
		say(a.ErrOut, "%s", warning)
	}
	pods := map[string]int{}
	for node, load := range loads {
		pods[node] = load.Pods
	}
	steps := cluster.Steps(pods, c.clock.now())
	view := planView{Steps: []stepView{}, Drains: []forecast.Drains{}, Paused: cluster.Fleet.Paused, Problems: cluster.Problems()}
	for _, step := range steps {
		shown := stepView{Step: step}
		if step.Drain {
			shown.BlockedBy = loads[step.Node].BlockedBy
			if !slices.ContainsFunc(view.Drains, func(d forecast.Drains) bool { return d.Pool == step.Pool }) {
				view.Drains = append(view.Drains, forecast.DrainsIn(steps, step.Pool))
			}
		}
		view.Steps = append(view.Steps, shown)
	}
	return view, nil
}

// proposeFiles fails for what `oc apply` would refuse, since no plan would come of that.
func (a *app) proposeFiles(ctx context.Context, c *connection, cluster *forecast.Cluster, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	k, err := clusterChecker(ctx, c)
	if err != nil {
		return err
	}
	cluster.Quiet = true
	k.proposal.cluster, k.proposal.takesAll = func() (*forecast.Cluster, error) { return cluster, nil }, true
	var refusals []string
	for _, f := range a.checkFiles(ctx, k, paths).Findings {
		if f.Verdict == finding.Deny {
			refusals = append(refusals, f.String())
		} else {
			say(a.ErrOut, "Warning: %s", f)
		}
	}
	switch {
	case len(refusals) > 0:
		return fmt.Errorf("this would be refused:\n%s", lines(refusals))
	case cluster.Proposed == 0:
		return errors.New("the files hold no WindowsPool, setup Secret, Windows MachineSet or list of hosts")
	default:
		return nil
	}
}

func (v planView) print(out io.Writer) error {
	columns := printers.GetNewTabWriter(out)
	if len(v.Steps) > 0 {
		row(columns, "ROUND", "HOST", "POOL", "DRAIN", "WHEN", "CHANGES", "BLOCKED-BY")
	}
	held := map[string][]string{}
	var causes []string
	for _, step := range v.Steps {
		round, when, drains := "-", "now", "no"
		switch {
		case step.HeldBy != "":
			if when = "held"; held[step.HeldBy] == nil {
				causes = append(causes, step.HeldBy)
			}
			held[step.HeldBy] = append(held[step.HeldBy], step.Host)
		case !step.NotBefore.IsZero():
			when = step.NotBefore.UTC().Format(time.RFC3339)
		case step.Round > 1:
			when = "in turn"
		}
		if step.Round > 0 {
			round = fmt.Sprint(step.Round)
		}
		if step.Drain {
			drains = "yes"
		}
		row(columns, round, step.Host, step.Pool, drains, when, strings.Join(step.Changes, ", "), orNone(strings.Join(step.BlockedBy, ", ")))
	}
	if err := columns.Flush(); err != nil {
		return err
	}
	switch {
	case len(v.Steps) == 0:
		say(out, "No joined host is to change.")
	case len(v.Drains) == 0:
		say(out, "")
		say(out, "No node will be drained.")
	default:
		say(out, "")
	}
	for _, drains := range v.Drains {
		say(out, "%s.", drains.Describe(v.Paused))
	}
	for _, cause := range causes {
		say(out, "Held: %s: %s", words.Some(held[cause]), cause)
	}
	for _, problem := range v.Problems {
		say(out, "Blocked: %s", problem)
	}
	if v.Paused {
		say(out, "Paused: none of this happens until `oc winch resume`")
	}
	return nil
}
