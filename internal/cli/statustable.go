package cli

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/liggitt/tabwriter"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/winch-operator/winch/internal/host/inventory"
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
}

func newStatusTable(out io.Writer, wide bool) *statusTable {
	table := &statusTable{out: out, wide: wide}
	table.columns = printers.GetNewTabWriter(&table.aligned)
	return table
}

var conditionColours = map[inventory.Condition]colour{inventory.Settled: green, inventory.Waiting: yellow, inventory.Trouble: red}

func (t *statusTable) print(view statusView) error {
	var colours []colour
	if !t.headed && len(view.Hosts) > 0 {
		t.row("NAME", "KIND", "STATE", "REASON", "AGE", "NODE", "ADDRESS", "VERSION", "PAYLOAD", "KEY", "MESSAGE")
		t.headed, colours = true, append(colours, plain)
	}
	for _, host := range t.changes(view.Hosts) {
		key := short(host.Key)
		if host.OldKey {
			key += "(old)"
		}
		t.row(host.Name, string(host.Kind), string(host.State), string(host.Reason), age(host.Since),
			host.Node, host.Address, host.Version, short(host.Payload), key, host.Message)
		colours = append(colours, conditionColours[host.Condition])
	}
	if err := t.columns.Flush(); err != nil {
		return err
	}
	// Colour comes after alignment, which would count its codes as text.
	var text strings.Builder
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

// changes gives the hosts whose row would differ, and a last row for each host that is gone.
func (t *statusTable) changes(hosts []hostView) []hostView {
	var changed []hostView
	before := t.rows
	t.rows = map[string]hostView{}
	for _, host := range hosts {
		shown := host
		if !t.wide {
			shown = hostView{Name: host.Name, Kind: host.Kind, State: host.State, Reason: host.Reason, Node: host.Node, Address: host.Address, Version: host.Version}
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
	const wideColumns = 3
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
	lines := []string{fmt.Sprintf("%d of %s Ready, %d up to date.", rollout.Ready, count(rollout.Hosts, "host"), rollout.UpToDate)}
	if rollout.Hosts == 0 {
		lines[0] = "No Windows hosts. Add some with `oc winch machineset`, or in the ConfigMap windows-instances."
	}
	add := func(label, text string) {
		if text != "" {
			lines = append(lines, label+": "+text)
		}
	}
	if rollout.Version == "" && rollout.Problem == "" {
		add("Not running", "Winch has reported nothing in namespace "+view.Namespace+"; `oc winch doctor` says why")
	}
	if rollout.Outdated > 0 {
		add("Rolling out", fmt.Sprintf("%s with kubelet %s, %s to go", rollout.Version, orNone(rollout.Kubelet), count(rollout.Outdated, "host")))
	}
	add("Disrupted", some(rollout.Disrupted))
	add("On an old key", some(rollout.OnOldKey))
	if rollout.Paused {
		add("Paused", "no host is worked on until `oc winch resume`")
	}
	add("Halted", rollout.Halted)
	add("Blocked", rollout.Problem)
	return lines
}
