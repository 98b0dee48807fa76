package cli

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/host/source"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

// hostView is a host as -o json and -o yaml print it.
type hostView struct {
	Name       string              `json:"name"`
	Kind       source.Kind         `json:"kind"`
	Pool       string              `json:"pool"`
	State      statemachine.State  `json:"state"`
	Reason     reason.Reason       `json:"reason"`
	Condition  inventory.Condition `json:"condition"`
	Message    string              `json:"message"`
	Since      time.Time           `json:"since,omitzero"`
	Node       string              `json:"node"`
	NodeStatus string              `json:"nodeStatus"`
	Serves     bool                `json:"serves"`
	Address    string              `json:"address"`
	Version    string              `json:"version"`
	Payload    string              `json:"payload"`
	Key        string              `json:"key"`
	OldKey     bool                `json:"oldKey"`
	Windows    windowsView         `json:"windows,omitzero"`
	UpToDate   bool                `json:"upToDate"`
	Pending    []inventory.Change  `json:"pending,omitempty"`
}

func viewHost(all inventory.Inventory, host inventory.Host) hostView {
	return hostView{
		Name: host.Name, Kind: host.Kind, Pool: host.Pool, State: host.State, Reason: host.Reason, Condition: host.Condition(),
		Message: host.Message, Since: host.Since, Address: host.Address,
		Node: nodeName(host), NodeStatus: host.NodeStatus(), Serves: inventory.Serves(host.NodeObject),
		Version: host.Applied.Version, Payload: host.Applied.Payload, Key: host.Applied.Key,
		Windows: viewWindows(host.Windows),
		OldKey:  all.OnOldKey(host), UpToDate: all.UpToDate(host), Pending: all.Pending(host),
	}
}

func nodeName(host inventory.Host) string {
	if host.NodeObject != nil {
		return host.NodeObject.Name
	}
	return host.Node
}

// nodeView is a Windows Node that Winch does not manage.
type nodeView struct {
	Name    string `json:"name"`
	Status  string `json:"status"`
	Address string `json:"address"`
}

func viewNode(node *corev1.Node) nodeView {
	view := nodeView{Name: node.Name, Status: inventory.NodeStatus(node)}
	if ips := record.InternalIPs(node.Status.Addresses); len(ips) > 0 {
		view.Address = ips[0].String()
	}
	return view
}

// rolloutView is the progress of the whole fleet.
type rolloutView struct {
	Hosts    int `json:"hosts"`
	Ready    int `json:"ready"`
	UpToDate int `json:"upToDate"`
	// Nodes counts all Windows Nodes, and Serving those that are Ready and open to pods.
	Nodes   int `json:"nodes"`
	Serving int `json:"serving"`
	// Outdated counts the joined hosts that are not up to date.
	Outdated int `json:"outdated"`
	// ToGo counts those of them that lack more than the login key.
	ToGo int `json:"toGo"`
	// NewRelease says that some host lacks the version or the payload.
	NewRelease bool   `json:"newRelease"`
	Version    string `json:"version"`
	Kubelet    string `json:"kubelet"`
	// Disrupted names the hosts that hold a place in the disruption budget.
	Disrupted []string `json:"disrupted,omitempty"`
	OnOldKey  []string `json:"onOldKey,omitempty"`
	Paused    bool     `json:"paused"`
	Halted    string   `json:"halted,omitempty"`
	Problem   string   `json:"problem,omitempty"`
}

func viewRollout(all inventory.Inventory) rolloutView {
	fleet := all.Fleet
	view := rolloutView{
		Hosts:    len(all.Hosts),
		Ready:    len(all.Filter(func(host inventory.Host) bool { return host.State == statemachine.Ready })),
		UpToDate: len(all.Filter(all.UpToDate)),
		Outdated: len(all.Filter(all.Outdated)),
		ToGo:     len(all.Filter(all.AwaitsRollout)),
		NewRelease: slices.ContainsFunc(all.Hosts, func(host inventory.Host) bool {
			return host.Joined() && (host.Applied.Version != fleet.Target.Version || host.Applied.Payload != fleet.Target.Payload)
		}),
		Nodes:     len(all.Nodes),
		Serving:   len(slices.DeleteFunc(slices.Clone(all.Nodes), func(node *corev1.Node) bool { return !inventory.Serves(node) })),
		Disrupted: inventory.Names(all.Filter(func(host inventory.Host) bool { return host.Disruption.Slot })),
		OnOldKey:  inventory.Names(all.Filter(all.OnOldKey)),
		Version:   fleet.Target.Version, Kubelet: fleet.KubeletVersion, Paused: fleet.Paused, Halted: fleet.Halt(),
	}
	if fleet.ProblemReason != "" {
		view.Problem = fleet.ProblemReason + ": " + fleet.ProblemMessage
	}
	return view
}
