//go:build windows

package winsys

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows/registry"
)

func TestServicingIsReadFromTheRegistry(t *testing.T) {
	host, _ := disposableHost(t)
	if !*underWine {
		t.Skip("Windows lets nobody write the component store's keys; test/contract reads the real ones")
	}
	create := func(path string) registry.Key {
		path = `SOFTWARE\Microsoft\Windows\CurrentVersion\` + path
		key, _, err := registry.CreateKey(registry.LOCAL_MACHINE, path, registry.SET_VALUE)
		require.NoError(t, err)
		t.Cleanup(func() { _, _ = key.Close(), registry.DeleteKey(registry.LOCAL_MACHINE, path) })
		return key
	}
	facts, err := host.Facts()
	require.NoError(t, err)
	install := func(name string, revision uint32, high uint32) {
		key := create(fmt.Sprintf(`Component Based Servicing\Packages\%s~31bf3856ad364e35~amd64~~%d.%d.1.9`, name, facts.Build, revision))
		require.NoError(t, key.SetDWordValue("InstallTimeHigh", high))
		require.NoError(t, key.SetDWordValue("InstallTimeLow", 0xd53e8000))
	}
	install("Package_for_DotNetRollup", facts.Revision, 0x01dc0000)
	install("Package_for_RollupFix", facts.Revision*10, 0x01dc0000)
	servicing, err := host.Servicing()
	require.NoError(t, err)
	assert.Zero(t, servicing, "neither is the cumulative update that is in effect")

	// 0x019db1ded53e8000 is the start of 1970, and the high word counts 2^32 ticks of 100 ns.
	install("Package_for_RollupFix", facts.Revision, 0x019db1de+4_000_000)
	create(`WindowsUpdate\Auto Update\RebootRequired`)
	servicing, err = host.Servicing()
	require.NoError(t, err)
	assert.Equal(t, "2024-06-10T02:35:18Z", servicing.LastUpdate.UTC().Format(time.RFC3339))
	assert.True(t, servicing.RestartPending)
}
