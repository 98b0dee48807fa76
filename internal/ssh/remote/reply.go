package remote

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
)

// ErrBadReply says that the host answered with something that no agent would say.
var ErrBadReply = errors.New("the host's answer is not a valid status")

var problemKinds = []hostspec.ProblemKind{
	hostspec.WindowsSetupRunning, hostspec.UnsupportedWindows, hostspec.NotAdministrator, hostspec.DiskFull,
	hostspec.ClockSkew, hostspec.ForeignContainerd, hostspec.VXLANPortUnsupported, hostspec.APIServerUnreachable,
	hostspec.AddressNotOnHost, hostspec.AgentFailed, hostspec.ServiceFailed, hostspec.ApplyFailed, hostspec.SetupFailed,
}

// parseReply reads the last line of output: a shell's profile may have printed others.
func parseReply(output []byte) (hostspec.Status, error) {
	output = bytes.TrimSpace(output)
	line := bytes.TrimPrefix(output[bytes.LastIndexByte(output, '\n')+1:], []byte("\ufeff"))
	var status hostspec.Status
	if json.Unmarshal(line, &status) != nil {
		return hostspec.Status{}, fmt.Errorf("%w: it is not the agent's JSON", ErrBadReply)
	}
	if field := invalidField(status); field != "" {
		return hostspec.Status{}, fmt.Errorf("%w: %s is malformed or too long", ErrBadReply, field)
	}
	return status, nil
}

func invalidField(s hostspec.Status) string {
	const maxBootIDBytes = 128
	switch id := s.Identity; {
	case id.BootID == "" && s.Problem == nil, id.BootID != hostspec.Text(id.BootID), len(id.BootID) > maxBootIDBytes:
		return "identity.bootID"
	case id.NodeName != "" && !hostspec.IsName(id.NodeName):
		return "identity.nodeName"
	case !isListOf(id.Names, hostspec.IsName):
		return "identity.names"
	case !isListOf(id.Addresses, isHostAddress):
		return "identity.addresses"
	case !isListOf(s.MissingBlobs, hostspec.IsSHA256):
		return "missingBlobs"
	case !isListOf(s.Live, isChange):
		return "live"
	case !isListOf(s.Disruptive, isChange):
		return "disruptive"
	case !isListOf(s.Repairs, func(repair hostspec.Repair) bool { return isChange(repair.Change) }):
		return "repairs"
	case !isListOf(s.Warnings, isText):
		return "warnings"
	case s.Patch.Run != "" && !isPatch(s.Patch):
		return "patch"
	case s.Ailing != hostspec.Text(s.Ailing):
		return "ailing"
	case s.Revision != hostspec.Text(s.Revision):
		return "revision"
	case string(s.Hold) != hostspec.Text(string(s.Hold)):
		return "hold"
	case !slices.Contains([]hostspec.Gate{"", hostspec.SetupGate, hostspec.CertificateGate, hostspec.PodNetworkGate}, s.WaitingAt):
		return "waitingAt"
	case s.Problem != nil && (!slices.Contains(problemKinds, s.Problem.Kind) || !isText(s.Problem.Message)):
		return "problem"
	}
	return ""
}

func isListOf[T any](list []T, valid func(T) bool) bool {
	return len(list) <= hostspec.MaxListLength && !slices.ContainsFunc(list, func(item T) bool { return !valid(item) })
}

func isText(text string) bool { return text != "" && text == hostspec.Text(text) }

// isChange allows any kind, as the host's previous agent may be of a later version.
func isChange(change hostspec.Change) bool {
	return isText(string(change.Kind)) && change.Subject == hostspec.Text(change.Subject)
}

func isPatch(p hostspec.PatchStatus) bool {
	const maxIDBytes = 64
	isID := func(id string) bool { return isText(id) && len(id) <= maxIDBytes && !strings.Contains(id, " ") }
	isUpdate := func(u hostspec.Update) bool {
		return isID(u.ID) && u.Title == hostspec.Text(u.Title) && len(u.Title) <= hostspec.MaxTitleBytes
	}
	hasBatch := isID(p.Batch) && len(p.Updates) > 0
	switch {
	case len(p.Updates) > hostspec.MaxBatchUpdates, !isListOf(p.Updates, isUpdate), p.Failure != hostspec.Text(p.Failure), p.Obstacle != hostspec.Text(p.Obstacle):
		return false
	case p.Stage == hostspec.Searching, p.Stage == hostspec.Downloading, p.Stage == hostspec.Ended && p.Failure == "":
		return p.Batch == "" && p.Failure == ""
	default:
		return hasBatch && slices.Contains([]hostspec.PatchStage{hostspec.Downloaded, hostspec.Installing, hostspec.RestartDue, hostspec.Verifying, hostspec.Ended}, p.Stage)
	}
}

func isHostAddress(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.Is4() && !address.IsUnspecified() && !address.IsMulticast()
}

// printable is an error whose text, which a host may have chosen, is safe in a log, an event or a terminal.
type printable struct{ error }

func (p printable) Error() string { return hostspec.Text(p.error.Error()) }
func (p printable) Unwrap() error { return p.error }
