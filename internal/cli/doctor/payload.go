package doctor

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/version"
)

const setPayload = "In your kustomization, set the payload image's tag to the one for this OpenShift release, and apply it."

// payload relays what the operator found: only its pod can see the files.
func (e *exam) payload() {
	switch why := reason.Reason(e.Fleet.ProblemReason); {
	case why == reason.PayloadInvalid, why == reason.PayloadTooNew:
		e.report(Fail, e.Fleet.ProblemMessage, setPayload)
	case e.Fleet.Target.Payload == "":
		e.report(Warn, "Winch has not reported on its payload", "Fix what the other checks find, and try again.")
	}
	if e.Fleet.Halt() != "" {
		e.report(Fail, e.Fleet.Halt(), "Go back to the previous image, or run `oc winch resume` to try the next host.")
	}
	e.otherwise("%.12s, with kubelet %s", e.Fleet.Target.Payload, cmp.Or(e.Fleet.KubeletVersion, "of unknown version"))
}

func (e *exam) versions() {
	if minors, _ := e.MinorsBehind(e.serverVersion); minors > 0 {
		level := Warn
		if minors > 1 {
			level = Fail
		}
		e.report(level, fmt.Sprintf("The payload's kubelet %s is behind the API server %s", e.Fleet.KubeletVersion, e.serverVersion), setPayload)
	}
	if outdated := e.Filter(e.Outdated); len(outdated) > 0 {
		e.report(Warn, "The rollout has yet to reach "+strings.Join(inventory.Names(outdated), ", "), "Follow it with `oc winch status -w`.")
	}
	if operator := e.Fleet.Target.Version; operator != "" && operator != version.Version {
		e.report(Warn, fmt.Sprintf("This plugin is %s, and the operator is %s", version.Version, operator), "Install the plugin of the operator's release.")
	}
	e.otherwise("No skew between the API server, the payload, the hosts and this plugin")
}
