package remote

import (
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/hostspec"
)

var badReplies = map[string]string{
	`null`:                              "bootID",
	`{"identity":{"bootID":"a\u001b"}}`: "bootID",
	`{"identity":{"bootID":"b","nodeName":"../x"}}`:                                                                    "nodeName",
	`{"identity":{"bootID":"b","names":["*.cluster.test"]}}`:                                                           "names",
	`{"identity":{"bootID":"b","addresses":["::1"]}}`:                                                                  "addresses",
	`{"identity":{"bootID":"b","addresses":["0.0.0.0"]}}`:                                                              "addresses",
	`{"identity":{"bootID":"b"},"missingBlobs":["../secret"]}`:                                                         "missingBlobs",
	`{"identity":{"bootID":"b"},"live":[{"kind":"WriteFile","subject":"two\nlines"}]}`:                                 "live",
	`{"identity":{"bootID":"b"},"disruptive":[{"kind":"\u202etxet"}]}`:                                                 "disruptive",
	`{"identity":{"bootID":"b"},"waitingAt":"Nowhere"}`:                                                                "waitingAt",
	`{"problem":{"kind":"HostKeyMismatch","message":"trust me"}}`:                                                      "problem",
	`{"problem":{"kind":"ApplyFailed","message":"` + strings.Repeat("a", hostspec.MaxTextBytes+1) + `"}}`:              "problem",
	`{"identity":{"bootID":"b"},"live":[` + strings.Repeat(`{"kind":"a"},`, hostspec.MaxListLength) + `{"kind":"a"}]}`: "live",
	`{"identity":{"bootID":"b"},"repairs":[{"change":{}}]}`:                                                            "repairs",
	`{"identity":{"bootID":"b"},"warnings":["a\u001b"]}`:                                                               "warnings",
	`{"identity":{"bootID":"b"},"revision":"a\u001b"}`:                                                                 "revision",
	answer + " and more": "JSON",
}

func TestRepliesAreCheckedFieldByField(t *testing.T) {
	for reply, field := range badReplies {
		_, err := parseReply([]byte(reply))
		require.ErrorIs(t, err, ErrBadReply, reply)
		assert.ErrorContains(t, err, field)
	}
	for _, reply := range []string{"\ufeff" + answer + "\r\n", `{"problem":{"kind":"NotAdministrator","message":"add it"}}`} {
		_, err := parseReply([]byte(reply))
		assert.NoError(t, err, reply)
	}
}

func FuzzParseReply(f *testing.F) {
	f.Add(answer)
	for reply := range badReplies {
		f.Add(reply)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		require.True(t, isText(hostspec.Text("x"+reply)), "whatever the agent has cleaned is accepted")
		status, err := parseReply([]byte(reply))
		if err != nil {
			return
		}
		texts := slices.Concat(hostspec.Describe(status.Live), hostspec.Describe(status.Disruptive), status.Warnings, status.Identity.Names, []string{status.Identity.BootID, status.Identity.NodeName})
		for _, text := range texts {
			require.False(t, strings.ContainsFunc(text, unicode.IsControl))
		}
	})
}
