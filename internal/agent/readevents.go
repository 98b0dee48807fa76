package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
)

// eventFeed is one of Windows' event logs, with a line for each event.
type eventFeed struct {
	*reader
	channel string
	// newest is the last event that was seen.
	newest Event
}

func (f *eventFeed) recent() (lines []string, note string, err error) {
	lines, cut, err := f.newestLines(func(event Event, taken int) bool { return f.enough(taken) || f.tooOld(event.Time) })
	if cut {
		note = fmt.Sprintf("older events are left out: only the last %d are read", hostspec.MaxEvents)
	}
	return lines, note, err
}

// added goes by the time as well as the number, since the numbers start again when a log is cleared.
func (f *eventFeed) added() ([]string, error) {
	seen := f.newest
	lines, _, err := f.newestLines(func(event Event, _ int) bool { return event.Record <= seen.Record && !event.Time.After(seen.Time) })
	return lines, err
}

// newestLines goes back to the first event that is not wanted, or else says that it stopped at the limit.
func (f *eventFeed) newestLines(unwanted func(event Event, taken int) bool) (lines []string, cut bool, err error) {
	size := 0
	err = f.sys.Events(f.channel, func(event Event) bool {
		if len(lines) == 0 {
			f.newest = event
		}
		if unwanted(event, len(lines)) {
			return false
		}
		line := event.String()
		size += len(line)
		if cut = len(lines) == hostspec.MaxEvents || size > hostspec.MaxLogBytes; !cut {
			lines = append(lines, line)
		}
		return !cut
	})
	slices.Reverse(lines)
	return lines, cut, wrap("reading the event log "+f.channel, err)
}

// levelNames are by Windows' numbers. An event from an old program may have the level 0.
var levelNames = []string{"Information", "Critical", "Error", "Warning", "Information", "Verbose"}

// String gives the event as one line.
func (e Event) String() string {
	level := fmt.Sprint("Level", e.Level)
	if int(e.Level) < len(levelNames) {
		level = levelNames[e.Level]
	}
	return fmt.Sprintf("%s %s %s %d: %s", e.Time.UTC().Format("2006-01-02T15:04:05.000Z"), level, e.Provider, e.ID, strings.Join(strings.Fields(e.Message), " "))
}
