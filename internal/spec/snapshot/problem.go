package snapshot

import "github.com/winch-operator/winch/internal/reason"

// problem is an input that is missing or garbled, as opposed to a failure of the reader.
type problem reason.Cause

func (p problem) Error() string { return p.Message }

func notReady(format string, args ...any) error {
	return problem(reason.ClusterNotReady.Because(format, args...))
}
