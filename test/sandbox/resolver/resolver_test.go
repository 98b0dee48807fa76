package resolver

import (
	"net/netip"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnswersOnlyWhatItWasTold(t *testing.T) {
	r, err := Start(netip.MustParseAddrPort("127.0.0.1:0"))
	require.NoError(t, err)
	defer r.Close()
	ask := func(name string, kind uint16) *dns.Msg {
		reply, err := dns.Exchange(new(dns.Msg).SetQuestion(name, kind), r.Address())
		require.NoError(t, err)
		return reply
	}

	r.Set("Host.sandbox.test", netip.MustParseAddr("127.2.0.1"))
	answer := ask("hOST.sandbox.test.", dns.TypeA).Answer
	require.Len(t, answer, 1)
	assert.Equal(t, "127.2.0.1", answer[0].(*dns.A).A.String())
	assert.Empty(t, ask("host.sandbox.test.", dns.TypeAAAA).Answer)
	assert.Equal(t, dns.RcodeNameError, ask("other.sandbox.test.", dns.TypeA).Rcode)

	r.SetFailing(true)
	assert.Equal(t, dns.RcodeServerFailure, ask("host.sandbox.test.", dns.TypeA).Rcode)
}
