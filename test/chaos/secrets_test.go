//go:build linux

package chaos

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/test/sandbox"
)

// telltaleBytes of a secret in a row cannot turn up by chance.
const telltaleBytes = 30

// secrets knows each one by pieces of its text, as they are and in base64.
type secrets struct {
	mu        sync.Mutex
	telltales []telltale
}

type telltale struct {
	of   string
	text []byte
}

// add takes a piece from the end of each long line, which in a token is its signature.
func (s *secrets) add(what string, secret []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for line := range bytes.FieldsSeq(secret) {
		if len(line) < 2*telltaleBytes {
			continue
		}
		end := line[len(line)-telltaleBytes-2:]
		s.telltales = append(s.telltales, telltale{what, end})
		// Within a longer text, base64 has three ways to fall.
		for shift := range 3 {
			s.telltales = append(s.telltales, telltale{what, base64.StdEncoding.AppendEncode(nil, end[shift:shift+telltaleBytes])})
		}
	}
}

// in names a secret that a text gives away, if any.
func (s *secrets) in(text []byte) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.telltales, func(t telltale) bool { return bytes.Contains(text, t.text) }); i >= 0 {
		return s.telltales[i].of
	}
	return ""
}

// checkSecretsStayIn reads all that the operator writes to anything but a Secret: every event and annotation.
func (c *campaign) checkSecretsStayIn(w *write) {
	c.trail.active()
	if path := w.request.URL.Path; !strings.Contains(path, "/secrets") {
		if leaked := c.secrets.in(w.body); leaked != "" {
			c.violate("a secret is given away: %s is written to %s", leaked, path)
		}
	}
}

func TestASecretIsKnownInBase64Too(t *testing.T) {
	var known secrets
	key := sandbox.NewKey()
	known.add("key", key.PEM)
	require.Equal(t, "key", known.in(key.PEM))
	for _, before := range []string{"", "a", "ab"} {
		require.Equal(t, "key", known.in(base64.StdEncoding.AppendEncode(nil, append([]byte(before), key.PEM...))))
	}
	require.Empty(t, known.in([]byte(key.Line)))
}
