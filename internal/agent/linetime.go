package agent

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// klogTime follows a line's first letter. It has no year, and is in the host's own zone.
const klogTime = "0102 15:04:05.000000"

// isoTime finds the time that starts a line of logrus, slog or go-kit, as text or as JSON.
var isoTime = regexp.MustCompile(`^(?:\{?"?(?:time|ts)"?[=:]"?)?(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))`)

// lineTime gives the time at which a line says that it was logged. now is the host's clock, in the host's zone.
func lineTime(line string, now time.Time) (time.Time, bool) {
	if len(line) > len(klogTime) && strings.ContainsRune("IWEF", rune(line[0])) {
		at, err := time.Parse(klogTime, line[1:1+len(klogTime)])
		in := func(year int) time.Time {
			return time.Date(year, at.Month(), at.Day(), at.Hour(), at.Minute(), at.Second(), at.Nanosecond(), now.Location())
		}
		if in(now.Year()).After(now.AddDate(0, 0, 1)) {
			return in(now.Year() - 1), err == nil
		}
		return in(now.Year()), err == nil
	}
	if match := isoTime.FindStringSubmatch(line); match != nil {
		at, err := time.Parse(time.RFC3339, match[1])
		return at, err == nil
	}
	return time.Time{}, false
}

// mergeByTime makes one log of several. A line with no time stays behind the line before it.
func mergeByTime(logs [][]string, now time.Time) (merged []string) {
	if len(logs) == 1 {
		return logs[0]
	}
	type stampedLine struct {
		at   time.Time
		text string
	}
	var all []stampedLine
	for _, log := range logs {
		var last time.Time
		for _, line := range log {
			if at, stamped := lineTime(line, now); stamped {
				last = at
			}
			all = append(all, stampedLine{last, line})
		}
	}
	slices.SortStableFunc(all, func(a, b stampedLine) int { return a.at.Compare(b.at) })
	for _, line := range all {
		merged = append(merged, line.text)
	}
	return merged
}
