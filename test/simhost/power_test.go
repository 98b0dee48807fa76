//go:build linux

package simhost

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

// From its fork to its exec, any child of the test's process holds such a copy.
func TestHostRestartsWhileACopyOfItsListenerIsOpen(t *testing.T) {
	host, err := New(Config{})
	require.NoError(t, err)
	t.Cleanup(host.Close)
	inherited, err := host.boot.listener.(*net.TCPListener).File()
	require.NoError(t, err)
	defer inherited.Close()

	host.Reboot()
	require.True(t, host.Show().On, "%v", host.Journal(BootFailed))
}
