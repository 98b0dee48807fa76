package realnode

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/test/sandbox"
	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/tools"
	"github.com/winch-operator/winch/test/wine"
)

func TestRealNodeIsUpgradedFromThePreviousRelease(t *testing.T) {
	w := world{sandbox.New(t, sandbox.Options{Wine: true, Previous: true}), t}
	// The host's image state is stuck, as on some working servers, and 0.1.0 would wait for it for ever.
	w.must(w.Wine.Import(`[HKEY_LOCAL_MACHINE\Software\Microsoft\Windows\CurrentVersion\Setup\State]` + "\n" + `"ImageState"="IMAGE_STATE_COMPLETE"` + "\n"))
	w.must(w.ListWine(t.Context()))
	// 0.1.0 moves the CNI file into place, which containerd ignores. A write in place makes it load the file.
	w.await("the CNI file", func(context.Context) error { return unless(w.read(cniFile) != "", "it is not there") })
	w.must(w.Wine.WriteFile(cniFile, []byte(w.read(cniFile))))
	w.awaitServing()
	w.awaitServices()
	previous, err := os.ReadFile(filepath.Join(tools.Bin(), sandbox.PreviousVersion, "winch-agent.exe"))
	w.must(err)
	previousAgent := fmt.Sprintf(`C:\k\winch\agent\%.8x\winch-agent.exe`, sha256.Sum256(previous))
	assert.Contains(t, w.show().Files, previousAgent)
	identity := func() []string {
		node := w.node()
		return []string{
			string(node.UID), node.Annotations[sandbox.Prefix+"ssh-host-key"], node.Status.NodeInfo.BootID,
			w.read(wine.AuthorizedKeys), w.read(`C:\var\lib\kubelet\pki\kubelet-client-current.pem`),
		}
	}
	before, kubelets, runtimes := identity(), w.logged(kubeletLog, kubeletStarted), w.logged(containerdLog, containerdStarted)
	assert.NotContains(t, before, "")
	awaitRelease := func() {
		w.awaitNode("the release "+w.Release().Version, func(node *corev1.Node) bool {
			return node.Annotations[sandbox.Prefix+"version"] == w.Release().Version && openshift.NodeReady(node) && !node.Spec.Unschedulable
		})
		w.awaitServing()
		w.awaitServices()
		assert.Equal(t, "ok", w.askKubelet("/healthz"))
		assert.Equal(t, before, identity())
	}

	w.must(w.Upgrade(t.Context(), sandbox.Upgrade{}))
	awaitRelease()
	assert.Contains(t, w.askKubelet("/configz"), `"memory.available":"500Mi"`)
	assert.Equal(t, kubelets+1, w.logged(kubeletLog, kubeletStarted))
	assert.LessOrEqual(t, w.logged(containerdLog, containerdStarted), runtimes+1)
	w.checkPodNetwork(w.node())

	w.must(w.Rollback(t.Context()))
	awaitRelease()
	assert.Contains(t, w.show().Files, previousAgent)
	assert.Equal(t, kubelets+2, w.logged(kubeletLog, kubeletStarted))
}
