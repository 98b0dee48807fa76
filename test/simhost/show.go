package simhost

import (
	"maps"
	"slices"
)

// Totals run from the host's making, across restarts and reimages.
type Totals struct {
	// Reboots counts restarts, ordered or not. Off and On are none.
	Reboots        int `json:"reboots"`
	SSHConnections int `json:"sshConnections"`
	SSHCommands    int `json:"sshCommands"`
	// PowerShellCommands are those that started PowerShell, by name or as the default shell.
	PowerShellCommands int `json:"powerShellCommands"`
	SFTPSessions       int `json:"sftpSessions"`
	// BytesReceived counts bytes on the wire.
	BytesReceived int64 `json:"bytesReceived"`
	// FailedStarts counts the starts of a service that ended before it ran.
	FailedStarts int `json:"failedStarts"`
	// FailedPods counts the pods that were refused or could not be started, each once.
	FailedPods int `json:"failedPods"`
	// UpdatesInstalled counts the updates that a restart has finished.
	UpdatesInstalled int `json:"updatesInstalled"`
}

// The states of a service.
const (
	Running = "Running"
	Stopped = "Stopped"
)

// Snapshot is a host at one instant. Its lists are sorted, but for the keys.
type Snapshot struct {
	Hostname       string            `json:"hostname"`
	On             bool              `json:"on"`
	BootID         string            `json:"bootID"`
	Containers     bool              `json:"containers"`
	Files          []string          `json:"files"`
	Directories    []string          `json:"directories"`
	Services       map[string]string `json:"services"`
	AuthorizedKeys []string          `json:"authorizedKeys"`
	// Processes are the executables that run.
	Processes          []string          `json:"processes"`
	Networks           []string          `json:"networks"`
	Variables          map[string]string `json:"variables"`
	Roots              [][]byte          `json:"roots"`
	Firewall           map[string]uint16 `json:"firewall"`
	DefenderExclusions []string          `json:"defenderExclusions"`
	// ScriptsRun are the texts of the setup scripts that have started, and Images those pulled, each oldest first.
	ScriptsRun      []string `json:"scriptsRun"`
	Images          []string `json:"images"`
	OpenConnections int      `json:"openConnections"`
	// Pods have been started during this boot, and are named as namespace/name.
	// PodsWithoutNetwork are those of them whose network is gone, though the cluster shows them as Running.
	Pods               []string `json:"pods"`
	PodsWithoutNetwork []string `json:"podsWithoutNetwork"`
	Totals
}

// Show describes the host.
func (h *Host) Show() Snapshot {
	h.mu.Lock()
	defer h.unlock()
	shown := Snapshot{
		Hostname:           h.name,
		Containers:         h.containers,
		Services:           map[string]string{},
		AuthorizedKeys:     h.authorizedKeys(),
		Variables:          maps.Clone(h.variables),
		Roots:              slices.Clone(h.roots),
		Firewall:           maps.Clone(h.firewall),
		DefenderExclusions: slices.Sorted(maps.Keys(h.exclusions)),
		ScriptsRun:         slices.Clone(h.scriptsRun),
		Images:             slices.Clone(h.images),
		Totals:             h.totals,
	}
	h.disk.root.walk(func(n *node) {
		if n.IsDir() {
			shown.Directories = append(shown.Directories, n.path())
		} else {
			shown.Files = append(shown.Files, n.path())
		}
	})
	for _, s := range h.services {
		shown.Services[s.Name] = Stopped
		if s.running() {
			shown.Services[s.Name] = Running
		}
	}
	for _, n := range h.networks {
		shown.Networks = append(shown.Networks, n.name)
	}
	if h.boot != nil {
		shown.On, shown.BootID, shown.OpenConnections = true, h.boot.id, len(h.boot.links)
		for p := range h.boot.processes {
			shown.Processes = append(shown.Processes, p.executable)
		}
		for _, s := range h.boot.sandboxes {
			shown.Pods = append(shown.Pods, s.pod)
			if s.network.deleted {
				shown.PodsWithoutNetwork = append(shown.PodsWithoutNetwork, s.pod)
			}
		}
	}
	for _, list := range [][]string{shown.Files, shown.Directories, shown.Networks, shown.Processes, shown.Pods, shown.PodsWithoutNetwork} {
		slices.Sort(list)
	}
	return shown
}
