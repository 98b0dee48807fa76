package probe

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFailedPullIsToldByItsCause(t *testing.T) {
	const image, cause = "s.example/pause:3.9", "unexpected status from HEAD request: 502 mirror m.example/pause: 401 Unauthorized"
	// The wording is that of containerd 1.7.
	message := strings.ReplaceAll(`Failed to create pod sandbox: rpc error: code = Unknown desc = failed to get sandbox image "I": `+
		`failed to pull image "I": failed to pull and unpack image "I": failed to resolve reference "I": `, `"I"`, `"`+image+`"`)
	assert.Equal(t, cause, pullCause(message+cause, image))
	assert.Equal(t, "another wording", pullCause("another wording", image))
}
