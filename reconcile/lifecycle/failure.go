package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/kube/drain"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/statemachine"
)

const (
	firstRetry = 100 * time.Millisecond
	// slowestRedial is short, since a dial costs a host nothing and someone may be watching it boot.
	slowestRedial = 4 * time.Second
	slowestRetry  = 15 * time.Second
	// cutsExpected is how many cuts in a row pass without remark: creating and removing the vSwitch each cause one.
	cutsExpected = 3
)

// failure is why an action last failed. It stands until that action succeeds.
type failure struct {
	reason.Cause
	action  statemachine.Action
	count   int
	retryAt time.Time
	// offered is the host key that did not match the pin.
	offered ssh.PublicKey
}

// fail notes a failure and when to try again, and tells the fleet in case the host was trying a new agent.
func (h *host) fail(ctx context.Context, action statemachine.Action, why reason.Cause) error {
	s := h.session
	slowest := slowestRetry
	if why.Reason == reason.Unreachable || why.Reason == reason.LoginRefused || why.Reason == reason.DrainBlocked {
		slowest = slowestRedial
	}
	wait := min(firstRetry<<min(s.failure.count, 10), slowest)
	s.failure = failure{Cause: why, action: action, count: s.failure.count + 1, retryAt: h.now.Add(wait)}
	switch {
	case why.Reason == reason.Reason(hostspec.AgentFailed) && h.joined():
		return h.fleet.AgentFailed(ctx, h.key)
	case why.Reason != "":
		h.fleet.PassCanary(h.key)
	}
	return nil
}

func (s *session) succeeded(action statemachine.Action) {
	if action == s.failure.action {
		s.failure = failure{}
	}
}

// explain turns an operation's error into a reason and a message that says what to do. It gives neither for
// what is expected at this point.
func (h *host) explain(action statemachine.Action, err error) reason.Cause {
	mismatch, isMismatch := errors.AsType[*remote.HostKeyError](err)
	blocked, isBlocked := errors.AsType[*drain.BlockedError](err)
	dialling := action == statemachine.Connect || action == statemachine.ProveKey
	switch {
	case isMismatch:
		fingerprint := ssh.FingerprintSHA256(mismatch.Offered)
		return reason.HostKeyMismatch.Because("%s offers the host key %s, which is not the pinned one, so it is sent nothing. "+
			"If the host was rebuilt and that is its key, run `%s`.", h.address, fingerprint, h.annotate(names.TrustHostKey+"="+fingerprint))
	case errors.Is(err, remote.ErrLoginRefused):
		return reason.LoginRefused.Because("%s refuses the key for user %q. That is normal while its first-boot script runs; "+
			"otherwise add the public key of %s to C:\\ProgramData\\ssh\\administrators_authorized_keys.", h.address, h.user, names.PrivateKeySecret)
	case isBlocked && blocked.ByBudget:
		return reason.DrainBlocked.Because("The drain waits: %v. Scale the workload up or loosen its budget; Winch keeps trying.", blocked)
	case action == statemachine.Drain && errors.Is(err, context.DeadlineExceeded):
		return reason.DrainBlocked.Because("Evicted pods have not ended after %s. Look at the pods on node %s.", deadline(action), h.record.Node)
	case action == statemachine.Drain:
		return reason.DrainBlocked.Because("The drain failed: %v. Winch keeps trying.", rootCause(err))
	case errors.Is(err, remote.ErrDiskFull):
		return reason.Reason(hostspec.DiskFull).Because("The host's system disk is full. Free some space.")
	case errors.Is(err, remote.ErrAgentFailed):
		return reason.Reason(hostspec.AgentFailed).Because("%v. Check that no policy or virus scanner blocks it.", err)
	case errors.Is(err, remote.ErrCut) && h.session.failure.count < cutsExpected,
		dialling && h.record.State == statemachine.Rebooting && time.Since(h.record.Since) < reason.Unreachable.Patience():
		return reason.Cause{}
	case dialling, errors.Is(err, remote.ErrCut), errors.Is(err, context.DeadlineExceeded):
		return reason.Unreachable.Because("%s does not answer over SSH (%v). Check that the host is on and that sshd can be "+
			"reached from the operator's pod.%s", h.address, rootCause(err), h.howToForget())
	default:
		return reason.Reason(hostspec.ApplyFailed).Because("Could not %s: %v. Winch keeps trying.", action, err)
	}
}

func (h *host) howToForget() string {
	if h.fate != statemachine.Unlisted {
		return ""
	}
	return fmt.Sprintf(" If it is gone for good, run `%s`.", h.annotate(names.Forget+"="))
}

// annotate gives the command that changes an annotation on the host's record.
func (h *host) annotate(change string) string {
	return fmt.Sprintf("oc annotate --overwrite -n %s %s %s", h.object.GetNamespace(), h.key, change)
}

// rootCause drops the wrappers that name a source port, which would change the stored message at every try.
func rootCause(err error) error {
	for {
		inner := errors.Unwrap(err)
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			inner = joined.Unwrap()[len(joined.Unwrap())-1]
		}
		if inner == nil {
			return err
		}
		err = inner
	}
}
