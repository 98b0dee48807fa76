package sandbox

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"
)

// Request is one line of the API server's audit log.
type Request struct {
	Verb string `json:"verb"`
	URI  string `json:"requestURI"`
	// Stage is ResponseStarted or ResponseComplete. A watch is logged at both.
	Stage string `json:"stage"`
	User  struct {
		Name string `json:"username"`
	} `json:"user"`
	Object struct {
		Resource    string `json:"resource"`
		Subresource string `json:"subresource"`
		Namespace   string `json:"namespace"`
		Name        string `json:"name"`
	} `json:"objectRef"`
	Response struct {
		Code int `json:"code"`
	} `json:"responseStatus"`
	Received time.Time `json:"requestReceivedTimestamp"`
}

// IsWrite says whether the request asked for a change, granted or not.
func (r Request) IsWrite() bool {
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb)
}

// Audit gives the requests of all users so far, each once.
func (s *Sandbox) Audit() ([]Request, error) {
	requests, err := readJSONLines[Request](s.Path("audit.log"))
	return slices.DeleteFunc(requests, func(r Request) bool {
		return r.Verb == "watch" && r.Stage == "ResponseComplete" && r.Response.Code == http.StatusOK
	}), err
}

// OperatorRequests gives those that the operator's replicas made since a time.
func (s *Sandbox) OperatorRequests(since time.Time) ([]Request, error) {
	requests, err := s.Audit()
	return slices.DeleteFunc(requests, func(r Request) bool { return r.User.Name != OperatorUser || r.Received.Before(since) }), err
}

// LogLine is one line of an operator's log.
type LogLine struct {
	Level   string `json:"level"`
	Message string `json:"msg"`
	// Text is the whole line, for its other keys.
	Text string `json:"-"`
}

// UnmarshalJSON keeps the line's text beside its fields.
func (l *LogLine) UnmarshalJSON(line []byte) error {
	type fields LogLine
	l.Text = string(line)
	return json.Unmarshal(line, (*fields)(l))
}

// Log gives all that the replica's processes have logged. A line that is not JSON is an error.
func (o *Operator) Log() ([]LogLine, error) { return readJSONLines[LogLine](o.LogPath()) }

// readJSONLines leaves out a last line that is still being written.
func readJSONLines[T any](path string) ([]T, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var values []T
	for line := range bytes.Lines(content[:bytes.LastIndexByte(content, '\n')+1]) {
		var value T
		if err := json.Unmarshal(line, &value); err != nil {
			return nil, fmt.Errorf("%s: %w in %q", path, err, line)
		}
		values = append(values, value)
	}
	return values, nil
}
