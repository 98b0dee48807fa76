package agent

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	currentKey = "ssh-ed25519 AAAAcurrent"
	revokedKey = "ssh-rsa AAAArevoked"
)

var rotation = hostspec.Keys{Authorize: currentKey, Revoke: []string{revokedKey, currentKey}}

var keyFiles = map[string]string{
	"":                                       currentKey + "\n",
	currentKey:                               currentKey,
	"\ufeff" + currentKey + " me\r\n":        "\ufeff" + currentKey + " me\r\n",
	"\ufeff" + revokedKey + "\r\n":           currentKey + "\r\n",
	"ssh-rsa AAAAother":                      "ssh-rsa AAAAother\n" + currentKey + "\n",
	"  ssh-rsa\tAAAArevoked  a comment\n":    currentKey + "\n",
	"# " + currentKey + "\n":                 "# " + currentKey + "\n" + currentKey + "\n",
	"ssh-rsa AAAAother " + revokedKey + "\n": "ssh-rsa AAAAother " + revokedKey + "\n" + currentKey + "\n",
	`command="a \" AAAA b",no-pty ` + revokedKey + "\n" + currentKey: currentKey,
	"\xff\xfe#\x00\r\x00\n\x00":                                      "#\r\n" + currentKey + "\r\n",
}

func TestKeysAreMatchedHoweverTheyAreWritten(t *testing.T) {
	for file, want := range keyFiles {
		assert.Equal(t, want, string(editKeys([]byte(file), rotation)), "%q", file)
	}
}

func FuzzEditKeys(f *testing.F) {
	for file := range keyFiles {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		edited := editKeys(file, rotation)
		require.Contains(t, string(edited), "AAAAcurrent")
		text, _ := decodeText(edited)
		for line := range strings.Lines(text) {
			require.NotEqual(t, revokedKey, keyOn(line))
		}
	})
}

func FuzzDecodeState(f *testing.F) {
	sample, err := os.ReadFile("testdata/format-1/state.json")
	require.NoError(f, err)
	var file envelope
	require.NoError(f, json.Unmarshal(sample, &file))
	f.Add([]byte(file.State))
	f.Add([]byte(`{"started":null}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		s, err := decodeState(fmt.Appendf(nil, `{"format":1,"sha256":%q,"state":%s}`, hashOf(body), body))
		if err != nil {
			return
		}
		saved, err := encodeState(s)
		require.NoError(t, err)
		_, err = decodeState(saved)
		require.NoError(t, err)
	})
}

func FuzzPlainPath(f *testing.F) {
	for _, path := range []string{`C:\k\a.exe`, `C:\k\..\a`, `C:\k\a:stream`, `\\server\share`, `C:\k\`, `C:`} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		if isPlainPath(path) {
			require.NotContains(t, path+`\`, `\..\`)
			require.True(t, within(path, parent(path)))
		}
	})
}
