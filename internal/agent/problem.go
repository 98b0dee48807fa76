package agent

import (
	"errors"
	"fmt"

	"github.com/winch-operator/winch/internal/hostspec"
)

// problemError is a failure of a known kind.
type problemError struct {
	kind hostspec.ProblemKind
	error
}

func (p problemError) Unwrap() error { return p.error }

func problem(kind hostspec.ProblemKind, format string, args ...any) error {
	return problemError{kind, fmt.Errorf(format, args...)}
}

// problemOf reports the first of several failures, as the rest tend to follow from it.
func problemOf(err error) *hostspec.Problem {
	for {
		joined, ok := err.(interface{ Unwrap() []error })
		if !ok {
			break
		}
		err = joined.Unwrap()[0]
	}
	if errors.Is(err, ErrDiskFull) {
		return &hostspec.Problem{Kind: hostspec.DiskFull, Message: hostspec.Text("free some space on C: (" + err.Error() + ")")}
	}
	known := problemError{kind: hostspec.ApplyFailed}
	errors.As(err, &known)
	return &hostspec.Problem{Kind: known.kind, Message: hostspec.Text(err.Error())}
}

// wrap says what was being done, and passes nil through.
func wrap(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}
