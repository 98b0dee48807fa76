package remote

import (
	"crypto/rand"
	"crypto/rsa"
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/test/simhost"
)

func TestNothingIsSentToAHostWithAnotherKey(t *testing.T) {
	f := newFixture(t, answering, simhost.Knobs{})
	target := f.target()
	target.HostKey = f.dial().HostKey()
	require.Equal(t, f.HostKey().Marshal(), target.HostKey.Marshal())
	require.NoError(t, f.Reimage())

	_, err := Dial(t.Context(), target, f.signer)
	var mismatch *HostKeyError
	require.ErrorAs(t, err, &mismatch)
	assert.Equal(t, f.HostKey().Marshal(), mismatch.Offered.Marshal())
	assert.Len(t, f.Journal(simhost.LoggedIn, simhost.LoginRefused), 1)
}

func TestPinnedKeyIsAskedForAmongSeveral(t *testing.T) {
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	pinned, err := ssh.NewSignerFromKey(private)
	require.NoError(t, err)
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(newSigner())
	config.AddHostKey(pinned)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _, _, _ = ssh.NewServerConn(conn, config)
		}
	}()

	conn, err := Dial(t.Context(), Target{Address: netip.MustParseAddrPort(listener.Addr().String()), HostKey: pinned.PublicKey()}, newSigner())
	require.NoError(t, err)
	conn.Close()

	f := newFixture(t, answering, simhost.Knobs{})
	_, err = Dial(t.Context(), Target{Address: f.Address(), HostKey: pinned.PublicKey()}, f.signer)
	assert.ErrorAs(t, err, new(*HostKeyError), "a host without that kind of key is a mismatch too")
}

func TestFailedLoginsLeaveNoConnectionOpen(t *testing.T) {
	f := newFixture(t, answering, simhost.Knobs{})
	stranger := newSigner()
	for range 100 {
		_, err := Dial(t.Context(), f.target(), stranger)
		require.ErrorIs(t, err, ErrLoginRefused)
		f.dial().Close()
	}
	f.await(func(host simhost.Snapshot) bool { return host.OpenConnections == 0 })
}
