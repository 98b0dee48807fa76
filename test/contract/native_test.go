//go:build windows

package contract

import (
	"crypto/rand"
	"flag"
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent/winsys"
)

var (
	standIn   = flag.String("stand-in", "", "the executable built from test/wine/standin; giving it lets the suite change this host")
	underWine = flag.Bool("wine", false, "skip what Wine cannot prove")
)

// TestMain is also the child process in which the back end calls Windows Update.
func TestMain(m *testing.M) {
	if len(os.Args) != 2 || os.Args[1] != winsys.UpdatesCommand {
		m.Run()
	} else if winsys.ServeUpdates(os.Stdin, os.Stdout) != nil {
		os.Exit(1)
	}
}

func TestNativeHost(t *testing.T) {
	if *standIn == "" {
		t.Skip("this changes services, roots, features, updates and the name of the host: on a disposable one, pass -stand-in")
	}
	lacking := []need{hns, restarts}
	if *underWine {
		lacking = append(lacking, ntfs, dependencies, realRename, realFeatures, realUpdates, eventLog)
	}
	run(t, nativeHost, lacking...)
}

func nativeHost(t *testing.T) host {
	executable, err := os.ReadFile(*standIn)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	// The near end of a connection refuses others, and keeps its port from any test that runs beside this one.
	held, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = held.Close() })

	system, dir := winsys.New(), `C:\contract-`+rand.Text()
	require.NoError(t, system.Mkdir(dir))
	return host{
		System: system, peer: winsys.New(), standIn: executable, dir: dir + `\`, offerUpdate: func() {},
		listening: listener.Addr().String(), silent: held.LocalAddr().String(),
	}
}
