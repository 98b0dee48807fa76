package lifecycle

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

const (
	// settleTime is how long a fleeting reason must last to be worth a write.
	settleTime = 3 * time.Second
	// longestMessage leaves room for the reason within the 1 kB of an Event's note.
	longestMessage = 960
)

// shownReason is the latest reason, which the record lacks for as long as it is fleeting.
type shownReason struct {
	why   reason.Reason
	since time.Time
	// warned says that its Warning has gone out.
	warned bool
}

// show puts a step's reason on the record.
func (h *host) show(step statemachine.Step) {
	shown, stored := &h.session.shown, h.stored.Reason
	why := cmp.Or(step.Reason, shown.why, stored)
	if why != shown.why {
		// A restarted operator does not warn again of what is already stored.
		*shown = shownReason{why: why, since: h.now, warned: why == stored && why.Patience() == 0}
	}
	fleeting := why.Fleeting() && step.Event == "" && stored != "" && !stored.Trouble()
	// Nor is it news that it makes sure of a drain.
	fleeting = fleeting || why == reason.Draining && stored == reason.InMaintenance
	if fleeting && !h.due(shown.since.Add(settleTime)) {
		return
	}
	if message := h.message(why); message != "" {
		h.record.Explain(reason.Cause{Reason: why, Message: message}, shown.since)
	}
}

// message says in a sentence or two what a reason means for this host. It is empty if this pass cannot tell.
func (h *host) message(why reason.Reason) string {
	// An error may quote the host.
	message := hostspec.Text(h.describe(why))
	if len(message) > longestMessage {
		return strings.ToValidUTF8(message[:longestMessage], "") + "…"
	}
	return message
}

func (h *host) describe(why reason.Reason) string {
	for _, cause := range h.causes {
		if cause.Reason == why {
			return cause.Message
		}
	}
	node := h.record.Node
	switch why {
	case reason.Connecting:
		return fmt.Sprintf("Logging in to %s as %q.", h.address, h.user)
	case reason.Applying:
		return "Bringing the host to its spec."
	case reason.WaitingForCertificate:
		return fmt.Sprintf("The kubelet waits for its certificate. If this lasts, look for system:node:%s in `oc get csr`.", node)
	case reason.WaitingForPodNetwork:
		return "Waiting for the hybrid overlay to make the pod network. If this lasts, read its log in C:\\var\\log\\hybrid-overlay."
	case reason.NodeMissing:
		return fmt.Sprintf("The Node %s does not exist. Winch has the kubelet register it.", node)
	case reason.NodeNotReady:
		return fmt.Sprintf("Waiting for the Node %[1]s to be Ready. If this lasts, see `oc describe node %[1]s`.", node)
	case reason.Draining:
		return fmt.Sprintf("Moving pods off the Node %s.", node)
	case reason.Restarting:
		return "Waiting for the host to come back from a restart."
	case reason.InMaintenance:
		return fmt.Sprintf("The Node is drained, and stays so across restarts. To end that, run `%s`.", h.annotate(names.Maintenance+"-"))
	case reason.UpToDate:
		return fmt.Sprintf("The Node %s is Ready and its host matches the spec.", node)
	case reason.Cleaning:
		return "The host is no longer listed. Winch drains it, removes what it added, and deletes its Node."
	case reason.MachineDeleting:
		if h.fault.Reason == reason.InvalidZone {
			return h.fault.Message
		}
		return "Machine API is deleting this Machine."
	default:
		return ""
	}
}
