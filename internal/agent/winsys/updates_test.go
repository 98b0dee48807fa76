//go:build windows

package winsys

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"

	"github.com/go-ole/go-ole"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/internal/hostspec"
)

// updateAgent stands in for the objects of the Windows Update Agent API, with the refusals that its reference names.
type updateAgent struct {
	searcher, searchResult, installer members
	// done lists what was downloaded and installed, and results gives ResultCode and HResult for each such entry.
	done    []string
	results map[string][2]int
}

func offer(id string, impact int) members {
	update := members{
		"Identity": members{"UpdateID": id}, "Title": "Ünï " + id, "EulaAccepted": false, "IsDownloaded": false,
		"Categories": collectionOf(members{"CategoryID": "product"}, members{"CategoryID": "class"}), "InstallationBehavior": members{"Impact": impact},
	}
	update["AcceptEula"] = call(func([]any) any { update["EulaAccepted"] = true; return nil })
	return update
}

func newUpdateAgent(offers ...members) *updateAgent {
	a := &updateAgent{searchResult: members{"ResultCode": 2, "Updates": collectionOf(offers...)}, results: map[string][2]int{}}
	a.searcher = members{"Online": true, "Search": a.searchResult, "GetTotalHistoryCount": 0, "QueryHistory": raise(0x80240007)}
	a.installer = a.worker("Install", "IsDownloaded", members{"IsBusy": false, "RebootRequiredBeforeInstallation": false, "AllowSourcePrompts": true, "ForceQuiet": false})
	return a
}

func (a *updateAgent) worker(method, needs string, worker members) members {
	worker["Updates"] = members{}
	worker[method] = call(func([]any) any {
		updates, _ := worker["Updates"].(members)["added"].([]members)
		if len(updates) == 0 {
			return raise(0x80240024)
		}
		var results []members
		for _, update := range updates {
			entry := method + " " + update["Identity"].(members)["UpdateID"].(string)
			result, scripted := a.results[entry]
			switch {
			case update[needs] != true:
				result = [2]int{4, 0x80246007}
			case !scripted:
				result, update["IsDownloaded"], a.done = [2]int{2, 0}, true, append(a.done, entry)
			}
			results = append(results, members{"ResultCode": result[0], "HResult": result[1]})
		}
		return members{"HResult": 0x80240022, "GetUpdateResult": collectionOf(results...)["Item"]}
	})
	return worker
}

func (a *updateAgent) create(_ *automation, class string) *ole.IDispatch {
	growStack()
	var added []members
	collection := members{}
	collection["Add"] = call(func(arguments []any) any {
		added = append(added, arguments[0].(members))
		collection["added"] = added
		return len(added) - 1
	})
	return map[string]members{
		"Microsoft.Update.UpdateColl": collection,
		"Microsoft.Update.Session": {
			"ClientApplicationID": "", "CreateUpdateSearcher": a.searcher, "CreateUpdateInstaller": a.installer,
			"CreateUpdateDownloader": a.worker("Download", "EulaAccepted", members{}),
		},
	}[class].object()
}

func TestWindowsUpdateIsCalledAsItsReferenceSays(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	install := updateCall{Verb: installVerb, IDs: []string{"a", "b"}}

	t.Run("a search describes each update", func(t *testing.T) {
		a := newUpdateAgent(offer("A", 0), offer("b", 2))
		assert.Equal(t, updateAnswer{Updates: []agent.Update{
			{Update: hostspec.Update{ID: "a", Title: "Ünï A"}, Categories: []string{"product", "class"}},
			{Update: hostspec.Update{ID: "b", Title: "Ünï b"}, Categories: []string{"product", "class"}, Exclusive: true},
		}}, updateCall{Verb: searchVerb, Online: true}.answer(a.create))
		assert.Equal(t, true, a.searcher["Online"])
	})
	t.Run("a search that fails gives its code, and is never taken for an empty one", func(t *testing.T) {
		a := newUpdateAgent()
		a.searchResult["ResultCode"] = 3
		assert.Contains(t, updateCall{Verb: searchVerb}.answer(a.create).Error, "result code 3")
		a.searcher["Search"] = raise(0x8024402c)
		assert.Contains(t, updateCall{Verb: searchVerb}.answer(a.create).Error, "Search: error 0x8024402C")
	})
	t.Run("only what is asked for is fetched, once, and a download installs nothing", func(t *testing.T) {
		a := newUpdateAgent(offer("a", 0), offer("other", 0), offer("b", 0))
		assert.Zero(t, updateCall{Verb: downloadVerb, IDs: []string{"a"}}.answer(a.create))
		assert.Equal(t, []string{"Download a"}, a.done)
		gone := updateAnswer{Results: []agent.UpdateResult{{ID: "gone", Code: agent.NotOffered}}}
		assert.Equal(t, gone, updateCall{Verb: installVerb, IDs: []string{"a", "gone", "b"}}.answer(a.create))
		assert.Equal(t, gone, updateCall{Verb: installVerb, IDs: []string{"gone"}}.answer(a.create))
		assert.Equal(t, []string{"Download a", "Download b", "Install a", "Install b"}, a.done)
		assert.Equal(t, []any{false, true, false}, []any{a.searcher["Online"], a.installer["ForceQuiet"], a.installer["AllowSourcePrompts"]})
	})
	t.Run("the update that failed comes before one that was not tried", func(t *testing.T) {
		a := newUpdateAgent(offer("a", 0), offer("b", 0))
		a.results["Install a"], a.results["Install b"] = [2]int{5, 0}, [2]int{4, 0x80070070}
		assert.Equal(t, []agent.UpdateResult{{ID: "b", Code: 0x80070070}, {ID: "a", Code: 0x80240022}}, install.answer(a.create).Results)
	})
	t.Run("an install waits for another, and for a restart", func(t *testing.T) {
		a := newUpdateAgent(offer("a", 0))
		a.installer["IsBusy"] = call(func([]any) any {
			a.installer["IsBusy"], a.installer["RebootRequiredBeforeInstallation"] = false, true
			return true
		})
		assert.True(t, install.answer(a.create).RestartFirst)
		assert.Equal(t, []string{"Download a"}, a.done)
	})
	t.Run("a wait for the installer lasts while it is busy", func(t *testing.T) {
		a := newUpdateAgent()
		a.installer["IsBusy"] = call(func([]any) any { a.installer["IsBusy"] = false; return true })
		assert.Zero(t, updateCall{Verb: awaitVerb}.answer(a.create))
		assert.Equal(t, false, a.installer["IsBusy"])
	})
	t.Run("the history has the installs", func(t *testing.T) {
		a, history := newUpdateAgent(), updateCall{Verb: historyVerb}
		assert.Zero(t, history.answer(a.create))
		entry := func(operation, code int) members {
			return members{"Operation": operation, "HResult": code, "UpdateIdentity": members{"UpdateID": "a"}}
		}
		a.searcher["GetTotalHistoryCount"], a.searcher["QueryHistory"] = 2, collectionOf(entry(2, 0), entry(1, 0x800f0922))
		assert.Equal(t, []agent.UpdateResult{{ID: "a", Code: 0x800f0922}}, history.answer(a.create).Results)
	})
	t.Run("each name is in the type library of the host's own wuapi.dll", func(t *testing.T) {
		directory, err := windows.GetSystemDirectory()
		require.NoError(t, err)
		library, err := os.ReadFile(filepath.Join(directory, "wuapi.dll"))
		require.NoError(t, err)
		require.NotEmpty(t, asked)
		for name := range asked {
			// It belongs to IUpdateInstaller2, which Wine does not declare.
			wineLacks := *underWine && name == "ForceQuiet"
			assert.True(t, wineLacks || bytes.Contains(bytes.ToLower(library), bytes.ToLower([]byte(name))), name)
		}
	})
}
