package byoh

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/host/instances"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
)

func joined(key, address string) *known {
	return &known{name: record.ListedPrefix + key, claimed: true, wanted: record.Listed{Entry: key, Address: address, Standing: record.InList}}
}

func empty(key string) *known {
	return &known{name: record.ListedPrefix + key, wanted: record.Listed{Entry: key, Standing: record.InList}}
}

func at(key string, addresses ...string) entry {
	e := entry{Entry: instances.Entry{Key: key, Host: instances.Host(key)}}
	for _, address := range addresses {
		e.addresses = append(e.addresses, netip.MustParseAddr(address))
	}
	return e
}

func unresolved(key string) entry {
	e := at(key)
	e.trouble.Reason = reason.Unresolvable
	return e
}

func malformed(key string, addresses ...string) entry {
	e := at(key, addresses...)
	e.malformed, e.trouble.Reason = true, reason.InvalidEntry
	return e
}

func unlisted(host *known) *known {
	host.wanted.Standing = record.Unlisted
	return host
}

func TestEntriesAreMatchedToRecords(t *testing.T) {
	pending, leaving := at("app.test"), joined("10.0.0.7", "10.0.0.7")
	pending.pending, leaving.deleting, leaving.wanted.Standing = true, true, record.Unlisted
	second := empty("app.test")
	second.wanted.SameAs = "10.0.0.7"
	for name, test := range map[string]struct {
		hosts   []*known
		entries []entry
		// want has a line for each record: name, entry, address, standing and trouble.
		want []string
	}{
		"an empty list removes all": {[]*known{joined("10.0.0.7", "10.0.0.7")}, nil,
			[]string{"10.0.0.7 10.0.0.7 10.0.0.7 Unlisted"}},
		"a name for an address keeps the record": {[]*known{joined("10.0.0.7", "10.0.0.7")}, []entry{at("App.Test.", "10.0.0.7")},
			[]string{"10.0.0.7 App.Test. 10.0.0.7 Listed"}},
		"any of a name's addresses keeps it": {[]*known{joined("10.0.0.7", "10.0.0.7")}, []entry{at("app.test", "10.0.0.1", "10.0.0.7")},
			[]string{"10.0.0.7 app.test 10.0.0.7 Listed"}},
		"a new record takes the address that a Node has": {nil, []entry{at("app.test", "10.0.0.1", "10.0.0.7")},
			[]string{"app.test app.test 10.0.0.7 Listed"}},
		"respelling in two steps keeps it": {[]*known{joined("10.0.0.7", "10.0.0.7"), empty("app.test")}, []entry{at("app.test", "10.0.0.7")},
			[]string{"10.0.0.7 app.test 10.0.0.7 Listed", "app.test app.test Unlisted"}},
		"a failed lookup is no removal": {[]*known{joined("app.test", "10.0.0.7")}, []entry{unresolved("app.test")},
			[]string{"app.test app.test 10.0.0.7 Listed Unresolvable"}},
		"nor is a new spelling that does not resolve": {[]*known{joined("10.0.0.7", "10.0.0.7")}, []entry{unresolved("app.test")},
			[]string{"10.0.0.7 10.0.0.7 10.0.0.7 Listed Unresolvable"}},
		"nor one that is still being looked up": {[]*known{joined("10.0.0.7", "10.0.0.7")}, []entry{pending},
			[]string{"10.0.0.7 10.0.0.7 10.0.0.7 Listed"}},
		"a name that failed before holds up no removal": {[]*known{joined("10.0.0.7", "10.0.0.7"), empty("gone.test")}, []entry{unresolved("gone.test")},
			[]string{"10.0.0.7 10.0.0.7 10.0.0.7 Unlisted", "gone.test gone.test Listed Unresolvable"}},
		"a second entry for a host gets no address": {[]*known{joined("app.test", "10.0.0.7")}, []entry{at("10.0.0.7", "10.0.0.7"), at("app.test", "10.0.0.7")},
			[]string{"app.test app.test 10.0.0.7 Listed", "10.0.0.7 10.0.0.7 Listed AlreadyManaged"}},
		"nor does a Machine's host": {nil, []entry{at("10.0.0.99", "10.0.0.99")},
			[]string{"10.0.0.99 10.0.0.99 Listed AlreadyManaged"}},
		"a second spelling that is being looked up holds up a removal": {[]*known{joined("10.0.0.7", "10.0.0.7"), empty("app.test")}, []entry{pending},
			[]string{"10.0.0.7 10.0.0.7 10.0.0.7 Listed", "app.test app.test Listed"}},
		"and calls none off": {[]*known{unlisted(joined("10.0.0.7", "10.0.0.7")), empty("app.test")}, []entry{pending},
			[]string{"10.0.0.7 10.0.0.7 10.0.0.7 Unlisted", "app.test app.test Listed"}},
		"a second spelling that has stopped resolving keeps the host": {[]*known{joined("10.0.0.7", "10.0.0.7"), second}, []entry{unresolved("app.test")},
			[]string{"10.0.0.7 app.test 10.0.0.7 Listed Unresolvable", "app.test app.test Unlisted"}},
		"two names swap addresses": {[]*known{joined("a.test", "10.0.0.1"), joined("b.test", "10.0.0.2")}, []entry{at("a.test", "10.0.0.2"), at("b.test", "10.0.0.1")},
			[]string{"a.test a.test 10.0.0.2 Listed", "b.test b.test 10.0.0.1 Listed"}},
		"a name does not take an address that is still another's": {[]*known{joined("a.test", "10.0.0.1"), joined("b.test", "10.0.0.2")}, []entry{at("a.test", "10.0.0.2"), at("b.test", "10.0.0.2")},
			[]string{"a.test a.test 10.0.0.1 Listed AlreadyManaged", "b.test b.test 10.0.0.2 Listed"}},
		"a host that is listed again gets its standing back": {[]*known{unlisted(joined("10.0.0.7", "10.0.0.7"))}, []entry{at("10.0.0.7", "10.0.0.7")},
			[]string{"10.0.0.7 10.0.0.7 10.0.0.7 Listed"}},
		"before its name is looked up": {[]*known{unlisted(joined("app.test", "10.0.0.7"))}, []entry{pending},
			[]string{"app.test app.test 10.0.0.7 Listed"}},
		"under a new name too": {[]*known{unlisted(joined("10.0.0.7", "10.0.0.7"))}, []entry{pending},
			[]string{"10.0.0.7 10.0.0.7 10.0.0.7 Listed"}},
		"a garbled list removes nothing, even if its key resolves": {[]*known{joined("10.0.0.7", "10.0.0.7")}, []entry{malformed("hosts.yaml", "10.0.0.1")},
			[]string{"10.0.0.7 10.0.0.7 10.0.0.7 Listed InvalidEntry"}},
		"a host that is leaving finishes first": {[]*known{leaving}, []entry{at("app.test", "10.0.0.7")},
			[]string{"10.0.0.7 10.0.0.7 10.0.0.7 Unlisted"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := matcher{hosts: test.hosts, machines: map[netip.Addr]string{netip.MustParseAddr("10.0.0.99"): "win-abcde"}}
			m.nodeAddresses = []netip.Addr{netip.MustParseAddr("10.0.0.7")}
			m.match(test.entries)
			var got []string
			for _, host := range m.hosts {
				w := host.wanted
				line := fmt.Sprintln(strings.TrimPrefix(host.name, record.ListedPrefix), w.Entry, w.Address, w.Standing, w.TroubleReason)
				got = append(got, strings.Join(strings.Fields(line), " "))
			}
			require.Equal(t, test.want, got)
		})
	}
}
