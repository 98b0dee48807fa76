package hostspec

import (
	"fmt"
	"strings"
)

// Limits on a batch, which is stored on the host's record.
const (
	MaxBatchUpdates = 16
	MaxTitleBytes   = 200
)

// PatchOrder is the part of a request that the verb Patch reads.
type PatchOrder struct {
	// Run names one request to patch the host. A new name starts over, once no install is under way.
	Run string `json:"run"`
	// Install names the batch to install. It counts only on a drained node.
	Install string `json:"install,omitempty"`
}

// PatchStage is what the agent's service is doing with Windows Update, or what it waits for.
type PatchStage string

// The stages, in their order. After Verifying the service searches again, until nothing is left.
const (
	Searching   PatchStage = "Searching"
	Downloading PatchStage = "Downloading"
	// Downloaded waits for the order to install.
	Downloaded PatchStage = "Downloaded"
	Installing PatchStage = "Installing"
	// RestartDue waits for the next boot.
	RestartDue PatchStage = "RestartDue"
	// Verifying makes sure that Windows has kept the updates.
	Verifying PatchStage = "Verifying"
	// Ended is final. With no failure, the host has every update.
	Ended PatchStage = "Ended"
)

// PatchStatus is how far a run has come. Its zero value is none.
type PatchStatus struct {
	Run   string     `json:"run"`
	Stage PatchStage `json:"stage"`
	// Updates are those that are being downloaded or installed together. Batch names them once they are downloaded.
	Updates Updates `json:"updates,omitempty"`
	Batch   string  `json:"batch,omitempty"`
	// Installed is the last batch that was verified whole, and Count the number of updates that were installed.
	Installed string `json:"installed,omitempty"`
	Count     int    `json:"count,omitempty"`
	// Failure says why the batch could not be installed.
	Failure string `json:"failure,omitempty"`
	// Obstacle says why the last search or download failed. Stalled says that the next try waits for another order.
	Obstacle string `json:"obstacle,omitempty"`
	Stalled  bool   `json:"stalled,omitempty"`
}

// Working reports whether the service goes on by itself.
func (p PatchStatus) Working() bool {
	return !p.Stalled && (p.Stage == Searching || p.Stage == Downloading || p.Stage == Installing || p.Stage == Verifying)
}

// Update is one of Windows' updates. Its ID is the same on every host.
type Update struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

// Updates are a batch.
type Updates []Update

// IDs gives the ID of each.
func (u Updates) IDs() (ids []string) {
	for _, update := range u {
		ids = append(ids, update.ID)
	}
	return ids
}

// String names the first few.
func (u Updates) String() string {
	const named = 3
	var titles []string
	for _, update := range u[:min(len(u), named)] {
		titles = append(titles, `"`+update.Title+`"`)
	}
	if len(u) > named {
		titles = append(titles, fmt.Sprintf("%d more", len(u)-named))
	}
	return strings.Join(titles, " and ")
}
