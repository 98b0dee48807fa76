package remote

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/limit"
	"github.com/winch-operator/winch/test/simhost"
)

func TestAReplyIsReadUpToEachLimitAndNoFurther(t *testing.T) {
	reply := func(items, textBytes, total int) string {
		status := hostspec.Status{
			MissingBlobs: slices.Repeat([]string{strings.Repeat("a", 64)}, items),
			Problem:      &hostspec.Problem{Kind: hostspec.ApplyFailed, Message: strings.Repeat("a", textBytes)},
		}
		status.Identity.BootID = "b"
		line, err := json.Marshal(status)
		require.NoError(t, err)
		return strings.Repeat("\n", total-len(line)) + string(line)
	}
	for name, c := range map[string]struct {
		reply string
		want  error
	}{
		"at every limit":   {reply(128, 1024, 256<<10), nil},
		"one item more":    {reply(129, 1024, 256<<10), ErrBadReply},
		"a longer text":    {reply(128, 1025, 256<<10), ErrBadReply},
		"one byte more":    {reply(128, 1024, 256<<10+1), ErrBadReply},
		"far past the end": {reply(1, 1, 64<<20), ErrBadReply},
	} {
		t.Run(name, func(t *testing.T) {
			text := []byte(c.reply)
			conn := newFixture(t, func(_ context.Context, stdout io.Writer) error {
				_, err := stdout.Write(text)
				return err
			}, simhost.Knobs{}).dial()
			limit.Within(t, 32, func() {
				_, err := plan(t.Context(), conn)
				assert.ErrorIs(t, err, c.want)
			})
		})
	}
}

func TestARequestMayHave32MiB(t *testing.T) {
	conn := newFixture(t, answering, simhost.Knobs{}).dial()
	// A root is sent in base64. Three MiB are ten times a usual trust bundle.
	for size, refused := range map[int]bool{3 << 20: false, 32 << 20 * 3 / 4: true} {
		request := hostspec.Request{Spec: hostspec.Spec{Live: hostspec.Live{TrustedRoots: [][]byte{make([]byte, size)}}}}
		limit.Within(t, 192, func() {
			if _, err := conn.Run(t.Context(), sourceOf(agentImage), request); refused {
				assert.ErrorContains(t, err, "the limit is")
			} else {
				assert.NoError(t, err)
			}
		})
	}
}
