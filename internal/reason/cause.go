package reason

import "fmt"

// Cause is a reason with the message that explains it to an administrator. Its zero value is no cause.
type Cause struct {
	Reason  Reason
	Message string
}

// Because gives the reason a message.
func (r Reason) Because(format string, args ...any) Cause {
	return Cause{Reason: r, Message: fmt.Sprintf(format, args...)}
}
