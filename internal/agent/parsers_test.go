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
		edited, _ := editKeys([]byte(file), rotation, keyOptions{})
		assert.Equal(t, want, string(edited), "%q", file)
	}
}

func TestOptionsCarryOverToTheNextKey(t *testing.T) {
	const office, vpn = `from="10.0.0.0/8",no-pty `, `from="192.0.2.1, 192.0.2.2" `
	old, added := hostspec.Keys{Authorize: revokedKey}, hostspec.Keys{Authorize: currentKey}
	for name, steps := range map[string][]hostspec.Keys{
		"before the old key is revoked":    {old, added},
		"in one step":                      {rotation},
		"on a host that joins by that key": {added, added, rotation},
	} {
		file, known := []byte(office+revokedKey+"\n"+vpn+revokedKey+"\n"), keyOptions{}
		for _, keys := range steps {
			file, known = editKeys(file, keys, known)
		}
		want := office + currentKey + "\n" + vpn + currentKey + "\n"
		assert.Equal(t, 2, strings.Count(string(file), currentKey), name)
		assert.Contains(t, string(file), want, name)
		file, _ = editKeys(nil, rotation, known)
		assert.Equal(t, want, string(file), "%s, and when the file is lost", name)
	}
}

func FuzzEditKeys(f *testing.F) {
	for file := range keyFiles {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		edited, _ := editKeys(file, rotation, keyOptions{})
		require.Contains(t, string(edited), "AAAAcurrent")
		text, _ := decodeText(edited)
		for line := range strings.Lines(text) {
			_, key := keyOn(line)
			require.NotEqual(t, revokedKey, key)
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
