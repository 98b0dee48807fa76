package wine

import (
	"encoding/json"
	"io/fs"
	"os"
	"strings"
)

// Snapshot is a host at one instant, under the names that a simulated host has for the same things.
type Snapshot struct {
	Hostname string `json:"hostname"`
	// Files leaves out those of Windows itself.
	Files          []string          `json:"files"`
	Services       map[string]string `json:"services"`
	Networks       []string          `json:"networks"`
	AuthorizedKeys []string          `json:"authorizedKeys"`
	Reboots        int64             `json:"reboots"`
	SSHConnections int64             `json:"sshConnections"`
	SSHCommands    int               `json:"sshCommands"`
	BytesReceived  int64             `json:"bytesReceived"`
	// FailedStarts counts the services whose programs ended within moments of their start. No pod gets as far as to fail.
	FailedStarts int `json:"failedStarts"`
	FailedPods   int `json:"failedPods"`
}

// failedStarts is where the stand-in adds a line for each.
const failedStarts = `C:\windows\failed-starts.log`

// Show describes the host. While it restarts, the answer waits.
func (h *Host) Show() (Snapshot, error) {
	h.power.RLock()
	defer h.power.RUnlock()
	shown := Snapshot{
		Hostname: ComputerName, Files: h.files(), AuthorizedKeys: h.lines(AuthorizedKeys), FailedStarts: len(h.lines(failedStarts)),
		Reboots: h.reboots.Load(), SSHConnections: h.SSH.connections.Load(), SSHCommands: h.SSH.logged(commandMark), BytesReceived: h.SSH.bytesReceived.Load(),
	}
	inside, err := h.Run(standIn, "show")
	if err != nil {
		return shown, err
	}
	return shown, json.Unmarshal([]byte(inside), &shown)
}

func (h *Host) files() (paths []string) {
	// A directory may go while it is being read.
	_ = fs.WalkDir(os.DirFS(h.Path(`C:\`)), ".", func(path string, entry fs.DirEntry, _ error) error {
		if path == "windows" {
			return fs.SkipDir
		}
		if entry != nil && entry.Type().IsRegular() {
			paths = append(paths, `C:\`+strings.ReplaceAll(path, "/", `\`))
		}
		return nil
	})
	return paths
}

func (h *Host) lines(windowsPath string) []string {
	content, _ := h.ReadFile(windowsPath)
	return strings.FieldsFunc(string(content), func(r rune) bool { return r == '\r' || r == '\n' })
}
