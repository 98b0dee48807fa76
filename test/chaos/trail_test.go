//go:build linux

package chaos

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/winch-operator/winch/test/sandbox"
)

// trail is what the operator has left behind.
type trail struct {
	// read is how far each log has been checked.
	read map[string]int64
	// lastActive is when it last wrote to the API server or spoke to a host.
	lastActive atomic.Pointer[time.Time]
}

func (t *trail) active() { t.lastActive.Store(new(time.Now())) }

func (t *trail) quietFor() time.Duration { return time.Since(*t.lastActive.Load()) }

// checkTrail reads what the audit log and the replicas' logs have gained since it last did.
func (c *campaign) checkTrail() {
	for line := range bytes.Lines(c.newLines(c.Path("audit.log"))) {
		var request sandbox.Request
		if err := json.Unmarshal(line, &request); err != nil {
			c.fail(err)
		}
		c.checkRequest(request)
	}
	for _, replica := range c.Replicas() {
		log := c.newLines(replica.LogPath())
		if leaked := c.secrets.in(log); leaked != "" {
			c.violate("a secret is given away: %s is in %s", leaked, replica.LogPath())
		}
		// A replica that crashed was started again, and one that recovered went on, so nothing else would tell.
		if bytes.Contains(log, []byte("goroutine ")) {
			c.violate("the operator panicked: see %s", replica.LogPath())
		}
	}
}

func (c *campaign) newLines(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		c.fail(err)
		return nil
	}
	defer file.Close()
	text, err := io.ReadAll(io.NewSectionReader(file, c.trail.read[path], 1<<62))
	if err != nil {
		c.fail(err)
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	c.trail.read[path] += int64(len(text))
	return text
}
