package agent

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/redact"
)

const (
	followInterval = 250 * time.Millisecond
	// heartbeatInterval is how soon a reader whose connection is gone finds that out, and lets go of its executable.
	heartbeatInterval = time.Second
	// frameTextBytes leaves room in a frame for one more line, and for base64.
	frameTextBytes = 64 << 10
)

// reader answers one query. It runs beside the agent's service and commands and without their lock, so it writes
// nothing, and holds no file while it waits for its listener.
type reader struct {
	*host
	query    hostspec.Query
	redactor redact.Redactor
	// stateErr says why the host's state is unknown. Its logs are wanted all the more then.
	stateErr error

	out *json.Encoder
	// sendErr is the first failure to send, after which nobody is listening.
	sendErr  error
	lastSent time.Time
}

// sharing opens each file so that its owner can still rotate or replace it.
type sharing struct{ System }

func (s sharing) Open(path string) (io.ReadSeekCloser, error) { return s.OpenShared(path) }

// feed is a log that is being read.
type feed interface {
	// recent gives the lines that the query asks for, and says what is missing from them, if anything.
	recent() (lines []string, note string, err error)
	// added gives the lines that have come since the last call of either.
	added() ([]string, error)
}

func read(ctx context.Context, sys System, words []string, stdout io.Writer) error {
	query, err := hostspec.ParseQuery(words)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, hostspec.MaxReadTime)
	defer cancel()
	r := &reader{host: newHost(ctx, sharing{sys}), query: query, out: json.NewEncoder(stdout)}
	if r.stateErr = r.open(); r.stateErr != nil {
		if r.facts, err = sys.Facts(); err != nil {
			return wrap("reading the host's facts", err)
		}
	}
	r.redactor = redact.Of(r.state)
	if query.Subject == hostspec.Everything {
		r.sendDescriptions()
	}
	for _, source := range query.Sources() {
		if err := r.sendLog(ctx, source); err != nil {
			r.sendError(source.File(), err)
		}
	}
	if ctx.Err() == nil {
		r.send(hostspec.Frame{End: true})
	}
	return r.sendErr
}

func (r *reader) sendLog(ctx context.Context, source hostspec.LogSource) error {
	var log feed = &fileFeed{reader: r, paths: source.Paths, read: map[string]position{}}
	if source.Paths == nil {
		log = &eventFeed{reader: r, channel: source.Name}
	}
	lines, note, err := log.recent()
	if err != nil {
		return err
	}
	r.send(hostspec.Frame{File: source.File(), Note: note})
	r.sendLines(source.File(), lines)
	for r.query.Follow && r.sendErr == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followInterval):
		}
		if lines, err = log.added(); err != nil {
			return err
		}
		if r.sendLines(source.File(), lines); time.Since(r.lastSent) >= heartbeatInterval {
			r.send(hostspec.Frame{})
		}
	}
	return nil
}

// sendLines cuts a long line only after it is redacted: half a secret would not be recognised.
func (r *reader) sendLines(file string, lines []string) {
	var text []byte
	for i, line := range lines {
		if line = r.redactor.Line(line); len(line) > hostspec.MaxLineBytes {
			line = strings.ToValidUTF8(line[:hostspec.MaxLineBytes], "") + " [cut]"
		}
		if text = append(append(text, line...), '\n'); len(text) >= frameTextBytes || i == len(lines)-1 {
			r.send(hostspec.Frame{File: file, Text: text})
			text = text[:0]
		}
	}
}

func (r *reader) sendError(file string, err error) {
	r.send(hostspec.Frame{File: file, Error: hostspec.Text(r.redactor.Line(err.Error()))})
}

func (r *reader) send(frame hostspec.Frame) {
	if r.sendErr == nil {
		r.sendErr, r.lastSent = r.out.Encode(frame), time.Now()
	}
}

// tooOld reports whether something of that time lies before what the query asks for.
func (r *reader) tooOld(at time.Time) bool {
	return r.query.Since > 0 && at.Before(r.facts.Now.Add(-r.query.Since))
}

// enough reports whether so many lines are all that the query asks for.
func (r *reader) enough(lines int) bool {
	return r.query.Tail != hostspec.AllLines && lines >= r.query.Tail
}
