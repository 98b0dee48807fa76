package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

const (
	// A fleeting reason must last this long to be worth a write. The longer time is for a host that serves and had
	// nothing to do, since a live change reaches all of those at once.
	settleTime, servingSettleTime = 3 * time.Second, 15 * time.Second
	// longestMessage leaves room for the reason within the 1 kB of an Event's note.
	longestMessage = 960
)

var joinDuration = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
	Name:    "winch_join_duration_seconds",
	Help:    "Time from a host's first state to its first Ready.",
	Buckets: prometheus.ExponentialBuckets(5, 2, 11),
})

// shownReason is the latest reason, which the record lacks for as long as it is fleeting.
type shownReason struct {
	reason reason.Reason
	since  time.Time
	// warned says that its Warning has gone out.
	warned bool
}

// show puts a step's reason on the record.
func (p *pass) show(step statemachine.Step) {
	shown, stored := &p.shown, p.stored.Reason
	why := cmp.Or(step.Reason, shown.reason, stored)
	if why != shown.reason {
		// A restarted operator does not warn again of what is already stored.
		*shown = shownReason{reason: why, since: p.now, warned: why == stored && why.Patience() == 0}
	}
	serving, settle := p.record.State == statemachine.Ready, settleTime
	if serving && stored == reason.UpToDate {
		settle = servingSettleTime
	}
	written := step.Event != "" || p.record.Progress != p.stored.Progress
	fleeting := why.Fleeting() && !written && stored != "" && (serving || !stored.Trouble())
	if fleeting && !p.reachedOrWake(shown.since.Add(settle)) {
		return
	}
	if message := p.message(why); message != "" {
		p.record.Explain(reason.Cause{Reason: why, Message: message}, shown.since)
	}
}

// message says in a sentence or two what a reason means for this host. It is empty if this pass cannot tell.
func (p *pass) message(why reason.Reason) string {
	message := p.describe(why)
	if message != "" && p.record.Disruption.Stranded && p.joined() && why.Trouble() {
		message = "The node did not work after its last turn, and stays closed until it does or takes another revision. " + message
	}
	if held := why.Kind() == reason.Wait || why == reason.RolloutHalted; held && message != "" && p.trouble != (reason.Cause{}) {
		// A hold can last for weeks, and must not hide what is wrong meanwhile.
		message += " Besides: " + p.trouble.Message
	}
	if p.options.Namespace != names.DefaultNamespace {
		message = strings.ReplaceAll(message, "`oc winch ", "`oc winch -n "+p.options.Namespace+" ")
	}
	// An error may quote the host.
	if message = hostspec.Text(message); len(message) > longestMessage {
		return strings.ToValidUTF8(message[:longestMessage], "") + "…"
	}
	return message
}

func (p *pass) describe(why reason.Reason) string {
	for _, cause := range p.causes {
		if cause.Reason == why {
			return cause.Message
		}
	}
	node := p.record.Node
	switch why {
	case reason.Connecting:
		return fmt.Sprintf("Logging in to %s as %q.", p.record.Address, p.route.settings.User)
	case reason.Applying:
		return "Bringing the host to its spec."
	case reason.WaitingForCertificate:
		return fmt.Sprintf("The kubelet waits for its certificate. If this lasts, look for system:node:%s in `oc get csr`.", node)
	case reason.WaitingForPodNetwork:
		return `Waiting for the hybrid overlay to make the pod network. If this lasts, read its log in C:\var\log\hybrid-overlay.`
	case reason.WaitingForKubelet:
		return fmt.Sprintf(`Waiting for the restarted kubelet to report on the Node %s. If this lasts, read its log in C:\var\log\kubelet.`, node)
	case reason.Probing:
		return fmt.Sprintf("Starting a probe pod on the Node %s. If this lasts, see `oc describe pods -n %s -l %s`.", node, p.options.Namespace, names.ProbeLabel)
	case reason.RunningSetup:
		return fmt.Sprintf(`Running the setup steps of the pool %s. The log in C:\var\log\winch-agent names each.`, p.pool())
	case reason.PullingImages:
		return p.describePull()
	case reason.NodeMissing:
		return fmt.Sprintf("The Node %s does not exist. Winch has the kubelet register it.", node)
	case reason.NodeNotReady:
		return fmt.Sprintf("Waiting for the Node %[1]s to be Ready. If this lasts, see `oc describe node %[1]s`.", node)
	case reason.Draining:
		return fmt.Sprintf("Moving pods off the Node %s.", node)
	case reason.Restarting:
		return "Waiting for the host to come back from a restart. If this lasts, look at its console."
	case reason.GoingBack:
		return "Putting the host back on its last good revision. " + cmp.Or(p.record.Failure, "The one that it was taking is no longer wanted.")
	case reason.UpToDate:
		return fmt.Sprintf("The Node %s is Ready and its host matches the spec.", node)
	case reason.Cleaning:
		return "The host was taken off the list. Winch removes what it added, and deletes its Node. If it is listed again, it then joins anew."
	case reason.MachineDeleting:
		if p.trouble.Reason == reason.InvalidZone {
			return p.trouble.Message
		}
		return "Machine API is deleting this Machine."
	case reason.InMaintenance, reason.Paused:
		return p.describeHold(why)
	default:
		return ""
	}
}

func (p *pass) describeHold(why reason.Reason) string {
	var message string
	switch {
	case why == reason.InMaintenance:
		message = fmt.Sprintf("The Node is drained, and stays so across restarts. To end that, run `%s`.", p.command("maintenance --end"))
	case p.switchedOn(names.Paused):
		message = fmt.Sprintf("The host is paused. To go on, run `%s`.", p.command("resume"))
	default:
		message = "All hosts are paused. To go on, run `oc winch resume`."
	}
	if p.record.HoldUnsent {
		message += " Its agent cannot be told, and goes on undoing changes to the host until it is."
	}
	return message
}

// announce tells of what was just stored: a transition, or a reason that has lasted too long.
func (p *pass) announce(ctx context.Context, before record.Record, event statemachine.Event) {
	now, shown := p.record, &p.shown
	switch {
	case now.State != before.State:
		log.FromContext(ctx).Info("State changed", "reason", now.Reason, "detail", now.Message, "from", before.State, "to", now.State)
		p.Events.Eventf(p.object, nil, corev1.EventTypeNormal, string(now.State), "Enter", "%s: %s", now.Reason, now.Message)
	case now.Reason != before.Reason:
		log.FromContext(ctx).Info("Reason changed", "reason", now.Reason, "detail", now.Message, "state", now.State)
	}
	if event == statemachine.Converged && before.Applied.Route == "" {
		joinDuration.Observe(p.now.Sub(now.History[0].Since).Seconds())
	}
	patience := shown.reason.Patience()
	if !shown.warned && now.Reason == shown.reason && patience != reason.Endless && p.reachedOrWake(shown.since.Add(patience)) {
		shown.warned = true
		p.Events.Eventf(p.object, nil, corev1.EventTypeWarning, string(now.Reason), "Wait", "%s", now.Message)
	}
}

// warn sends a Warning once. Its loss stops no work.
func (p *pass) warn(ctx context.Context, what, note string) {
	if err := p.notices.Warn(ctx, p.object, what, hostspec.Text(note)); err != nil {
		log.FromContext(ctx).Info("Could not send a Warning", "reason", what, "detail", err.Error())
	}
}
