package simhost

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestContentHoldsWritesInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var file content
		var want []byte
		for i := range 8 {
			frozen, before := content{}, []byte{}
			if random.IntN(2) == 0 {
				frozen, before = file.freeze(), append(before, want...)
			}
			offset, data := random.IntN(3*chunkSize), bytes.Repeat([]byte{byte(i + 1)}, 1+random.IntN(2*chunkSize))
			file.writeAt(data, int64(offset))
			want = append(want, make([]byte, max(0, offset+len(data)-len(want)))...)
			copy(want[offset:], data)
			require.True(t, bytes.Equal(want, file.bytes()))
			require.True(t, bytes.Equal(before, frozen.bytes()))
		}
	}
}

func FuzzRecognise(f *testing.F) {
	f.Add(Executable{Name: "kubelet.exe", Version: "v1.34.3"}.Bytes())
	f.Add(BrokenAgent([]byte("agent")))
	f.Fuzz(func(t *testing.T, data []byte) {
		var file content
		file.writeAt(data, 0)
		if found, err := recognise(&file, []byte("agent")); err == nil && found.Name == agentName {
			require.True(t, bytes.HasPrefix(data, []byte("agent")))
		}
	})
}

func FuzzParseCommand(f *testing.F) {
	f.Add(`.\winch\agent.exe run 0a`)
	f.Add(`C:\k\a.exe "b" & c`)
	f.Fuzz(func(t *testing.T, line string) {
		if _, err := parseCommand(line, `C:\Users\u`); err == nil {
			require.False(t, strings.ContainsAny(line, "&|<>^%\"'`$;,(){}@#\t\r\n"))
		}
	})
}
