package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/internal/host/source"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/reconcile/lifecycle/session"
	"github.com/winch-operator/winch/statemachine"
)

const (
	// cutsExpected is how many cuts in a row pass without remark: creating and removing the vSwitch each cause one.
	cutsExpected = 3
	// firstBootTime is how long a new Machine may refuse logins because its first-boot script has not run.
	firstBootTime = 20 * time.Minute
	// restartTime is how long a restarting host may stay away without remark.
	restartTime = 10 * time.Minute
)

// explain turns an operation's error into a failure whose message says what to do, and says how soon to try again.
// A failure that is expected at this point has no message.
func (p *pass) explain(action statemachine.Action, err error) (session.Failure, session.Pace) {
	// A new key that is not accepted says nothing against the connection that the old one opened.
	failure := session.Failure{Action: action, Answered: action == statemachine.ProveKey}
	mismatch, isMismatch := errors.AsType[*remote.HostKeyError](err)
	dial, dialling := errors.AsType[*session.DialError](err)
	address, inState := p.session.Login().Address, p.now.Sub(p.record.Since)
	if dialling {
		address = dial.Address
	}
	switch {
	case isMismatch:
		failure.Offered, failure.Cause = mismatch.Offered, p.explainMismatch(address.String(), mismatch.Offered)
	case errors.Is(err, remote.ErrLoginRefused):
		failure.Refused, failure.Cause = true, reason.LoginRefused.Because("%s refuses the key for user %q. %s%s", address,
			p.route.settings.User, p.source.LoginAdvice(p.target.Platform, p.joined()), p.howToForget())
		if p.source.Kind() == source.Machine && p.record.State == statemachine.Provisioning && inState < firstBootTime {
			return failure, session.Redial
		}
		return failure, session.Lockout
	case errors.Is(err, remote.ErrDiskFull):
		failure.Cause = reason.Reason(hostspec.DiskFull).Because("The disk that holds the SSH user's home directory is full. Free some space.")
	case errors.Is(err, remote.ErrAgentFailed):
		failure.AgentFailed, failure.Cause = true, reason.Reason(hostspec.AgentFailed).Because("%v. Check that no policy or virus scanner blocks it.", err)
	case dialling && p.record.State == statemachine.Rebooting && inState < restartTime:
		return failure, session.Restart
	case errors.Is(err, remote.ErrCut) && p.session.Failure().Count < cutsExpected:
	case dialling, errors.Is(err, remote.ErrCut), errors.Is(err, context.DeadlineExceeded):
		failure.Cause = reason.Unreachable.Because("%s does not answer over SSH (%v). Check that the host is on and that sshd can be "+
			"reached from the operator's pod.%s", address, rootCause(err), p.howToForget())
		return failure, session.Redial
	default:
		failure.Cause = reason.Reason(hostspec.ApplyFailed).Because("Could not %s: %v. Winch keeps trying.", action, err)
	}
	return failure, session.Retry
}

func (p *pass) explainMismatch(address string, offered ssh.PublicKey) reason.Cause {
	const refusal = "%s offers the host key %s, which is not the pinned one, so it is sent nothing. "
	fingerprint := ssh.FingerprintSHA256(offered)
	if p.fate() == statemachine.Unlisted {
		return reason.HostKeyMismatch.Because(refusal+"Another host may have the address by now.%s", address, fingerprint, p.howToForget())
	}
	return reason.HostKeyMismatch.Because(refusal+"If the host was rebuilt, check that fingerprint on its console with "+
		"`ssh-keygen -l -f C:\\ProgramData\\ssh\\ssh_host_ed25519_key.pub` (or the file for %s), then run `%s FINGERPRINT`. "+
		"Otherwise find out who answers at that address.", address, fingerprint, offered.Type(), p.command("trust-host-key"))
}

func (p *pass) howToForget() string {
	if p.fate() != statemachine.Unlisted {
		return ""
	}
	return fmt.Sprintf(" If it is gone for good, run `%s`.", p.command("forget"))
}

// command gives a command of the plugin for this host.
func (p *pass) command(verb string) string { return "oc winch " + verb + " " + p.source.Name() }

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
