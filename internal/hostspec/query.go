package hostspec

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ReadCommand is the agent's argument for answering a query, whose words follow. It changes nothing and takes no lock.
const ReadCommand = "read"

// Limits on an answer.
const (
	// MaxLogBytes is how much of the end of a log is read, and MaxEvents how many of Windows' newest events.
	MaxLogBytes = 8 << 20
	MaxEvents   = 1000
	// MaxLineBytes is where a line is cut off.
	MaxLineBytes = 32 << 10
	// MaxFrameBytes bounds a frame as it travels, and MaxAnswerBytes all frames together.
	MaxFrameBytes  = 256 << 10
	MaxAnswerBytes = 256 << 20
	// MaxReadTime ends a log that is followed.
	MaxReadTime = time.Hour
)

// LogSource is a log that can be asked for.
type LogSource struct {
	Name string
	// Paths are its files, without the older copies beside them. One of Windows' event logs has none.
	Paths []string
}

// File is the log's name in frames and in a bundle.
func (s LogSource) File() string { return s.Name + ".log" }

// The agent's two log files. Its service has one of its own, because Windows cannot rotate a file that another process holds open.
const (
	AgentServiceLog = `C:\var\log\winch-agent\winch-agent.log`
	AgentCommandLog = `C:\var\log\winch-agent\commands.log`
)

// LogSources are all that a query can read. They do not come from the spec, so that they are there when a host has none.
var LogSources = []LogSource{
	{"kubelet", []string{`C:\var\log\kubelet\kubelet.log`}},
	{"containerd", []string{`C:\var\log\containerd\containerd.log`}},
	{"kube-proxy", []string{`C:\var\log\kube-proxy\kube-proxy.log`}},
	{"hybrid-overlay-node", []string{`C:\var\log\hybrid-overlay\hybrid-overlay.log`}},
	{"csi-proxy", []string{`C:\var\log\csi-proxy\csi-proxy.log`}},
	{"windows_exporter", []string{`C:\var\log\windows_exporter\windows_exporter.log`}},
	{"winch-agent", []string{AgentServiceLog, AgentCommandLog}},
	{"System", nil},
	{"Application", nil},
}

// Everything, as a query's subject, asks for every log and for the files below.
const Everything = "everything"

// The files that describe a host.
const (
	SpecFile     = "spec.json"
	ServicesFile = "services.json"
	NetworkFile  = "network.json"
	FactsFile    = "facts.json"
)

// IsAnswerFile reports whether an agent has a file of that name to send.
func IsAnswerFile(name string) bool {
	return slices.Contains([]string{SpecFile, ServicesFile, NetworkFile, FactsFile}, name) ||
		slices.ContainsFunc(LogSources, func(source LogSource) bool { return source.File() == name })
}

// AllLines is the Tail of a query for as many lines as the limits allow.
const AllLines = -1

// Query asks a host for a log.
type Query struct {
	// Subject is the name of a log source, or Everything.
	Subject string
	// Tail is how many of the last lines are wanted.
	Tail int
	// Since is the age of the oldest line that is wanted, by the host's clock. Zero is any age.
	Since  time.Duration
	Follow bool
}

const queryFormat = "%s tail=%d since=%d follow=%t"

// Words spell the query for a command line or a URL's path. They mean nothing to a shell.
func (q Query) Words() []string {
	return strings.Fields(fmt.Sprintf(queryFormat, q.Subject, q.Tail, q.Since.Milliseconds(), q.Follow))
}

// Sources gives the logs that the query is for.
func (q Query) Sources() []LogSource {
	return slices.DeleteFunc(slices.Clone(LogSources), func(source LogSource) bool { return q.Subject != Everything && q.Subject != source.Name })
}

// ParseQuery is the inverse of Words, and takes nothing else.
func ParseQuery(words []string) (q Query, err error) {
	_, err = fmt.Sscanf(strings.Join(words, " "), queryFormat, &q.Subject, &q.Tail, (*int64)(&q.Since), &q.Follow)
	q.Since *= time.Millisecond
	switch {
	case err != nil || !slices.Equal(words, q.Words()) || q.Tail < AllLines || q.Since < 0:
		return Query{}, errors.New("the query is malformed")
	case len(q.Sources()) == 0, q.Follow && q.Subject == Everything:
		return Query{}, errors.New("the query names no log that can be read")
	}
	return q, nil
}

// Frame is one line of JSON in the answer to a query. An empty one only shows that the agent is still there.
type Frame struct {
	// File is what the frame is about. All the frames of one file come together.
	File string `json:"file,omitempty"`
	// Text holds whole lines. As bytes it travels in base64, which no shell's code page can change.
	Text []byte `json:"text,omitempty"`
	// Note says what is missing from the file, and Error why it could not be read. With no file, an error ends the answer.
	Note  string `json:"note,omitempty"`
	Error string `json:"error,omitempty"`
	// End closes an answer that is whole.
	End bool `json:"end,omitempty"`
}
