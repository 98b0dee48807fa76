package contract

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
)

// host is a System under test, with what the suite needs around it.
type host struct {
	agent.System
	// peer is another process's view of the same host.
	peer agent.System
	// standIn is the executable that test/wine/standin describes.
	standIn []byte
	// dir is an empty directory, ending in a backslash.
	dir string
	// restart boots the host anew and gives a process on it.
	restart func() agent.System
	// makeNetwork does what the hybrid overlay does.
	makeNetwork func(name string) agent.HNSNetwork
	// offerUpdate gives the update server a security update, on a host whose server is not a real one.
	offerUpdate func()
	// listening is a host:port that answers from the host, and silent one that refuses.
	listening, silent string
}

// A need is something that not every host under test can show. Its text says why not.
type need string

const (
	dependencies need = "Wine stores a service's dependencies and does not enforce them"
	ntfs         need = "Wine allows a colon in a file's name"
	realRename   need = "Wine takes its name from the machine that it runs on"
	realFeatures need = "Wine's dism.exe does nothing"
	realUpdates  need = "Wine has no component store, and its Windows Update answers no call"
	hns          need = "only the simulation has a hybrid overlay to make an HNS network"
	eventLog     need = "Wine keeps no event log"
	restarts     need = "a test cannot outlive a restart of its own host; test/wine restarts one from outside"
)

type promise struct {
	name  string
	needs need
	check func(t *testing.T, h host)
}

// run checks each promise on a fresh host. One that needs something lacking is reported as skipped, never as passed.
func run(t *testing.T, fresh func(*testing.T) host, lacking ...need) {
	for _, group := range [][]promise{filePromises, servicePromises, securityPromises, machinePromises, updatePromises, networkPromises, diagnosticPromises} {
		for _, promise := range group {
			t.Run(promise.name, func(t *testing.T) {
				for _, lack := range lacking {
					if promise.needs == lack {
						t.Skip("not proven here:", lack)
					}
				}
				promise.check(t, fresh(t))
			})
		}
	}
}

func (h host) write(t *testing.T, name string, content []byte) (path string) {
	t.Helper()
	file, err := h.Create(h.dir + name)
	require.NoError(t, err)
	_, err = file.Write(content)
	require.NoError(t, err)
	require.NoError(t, file.Close())
	return h.dir + name
}

func (h host) read(t *testing.T, path string) string {
	t.Helper()
	file, err := h.Open(path)
	require.NoError(t, err)
	defer file.Close()
	content, err := io.ReadAll(file)
	require.NoError(t, err)
	return string(content)
}

func second[T any](_ T, err error) error { return err }
