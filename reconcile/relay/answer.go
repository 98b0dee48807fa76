package relay

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	// mostSilence is how long a host may send nothing. The first spell includes the login, and perhaps sending the agent.
	mostSilence = time.Minute
	// lastWords is how long a listener that has stopped reading may hold up the end of a read.
	lastWords = 2 * time.Second
)

var (
	errSilent  = fmt.Errorf("the host has sent nothing for %s", mostSilence)
	errTooLong = fmt.Errorf("the answer has reached its limit of %d MiB", hostspec.MaxAnswerBytes>>20)
)

// answer passes a host's bytes on as they come, and ends the read when it must not go on.
type answer struct {
	w       http.ResponseWriter
	control *http.ResponseController
	cancel  context.CancelCauseFunc
	silence *time.Timer
	sent    int
	// release stops the watch for the end of the read.
	release func()
}

func newAnswer(ctx context.Context, cancel context.CancelCauseFunc, w http.ResponseWriter) *answer {
	// The API server's proxy would rewrite anything that it took for HTML.
	w.Header().Set("Content-Type", "application/octet-stream")
	// The write deadline below must not be left on a connection that serves another request.
	w.Header().Set("Connection", "close")
	a := &answer{w: w, control: http.NewResponseController(w), cancel: cancel, silence: time.AfterFunc(mostSilence, func() { cancel(errSilent) })}
	hurried := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = a.control.SetWriteDeadline(time.Now().Add(lastWords))
		close(hurried)
	})
	a.release = func() {
		if !stop() {
			<-hurried
		}
	}
	return a
}

// Write does not count against the host the time in which it waits for the listener.
func (a *answer) Write(data []byte) (n int, err error) {
	a.silence.Stop()
	defer a.silence.Reset(mostSilence)
	if a.sent += len(data); a.sent > hostspec.MaxAnswerBytes {
		err = errTooLong
	} else if n, err = a.w.Write(data); err == nil {
		err = a.control.Flush()
	}
	if err != nil {
		a.cancel(err)
	}
	return n, err
}

// finish adds the failure, if there was one, on a line of its own: the host may have stopped within one.
func (a *answer) finish(failure error) {
	defer a.release()
	if a.silence.Stop(); failure != nil {
		frame, _ := json.Marshal(hostspec.Frame{Error: hostspec.Text(failure.Error())}) // Text always encodes.
		_, _ = fmt.Fprintf(a.w, "\n%s\n", frame)
	}
}
