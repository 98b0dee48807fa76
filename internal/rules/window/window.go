// Package window says when drains may start.
package window

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // CRON_TZ must work in an image that holds no zone files.

	"github.com/robfig/cron/v3"
)

// Window is a recurring span of time. Its zero value is always open.
type Window struct {
	expression string
	opens      cron.Schedule
	length     time.Duration
}

// Parse reads a five-field cron expression, in UTC unless it starts with CRON_TZ=. Empty is always open.
func Parse(expression string, length time.Duration) (Window, error) {
	fields := strings.Fields(expression)
	switch {
	case len(fields) == 0 && length == 0:
		return Window{}, nil
	case len(fields) == 0 || length <= 0:
		return Window{}, errors.New("a maintenance window needs both a cron expression and a positive duration")
	case len(fields) == 1 && strings.Contains(fields[0], "="):
		return Window{}, fmt.Errorf("maintenance window %q names a time zone but no time", expression)
	}
	opens, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return Window{}, fmt.Errorf("maintenance window %q is not a cron expression such as \"0 2 * * SAT\": %w", expression, err)
	}
	if _, onCalendar := opens.(*cron.SpecSchedule); !onCalendar || opens.Next(time.Now()).IsZero() {
		return Window{}, fmt.Errorf("maintenance window %q names no time on the calendar", expression)
	}
	return Window{expression: expression, opens: opens, length: length}, nil
}

// Text is the inverse of Parse.
func (w Window) Text() (expression string, length time.Duration) { return w.expression, w.length }

// Next gives the moment at which the window next opens, and false if it is open now.
func (w Window) Next(now time.Time) (time.Time, bool) {
	if w.opens == nil {
		return time.Time{}, false
	}
	opening := w.opens.Next(now.UTC().Add(-w.length))
	return opening, opening.After(now)
}
