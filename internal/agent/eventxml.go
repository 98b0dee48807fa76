package agent

import (
	"encoding/xml"
	"strings"
	"time"
)

// ParseEvent reads an event as Windows renders it in XML. That holds no sentence, so the message is the event's bare values.
func ParseEvent(text string) (Event, error) {
	var parsed struct {
		System struct {
			Provider struct {
				Name string `xml:",attr"`
			}
			EventID     uint32
			Level       uint8
			TimeCreated struct {
				SystemTime time.Time `xml:",attr"`
			}
			EventRecordID uint64
		}
		Values []string `xml:"EventData>Data"`
	}
	// Windows writes control characters as they are, and XML forbids them.
	err := xml.Unmarshal([]byte(strings.Map(func(r rune) rune {
		if r < ' ' || r == 0xfffe || r == 0xffff {
			return ' '
		}
		return r
	}, text)), &parsed)
	system := parsed.System
	return Event{
		Record: system.EventRecordID, Time: system.TimeCreated.SystemTime, Level: system.Level,
		Provider: system.Provider.Name, ID: system.EventID, Message: strings.Join(parsed.Values, "; "),
	}, wrap("reading an event", err)
}
