package agent_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/test/simhost"
)

const firstUpdate = "KB5090001"

func (r *rig) order(order hostspec.PatchOrder, drained bool, wait time.Duration) hostspec.PatchStatus {
	r.t.Helper()
	return r.run(hostspec.Request{Verb: hostspec.Patch, Patch: order, Drained: drained, Patience: wait}).Patch
}

// follow gives the run once the service needs the operator.
func (r *rig) follow() hostspec.PatchStatus {
	r.t.Helper()
	for {
		if status := r.order(hostspec.PatchOrder{Run: "run"}, false, patience); !status.Working() {
			return status
		}
	}
}

func (r *rig) orderInstall(status hostspec.PatchStatus) {
	r.t.Helper()
	require.Equal(r.t, hostspec.Downloaded, status.Stage)
	r.order(hostspec.PatchOrder{Run: "run", Install: status.Batch}, true, 0)
}

// patch does the operator's part until the run ends or stalls.
func (r *rig) patch() hostspec.PatchStatus {
	r.t.Helper()
	for {
		switch status := r.follow(); status.Stage {
		case hostspec.Downloaded:
			r.orderInstall(status)
		case hostspec.RestartDue:
			r.Reboot()
		default:
			return status
		}
	}
}

func TestAPatchRunEndsAsWindowsSays(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name               string
		offers             int
		knobs              simhost.Knobs
		prepare            func(*rig)
		installed, reboots int
		failure, obstacle  string
	}{
		{name: "nothing but virus definitions, and a restart pending", prepare: (*rig).PendRestart},
		{name: "two updates together", offers: 2, installed: 2, reboots: 1},
		{name: "more than a batch holds", offers: hostspec.MaxBatchUpdates + 1, installed: hostspec.MaxBatchUpdates + 1, reboots: 2},
		{name: "a restart is due first", offers: 1, prepare: (*rig).PendRestart, installed: 1, reboots: 2},
		{name: "an exclusive update", offers: 1, installed: 2, reboots: 2, prepare: func(r *rig) {
			r.OfferUpdate(func(u *agent.Update) { u.Exclusive, u.Title = true, "\x1b[2J"+string(make([]rune, 300)) })
		}},
		{name: "a critical update", installed: 1, reboots: 1, prepare: func(r *rig) {
			r.OfferUpdate(func(u *agent.Update) { u.Categories = []string{"E6CF1350-C01B-414D-A61F-263D14D133B4"} })
		}},
		{name: "a server that always has one more", installed: 5, reboots: 5, obstacle: "after 5 rounds.*KB5090006", prepare: func(r *rig) {
			for range 6 {
				r.OfferUpdate(func(u *agent.Update) { u.Exclusive = true })
			}
		}},
		{name: "no server", offers: 1, knobs: simhost.Knobs{SearchError: 0x8024402c}, obstacle: "could not search.*0x8024402C .*does not resolve"},
		{name: "a failed download", offers: 1, knobs: simhost.Knobs{DownloadError: 0x80070070}, obstacle: "could not download.*KB5090001.*disk is full"},
		{name: "a failed install", offers: 1, knobs: simhost.Knobs{InstallError: 0x800f0831}, failure: "could not install.*KB5090001.*0x800F0831"},
		{name: "one of two fails", offers: 2, knobs: simhost.Knobs{InstallError: 0x800f0831}, installed: 1, reboots: 1, failure: `install "[^"]*KB5090002\)": error`},
		{name: "a rollback", offers: 1, knobs: simhost.Knobs{RollbackError: 0x800f0922}, reboots: 1, failure: "undid.*KB5090001.*0x800F0922"},
		{name: "never enough downloaded", offers: 1, knobs: simhost.Knobs{InstallError: 0x8024200d}, reboots: 3, failure: "KB5090001.*did not finish in 3 tries"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			r := joined(t, func(c *simhost.Config) { c.Knobs = test.knobs })
			for range test.offers {
				r.OfferUpdate()
			}
			if test.prepare != nil {
				test.prepare(r)
			}
			status := r.patch()
			assert.Regexp(t, "^.*"+test.failure, status.Failure)
			assert.Regexp(t, "^.*"+test.obstacle, status.Obstacle)
			assert.Equal(t, test.failure+test.obstacle == "", status.Failure+status.Obstacle == "", "%+v", status)
			assert.Equal(t, []int{test.installed, test.reboots}, []int{r.Show().UpdatesInstalled, r.Show().Reboots})
		})
	}
}

func TestOnlyAnOrderForTheBatchOnADrainedNodeInstalls(t *testing.T) {
	t.Parallel()
	r := joined(t)
	r.OfferUpdate()
	status := r.follow()
	assert.Contains(t, status.Updates.String(), firstUpdate)
	assert.Equal(t, hostspec.Downloaded, r.order(hostspec.PatchOrder{Run: "run", Install: status.Batch}, false, 0).Stage)
	assert.Equal(t, hostspec.Downloaded, r.order(hostspec.PatchOrder{Run: "run", Install: "another"}, true, 0).Stage)

	r.Tune(func(k *simhost.Knobs) { k.InstallTime = time.Hour })
	installs := r.watch(simhost.InstallStarted)
	r.orderInstall(status)
	r.await(func() bool { return len(installs()) == 1 })
	assert.Equal(t, "run", r.order(hostspec.PatchOrder{Run: "new"}, false, 0).Run, "no new run starts over an install")
	require.NoError(t, r.CrashService("kubelet"))
	r.await(r.serving)

	r.KillAgent()
	r.await(func() bool { return len(installs()) == 2 })
	r.powerCycle()
	again := r.follow()
	assert.Equal(t, []any{hostspec.Downloaded, status.Batch, 2}, []any{again.Stage, again.Batch, len(installs())}, "the order ended with its boot")

	r.Tune(func(k *simhost.Knobs) { k.InstallTime = 0 })
	done := r.patch()
	assert.Equal(t, []any{"", status.Batch, 1}, []any{done.Failure, done.Installed, done.Count})
	assert.WithinDuration(t, time.Now(), r.plan().Windows.LastUpdate, time.Hour)
	r.remove()
	assert.False(t, r.has(`C:\k\winch\patch.json`))
}

func TestAnUpdateThatCannotBeVerifiedFailsInTheEnd(t *testing.T) {
	t.Parallel()
	r := joined(t)
	r.OfferUpdate()
	r.orderInstall(r.follow())
	require.Equal(t, hostspec.RestartDue, r.follow().Stage)
	r.Tune(func(k *simhost.Knobs) { k.UpdateServiceDisabled = true })
	r.Reboot()
	status := r.follow()
	assert.Equal(t, []any{hostspec.Verifying, ""}, []any{status.Stage, status.Failure})
	r.passTime(11 * time.Minute)
	assert.Regexp(t, firstUpdate+".*wuauserv is disabled", r.follow().Failure)
}

func TestAWithdrawnUpdateIsNeitherCountedNorProved(t *testing.T) {
	t.Parallel()
	for name, others := range map[string]int{"alone, it costs no restart": 0, "the rest of its batch is installed": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := joined(t)
			for range 1 + others {
				r.OfferUpdate()
			}
			r.follow()
			r.WithdrawUpdate(1)
			r.ScanForUpdates()
			done := r.patch()
			assert.Equal(t, hostspec.PatchStatus{Run: "run", Stage: hostspec.Ended, Count: others}, done)
			assert.Equal(t, []int{others, others}, []int{r.Show().UpdatesInstalled, r.Show().Reboots})
		})
	}
}

func TestAnUpdateWithdrawnBeforeItsInstallWasFinishedIsNotProved(t *testing.T) {
	t.Parallel()
	r := joined(t)
	r.OfferUpdate()
	r.PendRestart()
	r.orderInstall(r.follow())
	require.Equal(t, hostspec.RestartDue, r.follow().Stage)
	r.WithdrawUpdate(1)
	r.ScanForUpdates()
	assert.Equal(t, hostspec.PatchStatus{Run: "run", Stage: hostspec.Ended}, r.patch())
}

func TestABatchThatHasWaitedLongIsSearchedForAgain(t *testing.T) {
	t.Parallel()
	r := joined(t)
	r.OfferUpdate()
	batch := r.follow().Batch
	r.WithdrawUpdate(1)
	r.OfferUpdate()
	r.passTime(5 * time.Hour)
	assert.Equal(t, batch, r.plan().Patch.Batch)
	r.passTime(2 * time.Hour)
	require.Empty(t, r.plan().Patch.Batch, "nothing to drain for")
	assert.Regexp(t, `^"[^"]*KB5090002\)"$`, r.follow().Updates.String())
	assert.Equal(t, 1, r.patch().Count)
}

func TestAnInstallThatTimesOutLastsUntilTheInstallerIsIdle(t *testing.T) {
	t.Parallel()
	r := joined(t, func(c *simhost.Config) { c.Knobs.InstallerBusy = true })
	r.OfferUpdate()
	r.orderInstall(r.follow())
	for r.plan().Patch.Failure == "" {
		time.Sleep(10 * time.Millisecond)
	}
	r.KillAgent()
	require.Equal(t, hostspec.Installing, r.order(hostspec.PatchOrder{Run: "run"}, false, 300*time.Millisecond).Stage)
	r.Tune(func(k *simhost.Knobs) { k.InstallerBusy = false })
	require.Equal(t, hostspec.RestartDue, r.follow().Stage)
	assert.Contains(t, r.patch().Failure, firstUpdate)
}

func TestADamagedRunStartsOver(t *testing.T) {
	t.Parallel()
	r := joined(t)
	r.OfferUpdate()
	r.follow()
	r.betweenPasses(func() { r.write(`C:\k\winch\patch.json`, `{"run":"ru`) })
	assert.Equal(t, 1, r.patch().Count)
}
