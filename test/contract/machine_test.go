package contract

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
)

var machinePromises = []promise{
	{name: "the facts are those of a server that is ready", check: func(t *testing.T, h host) {
		found := facts(t, h)
		assert.GreaterOrEqual(t, found.Build, uint32(17763))
		assert.NotZero(t, found.Revision)
		assert.Equal(t, "amd64", found.Architecture)
		assert.True(t, found.Server, "server")
		assert.True(t, found.Administrator, "administrator")
		assert.True(t, found.SetupComplete, "setup")
		assert.NotZero(t, found.FreeBytes)
		assert.WithinDuration(t, time.Now(), found.Now, time.Hour)
		assert.NotEmpty(t, found.ComputerName)
		assert.Equal(t, found.ComputerName, found.NextComputerName)
		for _, address := range found.Addresses {
			assert.True(t, address.Is4(), address)
		}
		if found.DefaultAddress.IsValid() {
			assert.Contains(t, found.Addresses, found.DefaultAddress)
		}
	}},
	{name: "any login can read how far Windows is patched", check: func(t *testing.T, h host) {
		servicing, err := h.Servicing()
		require.NoError(t, err)
		assert.True(t, servicing.LastUpdate.Before(time.Now()))
	}},
	{name: "a patched host knows when it was last updated", needs: realUpdates, check: func(t *testing.T, h host) {
		servicing, err := h.Servicing()
		require.NoError(t, err)
		assert.Greater(t, servicing.LastUpdate.Year(), 2018)
	}},
	{name: "every process of a boot agrees on its identity", check: func(t *testing.T, h host) {
		assert.NotEmpty(t, facts(t, h).BootID)
		assert.Equal(t, facts(t, h).BootID, facts(t, h.peer).BootID)
	}},
	{name: "a restart changes the boot's identity", needs: restarts, check: func(t *testing.T, h host) {
		before := facts(t, h).BootID
		require.NoError(t, h.Reboot())
		require.NoError(t, h.Reboot())
		assert.NotEqual(t, before, facts(t, h.restart()).BootID)
	}},
	{name: "a new name waits for the next boot, and may be longer than a NetBIOS name", needs: realRename, check: func(t *testing.T, h host) {
		const name = "windows-worker-us-east-1a"
		before := facts(t, h).ComputerName
		require.NoError(t, h.SetComputerName(name))
		assert.Equal(t, before, facts(t, h).ComputerName)
		assert.Equal(t, name, facts(t, h).NextComputerName)
		assert.Error(t, h.SetComputerName("not/a/name"))
		require.NoError(t, h.SetComputerName(before))
	}},
	{name: "the Containers feature is not in effect while it awaits a restart", needs: realFeatures, check: func(t *testing.T, h host) {
		for range 2 {
			restart, err := h.EnableContainers(t.Context())
			require.NoError(t, err)
			assert.Equal(t, !restart, facts(t, h).Containers)
		}
	}},
	{name: "an absent variable can be unset", check: func(t *testing.T, h host) {
		assert.NoError(t, h.UnsetMachineVariable("CONTRACT_ABSENT"))
	}},
	{name: "the running executable can be read", check: func(t *testing.T, h host) {
		assert.Equal(t, "MZ", h.read(t, h.Executable())[:2])
	}},
}

func facts(t *testing.T, system agent.System) agent.Facts {
	t.Helper()
	found, err := system.Facts()
	require.NoError(t, err)
	return found
}
