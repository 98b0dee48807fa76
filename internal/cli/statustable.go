package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/liggitt/tabwriter"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/winch-operator/winch/internal/cli/doctor"
	"github.com/winch-operator/winch/internal/cli/words"
	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/host/source"
)

// statusTable prints only what has changed since its last call, in columns that keep their widths.
type statusTable struct {
	out     io.Writer
	wide    bool
	aligned bytes.Buffer
	columns *tabwriter.Writer
	headed  bool
	rows    map[string]hostView
	summary []string
	warning string
}

func newStatusTable(out io.Writer, wide bool) *statusTable {
	table := &statusTable{out: out, wide: wide}
	table.columns = printers.GetNewTabWriter(&table.aligned)
	return table
}

// unmanaged is the kind in the row of a Node that has no host.
const unmanaged source.Kind = "Unmanaged"

var conditionColours = map[inventory.Condition]colour{inventory.Settled: green, inventory.Waiting: yellow, inventory.Trouble: red}

func (t *statusTable) print(view statusView) error {
	var colours []colour
	hosts := slices.Clone(view.Hosts)
	for _, node := range view.Unmanaged {
		hosts = append(hosts, hostView{Name: node.Name, Kind: unmanaged, Node: node.Name, NodeStatus: node.Status, Address: node.Address})
	}
	if !t.headed && len(hosts) > 0 {
		t.row("NAME", "KIND", "STATE", "REASON", "AGE", "NODE", "NODE-STATUS", "ADDRESS", "VERSION", "POOL", "PAYLOAD", "KEY",
			"WINDOWS", "PATCH-LEVEL", "LAST-UPDATE", "RESTART", "MESSAGE")
		t.headed, colours = true, append(colours, plain)
	}
	for _, host := range t.changes(hosts) {
		key := short(host.Key)
		if host.OldKey {
			key += "(old)"
		}
		t.row(host.Name, string(host.Kind), string(host.State), string(host.Reason), age(host.Since),
			host.Node, host.NodeStatus, host.Address, host.Version, host.Pool, short(host.Payload), key,
			host.Windows.Release, host.Windows.PatchLevel, host.Windows.lastUpdate(), host.Windows.restart(), host.Message)
		colours = append(colours, rowColour(host, view.Operator))
	}
	if err := t.columns.Flush(); err != nil {
		return err
	}
	// Colour comes after alignment, which would count its codes as text.
	var text strings.Builder
	if warning := staleWarning(view.Operator); warning != t.warning {
		fmt.Fprintln(&text, printable(cmp.Or(warning, "Winch is running again.")))
		t.warning = warning
	}
	for _, colour := range colours {
		line, _ := t.aligned.ReadString('\n')
		fmt.Fprintln(&text, colour.on(t.out, strings.TrimSuffix(line, "\n")))
	}
	if summary := summarize(view); !slices.Equal(summary, t.summary) {
		if t.summary == nil && t.headed {
			say(&text, "")
		}
		for _, line := range summary {
			say(&text, "%s", line)
		}
		t.summary = summary
	}
	_, err := io.WriteString(t.out, text.String())
	return err
}

// rowColour is green only for a host that is known to be well.
func rowColour(host hostView, operator inventory.Operator) colour {
	if host.Condition == inventory.Settled && (!host.Serves || operator.Down()) {
		return yellow
	}
	return conditionColours[host.Condition]
}

// changes gives the hosts whose row would differ, and a last row for each host that is gone.
func (t *statusTable) changes(hosts []hostView) []hostView {
	var changed []hostView
	before := t.rows
	t.rows = map[string]hostView{}
	for _, host := range hosts {
		shown := host
		if !t.wide {
			shown = hostView{
				Name: host.Name, Kind: host.Kind, State: host.State, Reason: host.Reason,
				Node: host.Node, NodeStatus: host.NodeStatus, Address: host.Address, Version: host.Version, Pool: host.Pool,
			}
		}
		if !reflect.DeepEqual(before[host.Name], shown) {
			changed = append(changed, host)
		}
		t.rows[host.Name] = shown
		delete(before, host.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		changed = append(changed, hostView{Name: name, Kind: before[name].Kind, State: "<gone>"})
	}
	return changed
}

func (t *statusTable) row(cells ...string) {
	const wideColumns = 7
	if !t.wide {
		cells = cells[:len(cells)-wideColumns]
	}
	for i := range cells {
		cells[i] = orNone(cells[i])
	}
	row(t.columns, cells...)
}

func summarize(view statusView) []string {
	rollout := view.Rollout
	lines := []string{fmt.Sprintf("%d of %s Ready, %d up to date.", rollout.Ready, words.Count(rollout.Hosts, "host"), rollout.UpToDate)}
	switch {
	case rollout.Hosts == 0 && rollout.Nodes == 0:
		lines[0] = "No Windows hosts. Add some with `oc winch machineset`, or list them in the ConfigMap windows-instances."
	case rollout.Hosts == 0:
		lines[0] = "Winch manages no host."
	case view.Operator.Down():
		lines[0] = "When Winch last ran: " + lines[0]
	}
	add := func(label, text string) {
		if text != "" {
			lines = append(lines, label+": "+text)
		}
	}
	if rollout.Hosts+rollout.Nodes > 0 {
		add("Serving", fmt.Sprintf("%d of %s", rollout.Serving, words.Count(rollout.Nodes, "Windows Node")))
	}
	if len(view.Unmanaged) > 0 {
		add("Unmanaged", words.Count(len(view.Unmanaged), "Windows Node")+"; "+doctor.HowToManage)
	}
	if rollout.ToGo > 0 {
		what := "a change of settings"
		if rollout.NewRelease {
			what = orNone(rollout.Version) + " with kubelet " + orNone(rollout.Kubelet)
		}
		add("Rolling out", what+", "+words.Count(rollout.ToGo, "host")+" to go")
	}
	add("Disrupted", words.Some(rollout.Disrupted))
	add("On an old key", words.Some(rollout.OnOldKey))
	if rollout.Paused {
		add("Paused", "no host is worked on until `oc winch resume`")
	}
	add("Halted", rollout.Halted)
	add("Blocked", rollout.Problem)
	return lines
}
