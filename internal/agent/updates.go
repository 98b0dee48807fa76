package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/winch-operator/winch/internal/hostspec"
)

// Updates is Windows Update, with whatever server and proxy the host is set to use. It answers the agent's service
// and refuses an SSH login. A call may take an hour, and is abandoned when its context ends.
type Updates interface {
	// SearchUpdates lists the software updates that the host lacks, among them those that await a restart.
	// Unless it is online, it asks no server and goes by what the last search learnt.
	SearchUpdates(ctx context.Context, online bool) ([]Update, error)
	// DownloadUpdates accepts the updates' licences and fetches them. One that it cannot find fails with NotOffered, and
	// holds up no other.
	DownloadUpdates(ctx context.Context, ids []string) (failed []UpdateResult, err error)
	// InstallUpdates does the same and then installs them, or fails with ErrRestartFirst. It never restarts the host.
	InstallUpdates(ctx context.Context, ids []string) (failed []UpdateResult, err error)
	// AwaitInstaller returns once Windows' installer is idle. That carries on when a call is abandoned or cut short.
	AwaitInstaller(ctx context.Context) error
	// UpdateHistory gives the results of the latest installs, newest first.
	UpdateHistory(ctx context.Context) ([]UpdateResult, error)
}

// ErrRestartFirst says that Windows installs nothing before its next boot.
var ErrRestartFirst = errors.New("the host must restart first")

// ErrCutShort says that a call ended without Windows' answer.
var ErrCutShort = errors.New("the call of Windows Update was cut short")

// Update is an update as a search finds it.
type Update struct {
	hostspec.Update
	// Categories are GUIDs.
	Categories []string
	// Exclusive says that it cannot be installed along with others.
	Exclusive bool
}

// UpdateResult is how the download or the install of an update ended.
type UpdateResult struct {
	ID   string
	Code UpdateCode
}

// UpdateCode is an HRESULT of Windows Update. Zero is success.
type UpdateCode uint32

// needsAnotherDownload is no failure: the next try fetches the rest.
const needsAnotherDownload UpdateCode = 0x8024200d

// NotOffered is for an update that was withdrawn, superseded or installed since the search that found it.
const NotOffered UpdateCode = 0x80240008

var updateCodeHints = map[UpdateCode]string{
	NotOffered: "it is no longer offered",
	0x80070005: "access is denied",
	0x80070070: "the disk is full",
	0x80070422: "the service wuauserv is disabled",
	0x80072ee2: "the update server does not answer",
	0x80072efd: "the update server cannot be reached",
	0x8024402c: "the name of the update server or the proxy does not resolve",
}

func (c UpdateCode) Error() string {
	if hint, known := updateCodeHints[c]; known {
		return fmt.Sprintf("error 0x%08X (%s)", uint32(c), hint)
	}
	return fmt.Sprintf("error 0x%08X", uint32(c))
}

const (
	securityUpdates = "0fa1201d-4330-4fa8-8ae9-b877473b6441"
	criticalUpdates = "e6cf1350-c01b-414d-a61f-263d14d133b4"
)

// nextBatch chooses what to install together. A later search finds what it leaves out.
func nextBatch(found []Update) (batch hostspec.Updates) {
	found = slices.DeleteFunc(found, func(update Update) bool {
		return !containsFold(update.Categories, securityUpdates) && !containsFold(update.Categories, criticalUpdates)
	})
	if i := slices.IndexFunc(found, func(update Update) bool { return update.Exclusive }); i >= 0 {
		found = found[i : i+1]
	}
	for _, update := range found[:min(len(found), hostspec.MaxBatchUpdates)] {
		title := strings.ToValidUTF8(update.Title[:min(len(update.Title), hostspec.MaxTitleBytes)], "")
		batch = append(batch, hostspec.Update{ID: update.ID, Title: hostspec.Text(title)})
	}
	return batch
}

// failureOf names the first update of a batch that has failed, if any has.
func failureOf(verb string, batch hostspec.Updates, failed []UpdateResult, err error) error {
	if err == nil && len(failed) > 0 {
		batch, err = only(batch, failed[0].ID), failed[0].Code
	}
	return wrap(fmt.Sprintf("Windows could not %s %s", verb, batch), err)
}

func only(batch hostspec.Updates, ids ...string) hostspec.Updates {
	return slices.DeleteFunc(slices.Clone(batch), func(update hostspec.Update) bool { return !slices.Contains(ids, update.ID) })
}
