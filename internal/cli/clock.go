package cli

import (
	"net/http"
	"sync/atomic"
	"time"
)

// serverClock tells the time by the API server's answers. By a workstation's clock, a live Lease may look expired.
type serverClock struct{ ahead atomic.Int64 }

func (c *serverClock) now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

// wrap gives a transport that sets the clock.
func (c *serverClock) wrap(next http.RoundTripper) http.RoundTripper { return clockSetter{next, c} }

type clockSetter struct {
	next  http.RoundTripper
	clock *serverClock
}

func (s clockSetter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		s.clock.ahead.Store(int64(time.Until(date)))
	}
	return response, nil
}
