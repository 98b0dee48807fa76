package hostspec

import (
	"cmp"
	"strings"
	"time"
)

// Change is one thing that the agent does to a host.
type Change struct {
	Kind ChangeKind `json:"kind"`
	// Subject is the service, path, name or count that the kind's words speak of, if any.
	Subject string `json:"subject,omitempty"`
}

// ChangeKind says what a change does. Agents store these values, and one of another version may know others.
type ChangeKind string

// Changes that pods would feel.
const (
	InstallFeature ChangeKind = "InstallFeature"
	RenameHost     ChangeKind = "RenameHost"
	RunSetup       ChangeKind = "RunSetup"
	TakeOver       ChangeKind = "TakeOver"
	RestartService ChangeKind = "RestartService"
	DropService    ChangeKind = "DropService"
)

// Changes that are made under running pods.
const (
	InstallAgent    ChangeKind = "InstallAgent"
	StageFiles      ChangeKind = "StageFiles"
	AcceptCore      ChangeKind = "AcceptCore"
	RecordSettings  ChangeKind = "RecordSettings"
	RenewIdentity   ChangeKind = "RenewIdentity"
	AdoptServices   ChangeKind = "AdoptServices"
	UpdateKeys      ChangeKind = "UpdateKeys"
	NameNode        ChangeKind = "NameNode"
	MoveNode        ChangeKind = "MoveNode"
	RegisterAgain   ChangeKind = "RegisterAgain"
	MakeDirectories ChangeKind = "MakeDirectories"
	WriteFile       ChangeKind = "WriteFile"
	DeleteFile      ChangeKind = "DeleteFile"
	TrustRoots      ChangeKind = "TrustRoots"
	DistrustRoots   ChangeKind = "DistrustRoots"
	AddSetting      ChangeKind = "AddSetting"
	RemoveSetting   ChangeKind = "RemoveSetting"
	DefineService   ChangeKind = "DefineService"
	StartService    ChangeKind = "StartService"
	StopService     ChangeKind = "StopService"
	RemoveService   ChangeKind = "RemoveService"
	ClearNetwork    ChangeKind = "ClearNetwork"
	AttachNetwork   ChangeKind = "AttachNetwork"
	RestartOverlay  ChangeKind = "RestartOverlay"
	RefreshProxy    ChangeKind = "RefreshProxy"
	LeaveCluster    ChangeKind = "LeaveCluster"
	// MoreChanges counts those that a long list leaves out.
	MoreChanges ChangeKind = "MoreChanges"
)

// changeWords have a star in the subject's place.
var changeWords = map[ChangeKind]string{
	InstallFeature:  "install the Containers feature",
	RenameHost:      "rename the host to *",
	RunSetup:        "run the setup step *",
	NameNode:        "name the node *",
	TakeOver:        "take the host over from the Windows Machine Config Operator",
	RestartService:  "restart *",
	DropService:     "remove *",
	InstallAgent:    "install this version of the agent",
	StageFiles:      "stage the uploaded files",
	AcceptCore:      "apply the node's new configuration",
	RecordSettings:  "record the new settings",
	RenewIdentity:   "restart the kubelet, which has lost its certificate",
	AdoptServices:   "take over the node's services",
	UpdateKeys:      "update the authorized keys",
	MoveNode:        "move the node to *",
	RegisterAgain:   "register the node again",
	MakeDirectories: "make the node's directories",
	WriteFile:       "write *",
	DeleteFile:      "delete *",
	TrustRoots:      "trust * certificate authorities",
	DistrustRoots:   "stop trusting * certificate authorities",
	AddSetting:      "add *",
	RemoveSetting:   "remove *",
	DefineService:   "define the service *",
	StartService:    "start *",
	StopService:     "stop * to update it",
	RemoveService:   "remove the service *",
	ClearNetwork:    "clear what is left of the last pod network",
	AttachNetwork:   "attach to the pod network *",
	RestartOverlay:  "restart the overlay, which has made no pod network",
	RefreshProxy:    "restart *, whose policies were lost as HNS restarted",
	LeaveCluster:    "delete the node's credentials and networks",
	MoreChanges:     "* more changes",
}

// Of gives the change of this kind to a subject.
func (k ChangeKind) Of(subject string) Change { return Change{Kind: k, Subject: subject} }

// String says it in a few words, as an order.
func (c Change) String() string {
	words := cmp.Or(changeWords[c.Kind], string(c.Kind)+" *")
	return strings.TrimSpace(strings.Replace(words, "*", c.Subject, 1))
}

// Describe gives the words of each change.
func Describe(changes []Change) (words []string) {
	for _, change := range changes {
		words = append(words, change.String())
	}
	return words
}

// Repair is a change that the agent's service made by itself, because the host had drifted from its spec.
type Repair struct {
	// At is by the host's clock. Each repair's is later than that of the one before.
	At     time.Time `json:"at"`
	Change Change    `json:"change"`
}
