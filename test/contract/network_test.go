package contract

import (
	"io/fs"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var networkPromises = []promise{
	{name: "an absent network is ErrNotExist, even before the Containers feature", check: func(t *testing.T, h host) {
		assert.ErrorIs(t, second(h.HNSNetwork("absent")), fs.ErrNotExist)
		assert.ErrorIs(t, h.DeleteHNSNetwork("absent"), fs.ErrNotExist)
	}},
	{name: "a host endpoint is made once, in its network's subnet", needs: hns, check: func(t *testing.T, h host) {
		network := h.makeNetwork("pods")
		address, err := h.HostEndpoint(network, "endpoint")
		require.NoError(t, err)
		assert.True(t, network.Subnet.Contains(address))
		assert.Contains(t, facts(t, h).Addresses, address)
		again, err := h.HostEndpoint(network, "endpoint")
		require.NoError(t, err)
		assert.Equal(t, address, again)

		require.NoError(t, h.DeleteHNSNetwork("pods"))
		assert.Error(t, second(h.HostEndpoint(network, "endpoint")))
		assert.NotEqual(t, network.ID, h.makeNetwork("pods").ID)
	}},
	{name: "a port that refuses is not taken for a name that does not resolve", check: func(t *testing.T, h host) {
		require.NoError(t, h.Reach(t.Context(), h.listening))
		err := h.Reach(t.Context(), h.silent)
		require.Error(t, err)
		assert.NotErrorAs(t, err, new(*net.DNSError))
	}},
}
