//go:build windows

package winsys

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-ole/go-ole"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
)

// Values of OperationResultCode, InstallationImpact and UpdateOperation.
const (
	succeeded, succeededWithErrors = 2, 3
	requiresExclusiveHandling      = 2
	installation                   = 1
)

// creator makes an object of a COM class.
type creator func(steps *automation, class string) *ole.IDispatch

// updateSession speaks the Windows Update Agent API.
type updateSession struct {
	*automation
	newObject creator
	session   *ole.IDispatch
}

func newUpdateSession(steps *automation, create creator) updateSession {
	s := updateSession{steps, create, create(steps, "Microsoft.Update.Session")}
	s.put(s.session, "ClientApplicationID", agent.ServiceName)
	return s
}

// search leaves the choice of the server to the host's policy.
func (s updateSession) search(online bool) ([]*ole.IDispatch, error) {
	searcher := s.object(s.session, ole.DISPATCH_METHOD, "CreateUpdateSearcher")
	s.put(searcher, "Online", online)
	result := s.object(searcher, ole.DISPATCH_METHOD, "Search", "IsInstalled=0 and IsHidden=0 and Type='Software'")
	code, updates := s.number(result, "ResultCode"), s.items(s.get(result, "Updates").ToIDispatch())
	// A search with errors may have missed updates, so it is no proof that the host lacks none.
	if code == succeeded || code == succeededWithErrors && len(updates) > 0 {
		return updates, nil
	}
	return nil, fmt.Errorf("the search ended with the result code %d", code)
}

func (s updateSession) list(online bool) (found []agent.Update, err error) {
	updates, err := s.search(online)
	for _, update := range updates {
		described := agent.Update{Update: hostspec.Update{ID: s.id(update, "Identity"), Title: s.get(update, "Title").ToString()}}
		for _, category := range s.items(s.get(update, "Categories").ToIDispatch()) {
			described.Categories = append(described.Categories, s.get(category, "CategoryID").ToString())
		}
		if behavior := s.get(update, "InstallationBehavior").ToIDispatch(); behavior != nil {
			described.Exclusive = s.number(behavior, "Impact") == requiresExclusiveHandling
		}
		found = append(found, described)
	}
	return found, err
}

func (s updateSession) id(owner *ole.IDispatch, identity string) string {
	return strings.ToLower(s.get(s.get(owner, identity).ToIDispatch(), "UpdateID").ToString())
}

// fetch downloads what is missing of some updates, and then installs them if it is to. Their objects ended with the
// process that searched, so it finds them again.
func (s updateSession) fetch(ids []string, install bool) ([]agent.UpdateResult, error) {
	updates, err := s.search(false)
	updates = slices.DeleteFunc(updates, func(update *ole.IDispatch) bool { return !slices.Contains(ids, s.id(update, "Identity")) })
	if err != nil {
		return nil, err
	}
	var gone []agent.UpdateResult
	for _, id := range ids {
		if !slices.ContainsFunc(updates, func(update *ole.IDispatch) bool { return s.id(update, "Identity") == id }) {
			gone = append(gone, agent.UpdateResult{ID: id, Code: agent.NotOffered})
		}
	}
	// Windows takes an empty collection for an error.
	if len(updates) == 0 {
		return gone, nil
	}
	for _, update := range updates {
		if !s.flag(update, "EulaAccepted") {
			s.invoke(update, ole.DISPATCH_METHOD, "AcceptEula")
		}
	}
	var failed []agent.UpdateResult
	if missing := slices.DeleteFunc(slices.Clone(updates), func(update *ole.IDispatch) bool { return s.flag(update, "IsDownloaded") }); len(missing) > 0 {
		failed = s.run(s.object(s.session, ole.DISPATCH_METHOD, "CreateUpdateDownloader"), "Download", missing)
	}
	if !install || len(failed) > 0 {
		return append(failed, gone...), nil
	}
	installer := s.idleInstaller()
	if s.flag(installer, "RebootRequiredBeforeInstallation") {
		return nil, agent.ErrRestartFirst
	}
	s.put(installer, "AllowSourcePrompts", false)
	s.put(installer, "ForceQuiet", true)
	return append(s.run(installer, "Install", updates), gone...), nil
}

// idleInstaller waits for any install on the host to end.
func (s updateSession) idleInstaller() *ole.IDispatch {
	installer := s.object(s.session, ole.DISPATCH_METHOD, "CreateUpdateInstaller")
	for s.flag(installer, "IsBusy") {
		time.Sleep(time.Second)
	}
	return installer
}

// run has a downloader or an installer work on some updates, and gives those that failed.
func (s updateSession) run(worker *ole.IDispatch, method string, updates []*ole.IDispatch) (failed []agent.UpdateResult) {
	collection := s.newObject(s.automation, "Microsoft.Update.UpdateColl")
	for _, update := range updates {
		s.invoke(collection, ole.DISPATCH_METHOD, "Add", update)
	}
	s.put(worker, "Updates", collection)
	whole := s.object(worker, ole.DISPATCH_METHOD, method)
	var skipped []agent.UpdateResult
	for i, update := range updates {
		result := s.object(whole, ole.DISPATCH_METHOD, "GetUpdateResult", i)
		switch code, own := s.number(result, "ResultCode"), agent.UpdateCode(s.number(result, "HResult")); {
		case code == succeeded, code == succeededWithErrors:
		case own != 0:
			failed = append(failed, agent.UpdateResult{ID: s.id(update, "Identity"), Code: own})
		default:
			// It was not tried, perhaps because of another, which then comes first.
			skipped = append(skipped, agent.UpdateResult{ID: s.id(update, "Identity"), Code: cmp.Or(agent.UpdateCode(s.number(whole, "HResult")), ole.E_FAIL)})
		}
	}
	return append(failed, skipped...)
}

func (s updateSession) history() (results []agent.UpdateResult) {
	const latest = 100
	searcher := s.object(s.session, ole.DISPATCH_METHOD, "CreateUpdateSearcher")
	count := int32(s.invoke(searcher, ole.DISPATCH_METHOD, "GetTotalHistoryCount").Val)
	// Windows refuses a query for no entries.
	if count == 0 {
		return nil
	}
	for _, entry := range s.items(s.object(searcher, ole.DISPATCH_METHOD, "QueryHistory", 0, min(count, latest))) {
		if s.number(entry, "Operation") == installation {
			results = append(results, agent.UpdateResult{ID: s.id(entry, "UpdateIdentity"), Code: agent.UpdateCode(s.number(entry, "HResult"))})
		}
	}
	return results
}
