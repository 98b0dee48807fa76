package contract

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
)

var updatePromises = []promise{
	{name: "each call of Windows Update ends in an answer or in an error code", check: func(t *testing.T, h host) {
		for name, err := range callUpdates(t.Context(), h) {
			if err != nil {
				assert.Regexp(t, `error 0x8[0-9A-F]{7}`, err.Error(), name)
			}
		}
	}},
	{name: "a call of Windows Update ends with its context", check: func(t *testing.T, h host) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		for name, err := range callUpdates(ctx, h) {
			assert.ErrorIs(t, err, context.Canceled, name)
		}
	}},
	{name: "an update that the host does not lack is reported as not offered", needs: realUpdates, check: func(t *testing.T, h host) {
		failed, err := h.InstallUpdates(t.Context(), []string{noUpdate})
		assert.NoError(t, err)
		assert.Equal(t, []agent.UpdateResult{{ID: noUpdate, Code: agent.NotOffered}}, failed)
	}},
	{name: "an update is found again offline, installs without restarting, and is lacking until the restart", needs: realUpdates, check: func(t *testing.T, h host) {
		ids := installSecurityUpdate(t, h)
		servicing, err := h.Servicing()
		require.NoError(t, err)
		assert.Equal(t, servicing.RestartPending, slices.Contains(securityUpdates(t, h, false), ids[0]))
	}},
	{name: "the restart finishes an update", needs: restarts, check: func(t *testing.T, h host) {
		ids, before := installSecurityUpdate(t, h), facts(t, h).Revision
		after := h.restart()
		assert.NotContains(t, securityUpdates(t, after, false), ids[0])
		assert.Greater(t, facts(t, after).Revision, before)
		history, err := after.UpdateHistory(t.Context())
		require.NoError(t, err)
		assert.Contains(t, history, agent.UpdateResult{ID: ids[0]})
	}},
}

const noUpdate = "00000000-0000-4000-8000-000000000000"

func callUpdates(ctx context.Context, h host) map[string]error {
	return map[string]error{
		"search": second(h.SearchUpdates(ctx, false)), "history": second(h.UpdateHistory(ctx)), "await": h.AwaitInstaller(ctx),
		"download": second(h.DownloadUpdates(ctx, []string{noUpdate})), "install": second(h.InstallUpdates(ctx, []string{noUpdate})),
	}
}

func securityUpdates(t *testing.T, system agent.System, online bool) (ids []string) {
	t.Helper()
	found, err := system.SearchUpdates(t.Context(), online)
	require.NoError(t, err)
	for _, update := range found {
		assert.NotEmpty(t, update.Title)
		if slices.ContainsFunc(update.Categories, func(id string) bool { return strings.EqualFold(id, "0fa1201d-4330-4fa8-8ae9-b877473b6441") }) {
			ids = append(ids, update.ID)
		}
	}
	return ids
}

func installSecurityUpdate(t *testing.T, h host) []string {
	t.Helper()
	h.offerUpdate()
	ids, boot := securityUpdates(t, h, true), facts(t, h).BootID
	if len(ids) == 0 {
		t.Skip("not proven here: the host lacks no security update")
	}
	require.Equal(t, ids, securityUpdates(t, h.peer, false))
	for _, step := range []func(context.Context, []string) ([]agent.UpdateResult, error){h.DownloadUpdates, h.peer.InstallUpdates} {
		failed, err := step(t.Context(), ids[:1])
		require.NoError(t, err)
		require.Empty(t, failed)
	}
	require.Equal(t, boot, facts(t, h).BootID)
	return ids[:1]
}
