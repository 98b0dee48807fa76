//go:build windows

package winsys

import (
	"io/fs"
	"net/http"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sys/windows"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
)

func TestDismIsJudgedByItsCode(t *testing.T) {
	for code, want := range map[uint32]bool{0: false, 3010: true} {
		restart, err := dismOutcome(code)
		assert.NoError(t, err)
		assert.Equal(t, want, restart)
	}
	_, err := dismOutcome(0x800f081f)
	assert.ErrorContains(t, err, "0x800f081f")
}

func TestOnlyARestartUnderWayCountsAsOrdered(t *testing.T) {
	assert.NoError(t, rebootOutcome(windows.ERROR_SHUTDOWN_IN_PROGRESS))
	assert.ErrorContains(t, rebootOutcome(windows.ERROR_SHUTDOWN_IS_SCHEDULED), "shutdown /a")
	assert.ErrorIs(t, rebootOutcome(windows.ERROR_ACCESS_DENIED), fs.ErrPermission)
}

func TestAFullDiskIsRecognised(t *testing.T) {
	for _, code := range []error{windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL} {
		assert.ErrorIs(t, markDiskFull(&fs.PathError{Err: code}), agent.ErrDiskFull)
	}
	assert.NotErrorIs(t, markDiskFull(windows.ERROR_ACCESS_DENIED), agent.ErrDiskFull)
}

func TestACommandThatWindowsWouldExpandIsRefused(t *testing.T) {
	_, err := commandLine([]string{`C:\x.exe`, "--label=%SystemRoot%"})
	assert.ErrorContains(t, err, "expand")
}

func TestARuleNameThatWouldMeanEveryRuleIsRefused(t *testing.T) {
	host, _ := disposableHost(t)
	for _, name := range []string{"", "all", "ALL", `a" dir="in`} {
		assert.ErrorContains(t, host.ClosePort(t.Context(), hostspec.Port{Rule: name}), "cannot name")
	}
}

func TestMetadataUsesNoProxy(t *testing.T) {
	assert.Nil(t, system{}.Metadata().(*http.Transport).Proxy)
}

func TestTheDefaultAddressIsOnTheBestDefaultRoute(t *testing.T) {
	adapters := []adapter{
		{index: 1, metric: 50, addresses: []netip.Prefix{netip.MustParsePrefix("192.0.2.5/24")}},
		{index: 2, metric: 5, addresses: []netip.Prefix{netip.MustParsePrefix("203.0.113.9/24"), netip.MustParsePrefix("198.51.100.5/24")}},
	}
	route := func(adapter, metric uint32, length uint8, gateway string) windows.MibIpForwardRow2 {
		row := windows.MibIpForwardRow2{InterfaceIndex: adapter, Metric: metric}
		row.DestinationPrefix.PrefixLength, ipv4(&row.NextHop).Addr = length, netip.MustParseAddr(gateway).As4()
		return row
	}
	for name, c := range map[string]struct {
		routes []windows.MibIpForwardRow2
		want   string
	}{
		"both metrics count":      {[]windows.MibIpForwardRow2{route(1, 0, 0, "192.0.2.1"), route(2, 10, 0, "198.51.100.1")}, "198.51.100.5"},
		"a gateway on no subnet":  {[]windows.MibIpForwardRow2{route(2, 0, 0, "0.0.0.0")}, "203.0.113.9"},
		"an adapter that is down": {[]windows.MibIpForwardRow2{route(3, 0, 0, "192.0.2.1"), route(1, 9, 0, "192.0.2.1")}, "192.0.2.5"},
		"no default route":        {[]windows.MibIpForwardRow2{route(1, 0, 24, "192.0.2.1")}, netip.Addr{}.String()},
	} {
		assert.Equal(t, c.want, bestExit(c.routes, adapters).address.String(), name)
	}
}
