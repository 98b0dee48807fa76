package snapshot

import (
	"fmt"

	"github.com/winch-operator/winch/internal/reason"
)

// Problem is why the cluster cannot take Windows nodes. Its message holds the fix, and no secret.
type Problem struct {
	Reason  reason.Reason
	Message string
}

func (p *Problem) Error() string { return p.Message }

func notReady(format string, args ...any) error {
	return &Problem{Reason: reason.ClusterNotReady, Message: fmt.Sprintf(format, args...)}
}
